//! Two places, `a` and `b`, and a hub between them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hubsync::vdir::VdirConnector;
use hubsync::{Domain, Hub, Report};
use tempfile::TempDir;

pub use crate::files::Files;
use crate::hubs::{between, in_memory};

pub fn card(uid: &str, name: &str, more: &str) -> String {
    let uid = if uid.is_empty() { String::new() } else { format!("UID:{uid}\r\n") };
    format!("BEGIN:VCARD\r\nVERSION:3.0\r\n{uid}FN:{name}\r\n{more}END:VCARD\r\n")
}

pub struct World {
    root: TempDir,
    hub: Hub,
}

impl Files for World {
    fn root(&self) -> &Path {
        self.root.path()
    }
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
        let [a, b] = [first, "b"].map(|place| {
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
            connector
        });
        let hub = between(in_memory(domains), "ada", ("a", a), ("b", b));
        Self { root, hub }
    }

    /// The one file in `b` that has this text.
    pub fn copy_of(&self, text: &str) -> String {
        self.file_with("b", text)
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
