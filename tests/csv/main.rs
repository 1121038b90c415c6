//! The CSV connector, on real files.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail by panicking")]
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the connector works on files")]

mod configuring;
#[cfg(feature = "testkit")]
mod conformance;
mod contacts;
mod damage;
mod fitting;
#[path = "../shared/hubs.rs"]
mod hubs;
mod languages;
mod reading;
mod recognising;
mod refusing;
mod remembering;
mod syncing;
mod upgrading;
mod writing;

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use hubsync::csv::{Column, ColumnType, CsvConnector, Layout};
use hubsync::{Call, Connector, CreateKey, Domain, Outcome, Read, Record, Row, Write};

struct File {
    directory: tempfile::TempDir,
    connector: CsvConnector,
}

fn call() -> Call<'static> {
    static PEOPLE: LazyLock<Domain> = LazyLock::new(|| Domain::new("people"));
    Call::new("ada", &PEOPLE)
}

/// A key column `id`, and a column `name` of text.
fn names() -> Layout {
    Layout::key_column("id").columns(["name"])
}

/// A key column `id`, and a column `x` of this type.
fn typed(kind: ColumnType) -> Layout {
    Layout::key_column("id").column(Column::new("x").holds(kind))
}

fn create(number: u8, fields: impl Into<Record>) -> Write {
    Write::create(CreateKey::from_bytes([number; 16]), fields.into())
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

impl File {
    fn new(layout: Layout, bytes: impl AsRef<[u8]>) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let connector = CsvConnector::new().file("people", directory.path().join("people.csv"), layout);
        let file = Self { directory, connector };
        file.save(bytes);
        file
    }

    fn path(&self) -> PathBuf {
        self.directory.path().join("people.csv")
    }

    fn save(&self, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(), bytes).unwrap();
    }

    fn bytes(&self) -> Vec<u8> {
        fs::read(self.path()).unwrap()
    }

    fn text(&self) -> String {
        String::from_utf8(self.bytes()).unwrap()
    }

    /// Each row as its id and its fields, or why it cannot be read.
    fn rows(&self) -> Vec<String> {
        let show = |id: &str| match self.read(id) {
            Read::Found(row) => format!("{id} {}", row.fields),
            Read::Unreadable(reason) => format!("{id} ! {reason}"),
            other => panic!("{id} is listed, but {other:?}"),
        };
        self.connector.list(&call(), None).unwrap().rows.iter().map(|row| show(row.id().as_str())).collect()
    }

    /// Why it cannot be listed, without its path.
    fn refusal(&self) -> String {
        let error = self.connector.list(&call(), None).unwrap_err().to_string();
        error.split_once("people.csv ").unwrap().1.into()
    }

    fn read(&self, id: &str) -> Read {
        self.connector.read(&call(), &[id.into()]).unwrap().remove(0)
    }

    fn row(&self, id: &str) -> Row {
        match self.read(id) {
            Read::Found(row) => row,
            other => panic!("{id} is {other:?}"),
        }
    }

    fn write(&self, write: Write) -> Outcome {
        self.connector.write(&call(), &[write]).unwrap().remove(0)
    }

    /// Makes a write that must succeed, and returns the row's id.
    fn done(&self, write: Write) -> String {
        match self.write(write) {
            Outcome::Done(receipt) => receipt.id.as_str().into(),
            other => panic!("the write was {other:?}"),
        }
    }
}
