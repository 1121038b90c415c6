//! Reading the crate's source, as far as it takes to find the paths in it.

use std::fs;
use std::path::{Path, PathBuf};

pub fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

pub fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|it| it == "rs")).collect()
}

/// A file without its comments and its tests.
pub fn code(text: &str) -> String {
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//"))).join("\n")
}

/// The paths in the use tree, or the one path, with which `text` starts. Their parts have `/` between.
pub fn paths(text: &mut &str) -> Vec<String> {
    *text = text.trim_start();
    if let Some(rest) = text.strip_prefix('{') {
        let mut all = Vec::new();
        *text = rest;
        loop {
            all.extend(paths(text).into_iter().filter(|path| !path.is_empty()));
            let (skipped, rest) = text.split_at(text.find([',', '}']).unwrap() + 1);
            *text = rest;
            if skipped.ends_with('}') {
                return all;
            }
        }
    }
    let (name, rest) =
        text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    *text = rest;
    let Some(rest) = rest.strip_prefix("::") else { return vec![name.to_owned()] };
    *text = rest;
    paths(text).iter().map(|tail| format!("{name}/{tail}")).collect()
}

pub fn after(code: &str, start: &str) -> Vec<String> {
    code.match_indices(start).flat_map(|(at, _)| paths(&mut &code[at + start.len()..])).collect()
}

/// The path of a file's module, such as `store/entry`.
pub fn module_of(file: &Path) -> String {
    let path = file.strip_prefix(src()).unwrap().with_extension("").to_str().unwrap().replace('\\', "/");
    path.trim_end_matches("/mod").to_owned()
}
