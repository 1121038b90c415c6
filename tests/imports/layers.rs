//! Imports point down the layers, and adapters use only the public API.

use std::fs;

use crate::source::{after, code, module_of, sources, src};

/// From the bottom up. Each may import those before it.
const LAYERS: &str = "record host config connector store report reconcile session hub operator memory
    formats/lines formats/shared formats/vcard formats/ical formats testkit
    adapters/parallel adapters/tls adapters/http adapters/oauth adapters/cloud adapters/google adapters/microsoft adapters/files adapters/items adapters/relational adapters/sqlite adapters/postgres adapters/sql
    adapters/csv adapters/vdir adapters/dav adapters/ldap adapters/worker adapters/tokio adapters";

/// Where a module has a name from, if it gives it to the public.
fn export(module_code: &str, name: &str) -> Option<String> {
    let declares = |kind: &&str| after(module_code, &format!("pub {kind} ")).iter().any(|it| it == name);
    let own = ["mod", "struct", "enum", "trait", "type"].into_iter().find(declares).map(|_| name.to_owned());
    own.or_else(|| {
        after(module_code, "pub use ").into_iter().find(|path| path.rsplit('/').next() == Some(name))
    })
}

fn layer(path: &str) -> Option<usize> {
    LAYERS.split_whitespace().position(|layer| format!("{path}/").starts_with(&format!("{layer}/")))
}

/// What is wrong with the imports of this text, as the module at this path.
fn breaches(module: &str, text: &str) -> Vec<String> {
    let read = |path: &str| fs::read_to_string(src().join(path)).map(|text| code(&text));
    let (root, code) = (read("lib.rs").unwrap(), code(text));
    let own = layer(module).unwrap_or_else(|| panic!("{module} is in no layer"));
    // Only a chain of `super` that starts a path counts.
    let relative = after(&code.replace("::super::", "::up::"), "super::").into_iter().map(|path| {
        let mut parts = Vec::from_iter(module.split('/'));
        parts.pop();
        path.split('/').for_each(|part| if part == "up" { _ = parts.pop() } else { parts.push(part) });
        parts.join("/")
    });
    let breach = |path: String| {
        let (first, rest) = path.split_once('/').unwrap_or((&path, ""));
        let exported = export(&root, first);
        let theirs = layer(&format!("{}/{rest}", exported.as_deref().unwrap_or(first)));
        let is_private = || match (&exported, rest.split('/').next()) {
            (None, _) => true,
            (_, Some("" | "self")) => false,
            (Some(home), name) => {
                read(&format!("{home}/mod.rs")).is_ok_and(|code| export(&code, name.unwrap()).is_none())
            }
        };
        match theirs {
            // The macros at the root.
            _ if first.starts_with("__") => None,
            Some(theirs) if theirs > own => Some(format!("{module} imports {path}, which is above it")),
            None => Some(format!("{module} imports {path}, which is in no layer")),
            _ if module.starts_with("adapters") && first != "adapters" && is_private() => {
                Some(format!("{module} imports {path}, which is not public"))
            }
            _ => None,
        }
    };
    after(&code, "crate::").into_iter().chain(relative).filter_map(breach).collect()
}

#[test]
fn imports_point_down_and_adapters_use_only_what_is_public() {
    let (mut found, mut count) = (Vec::new(), 0);
    for file in sources(&src()) {
        let path = module_of(&file);
        if path != "lib" && !path.starts_with("bin/") {
            found.extend(breaches(&path, &fs::read_to_string(file).unwrap()));
            count += 1;
        }
    }
    assert!(count > 100 && found.is_empty(), "in {count} files:\n{}", found.join("\n"));
}

#[test]
fn the_check_finds_each_kind_of_breach() {
    for (module, text, why) in [
        ("record/value", "use crate::config::Domain;", "above it"),
        ("store/entry", "use crate::{Record, report::{Status as S,\n}};", "above it"),
        ("reconcile/plan", "fn f(_: crate::Hub) {}", "above it"),
        ("config/field", "use super::super::store::Entry;", "above it"),
        ("adapters/files/draft", "use crate::vdir::VdirConnector;", "above it"),
        ("adapters/worker", "use crate::session::Session;", "not public"),
        ("adapters/worker", "use crate::store::{Entry, Link};", "not public"),
    ] {
        assert!(matches!(&breaches(module, text)[..], [only] if only.ends_with(why)), "{text}");
    }
}
