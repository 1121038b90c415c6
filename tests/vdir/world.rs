//! Two places, `a` and `b`, and a hub between them.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use hubsync::vdir::VdirConnector;
use hubsync::{Domain, Hub, MemoryStore, Report, User};
use tempfile::TempDir;

pub fn card(uid: &str, name: &str, more: &str) -> String {
    let uid = if uid.is_empty() { String::new() } else { format!("UID:{uid}\r\n") };
    format!("BEGIN:VCARD\r\nVERSION:3.0\r\n{uid}FN:{name}\r\n{more}END:VCARD\r\n")
}

pub struct World {
    root: TempDir,
    hub: Hub,
}

impl World {
    /// Two empty folders.
    pub fn new() -> Self {
        Self::with("a")
    }

    /// A place with an extension is one file. The other place is the folder `b`.
    pub fn with(first: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let domains = [Domain::contacts(), Domain::calendar(), Domain::tasks(), Domain::journals()];
        let mut hub = Hub::builder(MemoryStore::new());
        for (name, place) in [("a", first), ("b", "b")] {
            let (path, mut connector) = (root.path().join(place), VdirConnector::new());
            if place.contains('.') { fs::write(&path, "") } else { fs::create_dir(&path) }.unwrap();
            for domain in &domains {
                connector = match place.split_once('.') {
                    None => connector.folder(domain.name(), &path),
                    Some((_, kind)) if (kind == "vcf") == (*domain.name() == "contacts") => {
                        connector.file(domain.name(), &path)
                    }
                    Some(_) => connector,
                };
            }
            hub = hub.connector(name, connector);
        }
        let hub = domains.into_iter().fold(hub, |hub, domain| hub.domain(domain)).build().unwrap();
        hub.add_user(User::new("ada").account("a", "ada").account("b", "ada")).unwrap();
        Self { root, hub }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) -> &Self {
        assert!(self.text(name).contains(old), "{name} lacks {old:?}");
        self.put(name, self.text(name).replace(old, new))
    }

    pub fn remove(&self, name: &str) -> &Self {
        fs::remove_file(self.path(name)).unwrap();
        self
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    /// The one file in `b` that has this text.
    pub fn copy_of(&self, text: &str) -> String {
        let names = self.names("b").into_iter().map(|name| format!("b/{name}"));
        let [name] =
            names.filter(|name| self.text(name).contains(text)).collect::<Vec<_>>().try_into().unwrap();
        name
    }

    pub fn report(&self) -> Report {
        self.hub.sync("ada").unwrap()
    }

    /// Syncs, and checks that nothing waits and that another session writes nothing.
    pub fn sync(&self) -> &Self {
        let report = self.report();
        assert!(report.is_in_step(), "{report}");
        let (before, report) = (self.times(), self.report());
        assert!(report.is_in_step(), "{report}");
        assert!(report.contexts.iter().all(|c| c.taken.total() + c.written.total() == 0), "{report}");
        assert_eq!(before, self.times());
        self
    }

    /// When each file was last written.
    pub fn times(&self) -> BTreeMap<PathBuf, SystemTime> {
        let within = |path: PathBuf| match fs::read_dir(&path) {
            Ok(entries) => entries.map(|entry| entry.unwrap().path()).collect(),
            Err(_) => vec![path],
        };
        let files = within(self.path("")).into_iter().flat_map(within);
        files.map(|path| (path.clone(), fs::symlink_metadata(path).unwrap().modified().unwrap())).collect()
    }
}
