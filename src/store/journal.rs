//! Every change to a hub record, and every value that lost.

use serde::{Deserialize, Serialize};

use super::{CollectionId, ContextId};
use crate::connector::Look;
use crate::record::{ConnectorName, FieldName, Patch, Record, RecordId, RowId, SessionId, Timestamp, Value};

/// One thing that happened to a hub record. The serde form is also the stored one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JournalEntry {
    /// The session in which it happened.
    #[serde(rename = "session")]
    pub session: SessionId,
    /// When, on the hub's clock.
    #[serde(rename = "at")]
    pub at: Timestamp,
    /// The record's collection.
    #[serde(rename = "collection")]
    pub collection: CollectionId,
    /// The record.
    #[serde(rename = "record")]
    pub record: RecordId,
    /// The system in which the change, or the value that lost, was entered, or [`OPERATOR`](Self::OPERATOR).
    #[serde(rename = "connector")]
    pub connector: ConnectorName,
    /// What happened.
    #[serde(rename = "event")]
    pub event: Event,
}

/// What happened to a hub record. In a set, values are single elements. In a conflict over a group,
/// `field` is the group's name and values are structures of its fields. `None` is no value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Event {
    /// A row became a new record.
    #[serde(rename = "created")]
    #[non_exhaustive]
    Created { row: RowId },
    /// A row was found to be this record. `own` turns the merged record into what the row held.
    #[serde(rename = "joined")]
    #[non_exhaustive]
    Joined {
        row: RowId,
        #[serde(default, skip_serializing_if = "Patch::is_empty")]
        own: Patch,
    },
    /// A field or an element changed.
    #[serde(rename = "changed")]
    #[non_exhaustive]
    Changed { field: FieldName, before: Option<Value>, after: Option<Value> },
    /// A value lost a conflict to `kept`.
    #[serde(rename = "lost")]
    #[non_exhaustive]
    Lost { field: FieldName, value: Option<Value>, kept: Option<Value> },
    /// A whole field that was read from a system did not enter the hub, because it could not be told
    /// from what the system did to our write, referred to a row that the hub does not know, or was held
    /// and then rejected.
    #[serde(rename = "set_aside")]
    #[non_exhaustive]
    SetAside {
        field: FieldName,
        value: Option<Value>,
        /// It was held, and a person rejected it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        was_rejected: bool,
    },
    /// The record, with these fields and rows, was deleted.
    #[serde(rename = "deleted")]
    #[non_exhaustive]
    Deleted {
        fields: Record,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        rows: Vec<RowId>,
        /// The context of each row. The first release did not note them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        contexts: Vec<ContextId>,
    },
    /// The user may no longer see the record's row in this system. Its delete follows.
    #[serde(rename = "withdrawn")]
    Withdrawn,
    /// A person had the record erased, with all that the journal had on it.
    #[serde(rename = "erased")]
    Erased,
    /// A delete lost to an edit made elsewhere.
    #[serde(rename = "delete_lost")]
    DeleteLost,
    /// A deleted record came back.
    #[serde(rename = "restored")]
    Restored,
    /// A person let a held delete from this system spread.
    #[serde(rename = "delete_approved")]
    DeleteApproved,
    /// A person refused a held delete from this system.
    #[serde(rename = "delete_rejected")]
    DeleteRejected,
    /// A person took back one of those two decisions.
    #[serde(rename = "delete_held")]
    DeleteHeld,
    /// A person let a held change from this system spread.
    #[serde(rename = "change_approved")]
    ChangeApproved,
    /// A person refused a held change from this system.
    #[serde(rename = "change_rejected")]
    ChangeRejected,
    /// A person took back one of those two decisions.
    #[serde(rename = "change_held")]
    ChangeHeld,
    /// An undo left a user's row where it is, and it stopped syncing.
    #[serde(rename = "unlinked")]
    #[non_exhaustive]
    Unlinked { row: RowId },
    /// A person said that this row is not this record.
    #[serde(rename = "split")]
    #[non_exhaustive]
    Split { row: RowId },
    /// A person merged the record `into` another, which took over its rows in the systems that are `moved`. Its
    /// delete follows.
    #[serde(rename = "merged")]
    #[non_exhaustive]
    Merged {
        into: RecordId,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        moved: Vec<ConnectorName>,
    },
    /// A user moved the record to another collection, where it is the record `into`. Its delete follows.
    #[serde(rename = "moved")]
    #[non_exhaustive]
    Moved { into: RecordId },
    /// It is the record `from`, which a user has moved to this collection.
    #[serde(rename = "arrived")]
    #[non_exhaustive]
    Arrived { from: RecordId },
    /// A user changed these parts of a followed collection's look. This and the next two are about no record.
    #[serde(rename = "folder_changed")]
    #[non_exhaustive]
    FolderChanged { before: Look, after: Look },
    /// A person approved the removal of a followed collection.
    #[serde(rename = "folder_approved")]
    FolderApproved,
    /// A person rejected it.
    #[serde(rename = "folder_rejected")]
    FolderRejected,
    /// The record's other events in this session take back those of an earlier one.
    #[serde(rename = "undid")]
    #[non_exhaustive]
    Undid { session: SessionId },
}

impl JournalEntry {
    /// The [`connector`](Self::connector) of what a person does through the hub, as in an undo. It
    /// ranks below every system, so such a change never beats an edit.
    pub const OPERATOR: &str = "(operator)";

    pub(crate) fn operator() -> ConnectorName {
        Self::OPERATOR.into()
    }
}

/// Which part of a user's journal to read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JournalQuery {
    /// Only entries about this record.
    pub record: Option<RecordId>,
    /// Only entries from this session.
    pub session: Option<SessionId>,
    /// Only entries after this position.
    pub after: Option<u64>,
    /// Only entries before this position.
    pub before: Option<u64>,
    /// The end from which entries are taken, and the order in which they come.
    pub order: JournalOrder,
    /// The most entries to return.
    pub limit: usize,
}

/// The direction in which a journal is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JournalOrder {
    /// By rising position.
    OldestFirst,
    /// By falling position.
    NewestFirst,
}

impl JournalQuery {
    /// The first `limit` entries.
    pub fn first(limit: usize) -> Self {
        Self {
            record: None,
            session: None,
            after: None,
            before: None,
            order: JournalOrder::OldestFirst,
            limit,
        }
    }

    /// The last `limit` entries, newest first.
    pub fn last(limit: usize) -> Self {
        Self { order: JournalOrder::NewestFirst, ..Self::first(limit) }
    }

    /// Only entries before this position.
    #[must_use]
    pub fn before(mut self, position: u64) -> Self {
        self.before = Some(position);
        self
    }

    /// Only entries about this record.
    #[must_use]
    pub fn record(mut self, record: RecordId) -> Self {
        self.record = Some(record);
        self
    }

    /// Only entries from this session.
    #[must_use]
    pub fn session(mut self, session: SessionId) -> Self {
        self.session = Some(session);
        self
    }

    /// Only entries after this position.
    #[must_use]
    pub fn after(mut self, position: u64) -> Self {
        self.after = Some(position);
        self
    }
}
