//! What a connector is asked to write, and what it answers.

use std::time::Duration;

use super::Row;
use crate::record::{Bytes, CreateKey, Patch, Record, RowId, Version};

/// One thing to write.
///
/// There will never be a fourth kind, so a connector needs no arm for one that it does not know.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    /// Make a row.
    Create(Create),
    /// Change a row.
    Update(Update),
    /// Remove a row.
    Delete(Delete),
}

/// A row to make.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Create {
    /// The same on every attempt at this create.
    pub key: CreateKey,
    /// Its fields.
    pub fields: Record,
    /// Why it is made, for a system that would tell others of it.
    pub occasion: Occasion,
}

/// Why a row is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Occasion {
    /// The record was there already: this context or its source is new, or it was imported.
    #[default]
    Copy,
    /// A user has made the record since both were first synced.
    New,
    /// The record had been deleted, everywhere or here, and is put back.
    Return,
}

/// A change to a row. Use `changes` or `fields`, whichever the system takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Update {
    /// The row.
    pub id: RowId,
    /// The version that it must have, if it has versions.
    pub expected: Option<Version>,
    /// The fields to set and to clear.
    pub changes: Patch,
    /// The whole row as it should become.
    pub fields: Record,
    /// The connector's own data for the row.
    pub data: Option<Bytes>,
}

/// A row to remove.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delete {
    /// The row.
    pub id: RowId,
    /// The version that it must have, if it has versions.
    pub expected: Option<Version>,
    /// The connector's own data for the row.
    pub data: Option<Bytes>,
}

impl Write {
    /// A create, as a hub would ask for it.
    pub fn create(key: CreateKey, fields: Record) -> Self {
        Self::Create(Create { key, fields, occasion: Occasion::Copy })
    }

    /// An update of a row that was read, as a hub would ask for it.
    pub fn update(row: &Row, changes: Patch) -> Self {
        let mut fields = row.fields.clone();
        fields.apply(&changes);
        Self::Update(Update {
            id: row.id.clone(),
            expected: row.version.clone(),
            changes,
            fields,
            data: row.data.clone(),
        })
    }

    /// A delete of a row that was read, as a hub would ask for it.
    pub fn delete(row: &Row) -> Self {
        Self::Delete(Delete { id: row.id.clone(), expected: row.version.clone(), data: row.data.clone() })
    }

    /// The row that it changes or removes.
    pub fn id(&self) -> Option<&RowId> {
        match self {
            Self::Create(_) => None,
            Self::Update(Update { id, .. }) | Self::Delete(Delete { id, .. }) => Some(id),
        }
    }

    /// The version that its row must have.
    pub fn expected(&self) -> Option<&Version> {
        match self {
            Self::Create(_) => None,
            Self::Update(Update { expected, .. }) | Self::Delete(Delete { expected, .. }) => {
                expected.as_ref()
            }
        }
    }
}

/// What became of one write. Every outcome but `Done` and `Unknown` promises that nothing changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It was carried out.
    Done(Receipt),
    /// The row does not have the expected version. The hub reads, merges and tries again.
    Mismatch,
    /// The row does not exist.
    Gone,
    /// The system refuses it, for this reason. The hub tries again with back-off, or as soon as the
    /// record changes.
    Rejected(String),
    /// The system is too busy, and may have said for how long. The session sends it no more writes.
    RetryLater(Option<Duration>),
    /// It may have been carried out, or may yet be.
    Unknown,
}

/// What is known of a row after a write.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// Its id. An update may have given it a new one.
    pub id: RowId,
    /// The version that the write gave it.
    pub version: Option<Version>,
    /// The fields that the write left it with. Giving them saves reading the row back.
    pub stored: Option<Record>,
    /// New data of the connector's own for the row.
    pub data: Option<Bytes>,
}

impl Receipt {
    /// Only the id is known.
    pub fn new(id: impl Into<RowId>) -> Self {
        Self { id: id.into(), version: None, stored: None, data: None }
    }

    /// Gives the version.
    #[must_use]
    pub fn version(mut self, version: impl Into<Version>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Attaches the connector's own data.
    #[must_use]
    pub fn data(mut self, data: impl Into<Bytes>) -> Self {
        self.data = Some(data.into());
        self
    }
}

/// The row exactly as the write left it.
impl From<Row> for Receipt {
    fn from(row: Row) -> Self {
        Self { id: row.id, version: row.version, stored: Some(row.fields), data: row.data }
    }
}

impl From<RowId> for Receipt {
    fn from(id: RowId) -> Self {
        Self::new(id)
    }
}

impl From<&RowId> for Receipt {
    fn from(id: &RowId) -> Self {
        Self::new(id)
    }
}

impl Outcome {
    /// `Done`, with the row's id, a [`Receipt`] or the stored [`Row`].
    pub fn done(receipt: impl Into<Receipt>) -> Self {
        Self::Done(receipt.into())
    }
}
