//! A directory to run the command in.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

pub use crate::files::Files;

pub struct Desk(TempDir);

/// What a run printed, on standard output and then on standard error.
pub struct Said(pub String);

pub fn card(name: &str, more: &str) -> String {
    format!("BEGIN:VCARD\r\nVERSION:3.0\r\nUID:{}\r\nFN:{name}\r\n{more}END:VCARD\r\n", name.to_lowercase())
}

pub fn entry(kind: &str, uid: &str, more: &str) -> String {
    let body = format!("UID:{uid}\r\nDTSTAMP:20300101T000000Z\r\nSUMMARY:The {uid}\r\n{more}");
    format!(
        "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//test//EN\r\nBEGIN:{kind}\r\n{body}END:{kind}\r\nEND:VCALENDAR\r\n"
    )
}

impl Files for Desk {
    fn root(&self) -> &Path {
        self.0.path()
    }
}

impl Desk {
    /// With the empty folders `a` and `b`.
    pub fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.folder("a").folder("b");
        desk
    }

    pub fn folder(&self, name: &str) -> &Self {
        std::fs::create_dir_all(self.path(name)).unwrap();
        self
    }

    /// The arguments are split at spaces. The environment has nothing of ours, and no proxy.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hubsync"));
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.0)
            .env("XDG_STATE_HOME", self.path("xdg"));
        for (name, _) in std::env::vars_os() {
            if name
                .to_str()
                .is_some_and(|name| name.starts_with("HUBSYNC_") || name.to_lowercase().ends_with("_proxy"))
            {
                command.env_remove(name);
            }
        }
        command
    }

    /// Runs the command, and checks its exit status.
    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> Said {
        Said::by(&mut self.command(arguments), status)
    }

    /// Syncs, and checks that all is in step and that another run has nothing to do.
    #[track_caller]
    pub fn sync(&self, arguments: &str) -> Said {
        let said = self.run(&format!("sync {arguments}"), 0);
        self.run(&format!("sync {arguments}"), 0).has("nothing to do");
        said
    }
}

impl Said {
    #[track_caller]
    pub fn by(command: &mut Command, status: i32) -> Self {
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{text}");
        Self(text)
    }

    #[track_caller]
    pub fn has(&self, text: &str) -> &Self {
        assert!(self.0.contains(text), "{text:?} is not in:\n{}", self.0);
        self
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        assert!(!self.0.contains(text), "{text:?} is in:\n{}", self.0);
        self
    }

    /// The first line, as JSON.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(self.0.lines().next().unwrap()).unwrap()
    }
}
