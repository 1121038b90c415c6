//! The files of a test's own folder.

use std::fs;
use std::path::{Path, PathBuf};

/// Names are paths from the root.
pub trait Files {
    fn root(&self) -> &Path;

    fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn edit(&self, name: &str, old: &str, new: &str) -> &Self {
        assert!(self.text(name).contains(old), "{name} lacks {old:?}:\n{}", self.text(name));
        self.put(name, self.text(name).replace(old, new))
    }

    fn remove(&self, name: &str) -> &Self {
        fs::remove_file(self.path(name)).unwrap();
        self
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    /// The one file in a folder that has this text.
    fn file_with(&self, folder: &str, text: &str) -> String {
        let names = self.names(folder).into_iter().map(|name| format!("{folder}/{name}"));
        let found: Vec<_> = names.filter(|name| self.text(name).contains(text)).collect();
        assert_eq!(found.len(), 1, "files with {text:?}");
        found[0].clone()
    }
}
