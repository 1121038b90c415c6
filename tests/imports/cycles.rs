//! No files import each other in a circle, so the crate can be read from the bottom up.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;

use crate::source::{after, code, module_of, paths, sources, src};

/// The code of each module, by its path. The root's is empty.
struct Crate(BTreeMap<String, String>);

fn child(module: &str, name: &str) -> String {
    format!("{module}/{name}").trim_start_matches('/').to_owned()
}

/// The code without its `pub use` lines, which only pass names on.
fn without_reexports(code: &str) -> String {
    let is_reexport = |line: &str| line.starts_with("pub") && line.split(' ').nth(1) == Some("use");
    let statements = code.split_inclusive(';');
    String::from_iter(statements.filter(|statement| !statement.lines().any(is_reexport)))
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

impl Crate {
    /// The module that defines what `path` means in `module`, unless it is another crate's.
    fn home(&self, module: &str, path: &str) -> Option<String> {
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let within = |inner: &str| self.home(inner, rest).or_else(|| Some(inner.to_owned()));
        match first {
            "" => None,
            "crate" => within(if module.starts_with("bin/") { "bin/hubsync" } else { "" }),
            "super" => within(module.rsplit_once('/').map_or("", |(parent, _)| parent)),
            "self" => within(module),
            _ if self.0.contains_key(&child(module, first)) => within(&child(module, first)),
            _ => {
                let imports = after(self.0.get(module)?, "use ");
                let mut imports = imports.iter().map(|import| import.trim_end_matches("/self"));
                let suffix = format!("/{first}");
                let import =
                    imports.find(|it| it.ends_with(&suffix) && !it.starts_with(&format!("{first}/")))?;
                self.home(module, &format!("{import}/{rest}"))
            }
        }
    }

    /// The other modules in which something is defined that this one names.
    fn imports(&self, module: &str) -> BTreeSet<String> {
        let code = without_reexports(&self.0[module]);
        let (mut rest, mut named) = (code.as_str(), BTreeSet::new());
        while let Some(start) = rest.find(is_in_name) {
            let is_member = rest[..start].ends_with('.');
            rest = &rest[start..];
            let is_path = |path: &String| path.contains('/') || path.starts_with(char::is_uppercase);
            named.extend(paths(&mut rest).into_iter().filter(|path| is_path(path) && !is_member));
        }
        named.iter().filter_map(|path| self.home(module, path)).filter(|home| home != module).collect()
    }

    /// The shortest circle through each module that is in one.
    fn circles(&self) -> BTreeSet<Vec<&str>> {
        let imports =
            BTreeMap::from_iter(self.0.keys().map(|module| (module.as_str(), self.imports(module))));
        let circle_from = |start| {
            let (mut routes, mut reached) = (VecDeque::from([vec![start]]), BTreeSet::new());
            while let Some(mut route) = routes.pop_front() {
                let next = &imports[route[route.len() - 1]];
                if next.contains(start) {
                    let first = (0..route.len()).min_by_key(|at| route[*at])?;
                    route.rotate_left(first);
                    return Some(route);
                }
                let known = next.iter().filter_map(|name| Some(*imports.get_key_value(name.as_str())?.0));
                routes.extend(known.filter(|it| reached.insert(*it)).map(|it| [&route[..], &[it]].concat()));
            }
            None
        };
        self.0.keys().filter_map(|start| circle_from(start.as_str())).collect()
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let modules = sources(&src()).into_iter().filter(|file| !file.ends_with("tests.rs")).map(|file| {
        let module = match module_of(&file).as_str() {
            "lib" => String::new(),
            module => module.trim_end_matches("/main").to_owned(),
        };
        (module, code(&fs::read_to_string(file).unwrap()))
    });
    let all = Crate(modules.collect());
    let circles = Vec::from_iter(all.circles().into_iter().map(|circle| circle.join(" -> ")));
    assert!(all.0.len() > 100 && circles.is_empty(), "these import each other:\n{}", circles.join("\n"));
}

#[test]
fn a_circle_is_found_through_a_reexport_and_a_reexport_alone_is_none() {
    let circles = |parent: &str, a: &str, b: &str| {
        let files = [("", ""), ("m", parent), ("m/a", a), ("m/b", b)];
        let all = Crate(files.map(|(module, code)| (module.to_owned(), code.to_owned())).into());
        Vec::from_iter(all.circles().into_iter().map(|circle| circle.join(" ")))
    };
    assert_eq!(circles("pub use a::A;", "use crate::m::b::B;", "use super::A;"), ["m/a m/b"]);
    assert_eq!(circles("", "fn f() { super::b::g() }", "use super::{a};"), ["m/a m/b"]);
    assert_eq!(circles("pub struct M; fn f() { a::g() }", "use super::M;", ""), ["m m/a"]);
    assert_eq!(circles("pub use a::A;\npub struct M(A);", "use super::M;", ""), ["m m/a"]);
    assert!(circles("pub use a::A;\npub struct M;", "use super::M;", "use super::A;").is_empty());
}
