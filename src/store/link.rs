//! What ties a hub record to a row.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::document::{is_default, micros};
use super::stored::field_names;
use super::{CellId, ContextId, FormerValue, HoldKind, Key, LinkIndex, Mark, Marks, Review, Step, Suspect};
use crate::record::{Bytes, CreateKey, FieldName, Record, RecordId, RowId, Timestamp, Version};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Link {
    pub context: ContextId,
    pub standing: Standing,
    pub row: Option<RowId>,
    pub version: Option<Version>,
    /// What the system last held, in its own field names and ids.
    pub seen: Record,
    /// The hub's fields when the two last agreed.
    pub agreed: Record,
    /// The revision of the context's terms under which the bases were taken; 0 if it has no bases. On a row that
    /// outlived its record: that under which its keys were made, or 0 if no edit is to bring the record back.
    pub terms: u32,
    /// The record has changed since this context was last brought up to date. On a row that is
    /// kept out: a record has appeared that it may belong to.
    pub behind: bool,
    /// The row may be ahead of the feed's position, so the feed cannot be relied on to report a revert.
    pub echo_pending: bool,
    /// Writes whose result has not been seen, oldest first.
    pub intents: Vec<Intent>,
    /// Fields to send although the hub has not changed them.
    pub offers: BTreeSet<FieldName>,
    /// Where the row has a value that may be a user's or the system's own, and so stays as it is. A group's
    /// members are named one by one.
    pub unconfirmed: BTreeSet<CellId>,
    /// Fields in which the row has a user's value that the hub did not take.
    pub strayed: BTreeSet<FieldName>,
    /// Cells that the hub has changed since the row was last brought up to date. An edit of one is a conflict, even
    /// if the hub has changed it back.
    pub contested: BTreeSet<CellId>,
    pub aliases: Vec<Alias>,
    /// The record that each reference in `seen` stood for, by [`Key::of_row`].
    pub targets: BTreeMap<Key, Option<RecordId>>,
    pub maker: Maker,
    /// The row has outlived a record, and then held nothing that its system made of our writes.
    pub is_intact: bool,
    /// Its user took the row out of the filter, and so the record's copies out of the other systems.
    pub withdraws: bool,
    /// It has a row that records referring to this one have not been told of.
    pub arrived: bool,
    pub removal: Option<Removal>,
    /// A change to the row that has yet to pass the guard.
    pub suspect: Option<Box<Suspect>>,
    /// When the row appeared, and the values that it has had since, by which the guard knows a rollback.
    pub born: Option<Step>,
    pub formers: Vec<FormerValue>,
    /// If the row took the place of one that had been deleted, the step of that delete.
    pub buried: Option<Step>,
    /// In a context that is one file, the values that the hub last wrote over. A stale copy has them still.
    pub overwritten: Record,
    pub trouble: Option<Trouble>,
    /// The system's time for the row.
    pub modified: Option<Timestamp>,
    /// What the row says made it. Kept only until it is joined.
    pub create_key: Option<CreateKey>,
    pub data: Option<Bytes>,
    /// `None` from a change until they are worked out again, which is before every commit.
    pub keys: Option<Arc<[Key]>>,
    pub due: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Standing {
    /// The row is the record.
    #[default]
    #[serde(rename = "live")]
    Live,
    /// The row is the record, but a filter stops it syncing. The bases stand still.
    #[serde(rename = "paused")]
    Paused(PauseCause),
    /// The row has been deleted, and the delete is to spread.
    #[serde(rename = "gone")]
    Gone,
    /// There is no row. One is owed, unless the record is deleted.
    #[serde(rename = "absent")]
    Absent,
    /// There is no row, and none is owed until the record changes.
    #[serde(rename = "removed")]
    Removed,
    /// A create is in doubt.
    #[serde(rename = "creating")]
    Creating,

    // The others are of entries that have no hub record.
    #[serde(rename = "unjoined")]
    Unjoined(Admission),
    #[serde(rename = "held")]
    Held(Admission, Hold),
    /// Remembered without its content.
    #[serde(rename = "kept_out")]
    KeptOut(Admission),
    /// Not a row, but a create that was given up. Its intent says what was sent.
    #[serde(rename = "abandoned")]
    Abandoned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum PauseCause {
    /// The hub record fails the filter, and the row has no edit waiting.
    #[serde(rename = "record")]
    Record,
    /// The row has edits that were not taken.
    #[serde(rename = "row")]
    Row,
}

/// What may become of a row that belongs to no record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Admission {
    /// Whatever the keys and filters decide.
    #[serde(rename = "open")]
    Open,
    /// It outlived its record, so it may join another but never makes one.
    #[serde(rename = "outlived")]
    Outlived,
    /// A person said that it is this record.
    #[serde(rename = "same_as")]
    SameAs(RecordId),
    /// A person said that it is a record of its own.
    #[serde(rename = "distinct")]
    Distinct,
    /// A person said to leave it alone.
    #[serde(rename = "ignored")]
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Hold {
    #[serde(rename = "ambiguous")]
    Ambiguous,
    #[serde(rename = "same_identity")]
    SameIdentity,
    #[serde(rename = "maybe_ours")]
    MaybeOurs,
    #[serde(rename = "late_copy")]
    LateCopy,
}

/// Who made the row. For one that has yet to be joined, `Hub` means only that the hub may have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Maker {
    #[default]
    #[serde(rename = "user")]
    User,
    #[serde(rename = "hub")]
    Hub,
}

/// How far a delete has come through the guard: the record's if the link is gone, the row's if it is paused or absent.
/// On a row that has no record, it says that the row has vanished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Removal {
    #[serde(rename = "proposed")]
    Proposed,
    #[serde(rename = "held")]
    Held,
    /// Held, in a context that looks emptied or rolled back. The row probably still exists and will return, so
    /// the hub waits for it even if the record is deleted elsewhere.
    #[serde(rename = "away")]
    Away,
    #[serde(rename = "approved")]
    Approved,
}

/// The system turned one element of a set into another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Alias {
    #[serde(rename = "field")]
    pub field: FieldName,
    #[serde(rename = "theirs")]
    pub theirs: Key,
    #[serde(rename = "ours")]
    pub ours: Key,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Trouble {
    #[serde(rename = "kind")]
    pub kind: TroubleKind,
    #[serde(rename = "message")]
    pub message: String,
    #[serde(rename = "attempts")]
    pub attempts: u32,
    #[serde(rename = "retry_at", with = "micros")]
    pub retry_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum TroubleKind {
    #[serde(rename = "unreadable")]
    Unreadable,
    #[serde(rename = "rejected")]
    Rejected,
    /// It was in a call that failed as a whole, and may have been the cause.
    #[serde(rename = "suspect")]
    Suspect,
    #[serde(rename = "delayed")]
    Delayed,
}

/// A write, committed before it is made. `R` is how its records are held.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Intent<R = Record> {
    #[serde(rename = "action")]
    pub action: Action,
    #[serde(rename = "fate")]
    pub fate: Fate,
    /// The whole row as it should become.
    #[serde(rename = "row")]
    pub row: R,
    /// The hub's fields at the time.
    #[serde(rename = "hub")]
    pub hub: R,
    /// The hub's names for what an update sends.
    #[serde(
        rename = "fields",
        default,
        skip_serializing_if = "is_default",
        deserialize_with = "field_names"
    )]
    pub fields: BTreeSet<FieldName>,
    #[serde(rename = "expected", default, skip_serializing_if = "is_default")]
    pub expected: Option<Version>,
    /// The row was last seen under another version, so this cannot land unless a user first changes it back.
    #[serde(rename = "overtaken", default, skip_serializing_if = "is_default")]
    pub is_overtaken: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Action {
    #[serde(rename = "create")]
    Create(CreateKey),
    #[serde(rename = "update")]
    Update,
    #[serde(rename = "delete")]
    Delete,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Fate {
    /// It may land until then.
    #[serde(rename = "doubt", with = "micros")]
    Doubt(Timestamp),
    /// It landed, and what the system made of it has not been seen.
    #[serde(rename = "landed")]
    Landed(Proof),
}

/// How we know that a write landed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Proof {
    /// The call said so, perhaps with the version that it made.
    #[serde(rename = "receipt")]
    Receipt(Option<Version>),
    /// An earlier session saw the row that this create made, but could not commit what it held.
    #[serde(rename = "seen")]
    Seen,
    /// The row is certainly from this create, but may be much older.
    #[serde(rename = "found")]
    Found,
    /// The row is probably from this create, but could be a user's own.
    #[serde(rename = "guessed")]
    Guessed,
}

impl<R> Intent<R> {
    pub fn in_doubt_until(&self) -> Option<Timestamp> {
        if let Fate::Doubt(until) = self.fate { Some(until) } else { None }
    }

    pub fn is_create(&self) -> bool {
        matches!(self.action, Action::Create(_))
    }
}

impl Link {
    pub fn new(context: ContextId, standing: Standing) -> Self {
        Self { context, standing, ..Self::default() }
    }

    pub fn stand(&mut self, standing: Standing) {
        if self.standing != standing {
            (self.standing, self.keys, self.removal) = (standing, None, None);
        }
    }

    pub fn see(&mut self, fields: Record) {
        if self.seen != fields {
            self.keys = None;
        }
        self.seen = fields;
    }

    /// Whether its row is believed to exist.
    pub fn is_present(&self) -> bool {
        use Standing::{Held, KeptOut, Live, Paused, Unjoined};
        match self.standing {
            Live | Paused(_) | Unjoined(_) => self.row.is_some(),
            Held(..) | KeptOut(_) => self.row.is_some() && self.removal.is_none(),
            _ => false,
        }
    }

    /// The hub has deleted the row.
    pub fn take_back(&mut self) {
        self.stand(Standing::Absent);
        self.removal = Some(Removal::Approved);
    }

    pub fn was_taken_back(&self) -> bool {
        self.standing == Standing::Absent && self.removal == Some(Removal::Approved)
    }

    /// Whether something that cannot be read has appeared under the id of its row, which was gone.
    pub fn may_be_back(&self) -> bool {
        matches!(self.standing, Standing::Absent | Standing::Removed)
            && self.has_trouble(TroubleKind::Unreadable)
    }

    pub fn is_unconfirmed(&self, field: &FieldName) -> bool {
        self.unconfirmed.iter().any(|cell| cell.field == *field)
    }

    pub fn is_paused(&self) -> bool {
        matches!(self.standing, Standing::Paused(_))
    }

    pub fn has_trouble(&self, kind: TroubleKind) -> bool {
        self.trouble.as_ref().is_some_and(|trouble| trouble.kind == kind)
    }

    /// The write that landed and has not been seen.
    pub fn unseen_write(&self) -> Option<&Intent> {
        self.intents.iter().find(|intent| intent.in_doubt_until().is_none())
    }

    pub fn create_in_doubt(&self) -> Option<&Intent> {
        self.intents.iter().find(|intent| intent.is_create() && intent.in_doubt_until().is_some())
    }

    pub fn has_held_delete(&self) -> bool {
        matches!(self.removal, Some(Removal::Held | Removal::Away))
    }

    pub fn review(&self) -> Option<Review> {
        self.suspect.as_ref().map(|suspect| suspect.review)
    }

    pub fn marks(&self) -> Marks {
        let standing = &self.standing;
        let unsettled = match self.removal {
            Some(Removal::Proposed) => true,
            Some(Removal::Approved) => *standing == Standing::Gone,
            Some(Removal::Held | Removal::Away) | None => false,
        };
        let review = self.review();
        Marks::default()
            .with(Mark::Linked, matches!(standing, Standing::Live | Standing::Paused(_) | Standing::Gone))
            .with(Mark::Unjoined, matches!(standing, Standing::Unjoined(_)) && review.is_none())
            .with(Mark::Held, matches!(standing, Standing::Held(..)))
            .with(Mark::Contested, matches!(standing, Standing::Held(_, Hold::Ambiguous | Hold::MaybeOurs)))
            .with(Mark::KeptOut, matches!(standing, Standing::KeptOut(_)))
            .with(Mark::EchoPending, self.echo_pending)
            .with(Mark::InDoubt, *standing == Standing::Creating)
            .with(Mark::Abandoned, *standing == Standing::Abandoned)
            .with(Mark::Gone, unsettled)
            .with(Mark::HeldDelete, self.has_held_delete())
            .with(
                Mark::Suspect,
                self.suspect.as_ref().is_some_and(|it| it.has_grown || !matches!(it.review, Review::Held(_))),
            )
            .with(Mark::HeldClear, review == Some(Review::Held(HoldKind::Clears)))
            .with(Mark::HeldShuffle, review == Some(Review::Held(HoldKind::Shuffle)))
            .with(Mark::HeldRollback, review == Some(Review::Held(HoldKind::Rollback)))
            .with(Mark::Failing, self.trouble.is_some())
            .with(Mark::Arrived, self.arrived)
    }

    pub fn index(&self) -> LinkIndex<'_> {
        LinkIndex {
            context: self.context,
            row: self.row.as_ref(),
            present: self.is_present(),
            version: self.version.as_ref().filter(|_| !self.echo_pending),
            marks: self.marks(),
            due: self.due,
            status: self.status(),
            error: self.trouble.as_ref().map(|trouble| trouble.message.as_str()),
        }
    }

    fn status(&self) -> &'static str {
        match self.standing {
            _ if self.has_held_delete() => "delete held",
            _ if matches!(self.review(), Some(Review::Held(_))) => "change held",
            _ if self.trouble.is_some() => "failing",
            _ if self.suspect.is_some() => "changed",
            Standing::Live if !self.intents.is_empty() => "in doubt",
            Standing::Live if self.behind || !self.offers.is_empty() => "behind",
            Standing::Live => "in step",
            Standing::Paused(_) => "paused",
            Standing::Gone => "gone",
            Standing::Absent | Standing::Removed => "no row",
            Standing::Creating => "in doubt",
            Standing::Unjoined(_) => "unjoined",
            Standing::Held(..) => "join held",
            Standing::KeptOut(_) => "kept out",
            Standing::Abandoned => "create given up",
        }
    }
}
