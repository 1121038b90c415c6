//! What a row and its record held when they were last compared.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::hub_record::CellId;
use crate::record::{FieldName, Record, RecordId};
use crate::store::{Key, Revision};

/// What a row's references stand for in the hub.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Targets {
    /// The record of each row id, by [`Key::of_row`]. `None` if the hub knows no such row yet.
    pub rows: BTreeMap<Key, Option<RecordId>>,
    /// The hub's UID for each that its system knows a record by. Most are the same, and are left out.
    pub uids: BTreeMap<String, String>,
}

impl Targets {
    /// Adds others, in place of any that it has for the same ids.
    pub fn extend(&mut self, others: Self) {
        self.rows.extend(others.rows);
        self.uids.extend(others.uids);
    }
}

/// The bases of all of a link's cells. Usually a cell's base is just its values in `seen` and `agreed`. The
/// sets name the cells for which there is more to say, and so are nearly always empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Bases {
    /// The configuration under which they were taken. `None` until the row has been joined.
    pub revision: Option<Revision>,
    /// What the system last held, in its own field names and ids. A row that differs has been edited.
    pub seen: Record,
    /// The hub's values that the row stands for: what it was sent, or its last edit. A record that differs is owed to it.
    pub agreed: Record,
    /// What the references in `seen` stood for.
    pub targets: Targets,
    /// Cells in which the row has a value that may be a user's or the system's own, and so stays as it is. A
    /// group's members are named one by one.
    pub unconfirmed: BTreeSet<CellId>,
    /// Cells that the hub has changed since the row was last brought up to date. An edit of one is a conflict, even
    /// if the hub has changed it back.
    pub contested: BTreeSet<CellId>,
    /// Fields in which the row has a user's value that the hub did not take, as in a one-way sync.
    pub local_edits: BTreeSet<FieldName>,
    /// Fields to send although the hub has not changed them.
    pub resend: BTreeSet<FieldName>,
    pub respellings: Vec<Respelling>,
    /// `seen` and `agreed` have hashes in place of the values that the record lacks, until the row is next read.
    pub is_faded: bool,
}

/// An element of a set that has another key in `seen` than in `agreed`, as when a system adds a country code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Respelling {
    #[serde(rename = "field")]
    pub field: FieldName,
    #[serde(rename = "theirs")]
    pub theirs: Key,
    #[serde(rename = "ours")]
    pub ours: Key,
}

impl Bases {
    /// Whether the row has been merged with the record before, so that a difference is a change.
    pub fn are_known(&self) -> bool {
        self.revision.is_some()
    }

    pub fn is_unconfirmed(&self, field: &FieldName) -> bool {
        self.unconfirmed.iter().any(|cell| cell.field == *field)
    }

    pub fn respellings_in(&self, field: &FieldName) -> impl Iterator<Item = &Respelling> {
        self.respellings.iter().filter(move |respelling| respelling.field == *field)
    }

    /// The hub's key for an element that the system has respelt.
    pub fn our_key(&self, field: &FieldName, theirs: Key) -> Option<Key> {
        self.respellings_in(field).find(|it| it.theirs == theirs).map(|it| it.ours)
    }

    /// The system's key for an element that it has respelt.
    pub fn their_key(&self, field: &FieldName, ours: Key) -> Option<Key> {
        self.respellings_in(field).find(|it| it.ours == ours).map(|it| it.theirs)
    }
}
