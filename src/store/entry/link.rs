//! What ties a hub record to its row in one context. `docs/architecture.md` has the ways between its states.

use std::mem::discriminant;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bases::Bases;
use super::intent::{Action, Intent};
use super::suspect::{Before, Suspect};
use super::trouble::{Trouble, TroubleKind};
use crate::connector::Row;
use crate::record::{Bytes, Record, RowId, Timestamp, Version};
use crate::store::{ContextId, FormerValue, Key, LinkIndex, Mark, Marks, Step};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Link {
    pub context: ContextId,
    /// Changed only by the methods below, since `keys` depend on it.
    pub(super) state: LinkState,
    /// They outlast the row, which may come back.
    pub bases: Bases,
    /// Writes whose result has not been seen, oldest first.
    pub intents: Vec<Intent>,
    /// The record has changed since this context was last brought up to date, so a write must be planned.
    pub owes_write: bool,
    pub trouble: Option<Trouble>,
    pub maker: Maker,
    /// The row outlived an earlier record, and holds nothing that its system made of our writes.
    pub is_intact_copy: bool,
    /// A user has edited this row so that it fails the filter (marked an event private, say). Under `Retract`,
    /// the hub then removes the copies that it made.
    pub withdraws: bool,
    /// The row is new, and the records that refer to this one have yet to be told of it.
    pub is_unannounced: bool,
    pub past: RowPast,
    /// The system's time for the row.
    pub modified: Option<Timestamp>,
    /// The connector's own data for the row.
    pub data: Option<Bytes>,
    /// `None` from a change until they are worked out again, which is before every commit.
    pub keys: Option<Arc<[Key]>>,
    pub due: Option<Timestamp>,
}

/// `last_row` is kept to know that row if it returns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum LinkState {
    /// There is no row. One is owed, if the record is live and passes the filter.
    Missing {
        last_row: Option<RowId>,
        /// The hub itself deleted the last row.
        is_taken_back: bool,
    },
    /// A create, which is among the link's intents, may or may not have landed.
    Creating,
    Live(LinkedRow),
    /// A filter stops the row syncing. The bases stand still.
    Paused(LinkedRow, Pause),
    /// A user has deleted the row, and that is to delete the record.
    Gone {
        last_row: Option<RowId>,
        stage: DeleteStage,
    },
    /// A user has deleted the row where deletes are not taken. No other is owed until the record changes.
    Removed {
        last_row: Option<RowId>,
    },
}

/// A row that is believed to exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LinkedRow {
    pub id: RowId,
    pub version: Option<Version>,
    /// The row may be ahead of the feed's position, so the feed cannot be relied on to report a revert.
    pub echo_pending: bool,
    /// A change to the row that has yet to pass the guard.
    pub suspect: Option<Box<Suspect>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pause {
    /// The row has edits that would take the record out of the filter, and so were not taken.
    RowEdited,
    /// The hub record fails the filter. If the hub is to delete its copy, that goes through the guard.
    RecordFiltered { retraction: Option<DeleteStage> },
}

/// How far a delete has come through the guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum DeleteStage {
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

/// Who made the row. The hub retracts only its own copies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Maker {
    #[default]
    #[serde(rename = "user")]
    User,
    #[serde(rename = "hub")]
    Hub,
}

/// What the guard remembers of a row, to know a rollback.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RowPast {
    /// When the row appeared.
    pub born: Option<Step>,
    /// If it took the place of a row that had been deleted, the step of that delete.
    pub buried: Option<Step>,
    pub formers: Vec<FormerValue>,
    /// In a context that is one file, the values that the hub last wrote over. A stale copy has them still.
    pub overwritten: Record,
}

impl LinkedRow {
    pub fn new(id: RowId) -> Self {
        Self { id, version: None, echo_pending: false, suspect: None }
    }
}

impl Before {
    pub fn of(link: &Link) -> Self {
        match link.state {
            LinkState::Live(_) | LinkState::Paused(..) => Self::Present,
            LinkState::Gone { .. } => Self::Gone,
            LinkState::Missing { .. } | LinkState::Creating => Self::Missing,
            LinkState::Removed { .. } => Self::Removed,
        }
    }
}

impl LinkState {
    /// The state of a link that has never had a row.
    pub const NO_ROW: Self = Self::Missing { last_row: None, is_taken_back: false };
}

/// Changes of state.
impl Link {
    pub fn new(context: ContextId, state: LinkState) -> Self {
        Self {
            context,
            state,
            bases: Bases::default(),
            intents: Vec::new(),
            owes_write: false,
            trouble: None,
            maker: Maker::User,
            is_intact_copy: false,
            withdraws: false,
            is_unannounced: false,
            past: RowPast::default(),
            modified: None,
            data: None,
            keys: None,
            due: None,
        }
    }

    pub fn set_live(&mut self, id: &RowId) {
        self.set_row_id(id);
        if !self.is_live() {
            let row = self.row().cloned().unwrap_or_else(|| LinkedRow::new(id.clone()));
            self.enter(LinkState::Live(row));
        }
    }

    /// A link that is paused for this reason already keeps its retraction.
    pub fn set_paused(&mut self, pause: Pause) {
        let is_as_before = self.pause().is_some_and(|it| discriminant(&it) == discriminant(&pause));
        if let Some(row) = self.row().filter(|_| !is_as_before) {
            self.enter(LinkState::Paused(row.clone(), pause));
        }
    }

    pub fn set_missing(&mut self) {
        if !self.is_missing() {
            self.enter(LinkState::Missing { last_row: self.row_id().cloned(), is_taken_back: false });
        }
    }

    /// The hub has deleted the row.
    pub fn set_taken_back(&mut self) {
        self.enter(LinkState::Missing { last_row: self.row_id().cloned(), is_taken_back: true });
    }

    pub fn set_gone(&mut self, stage: DeleteStage) {
        self.enter(LinkState::Gone { last_row: self.row_id().cloned(), stage });
    }

    pub fn set_removed(&mut self) {
        self.enter(LinkState::Removed { last_row: self.row_id().cloned() });
    }

    /// The create in doubt is known, or taken, not to have landed.
    pub fn end_creating(&mut self) {
        if self.is_creating() {
            self.set_missing();
            self.bases.revision = None;
        }
    }

    /// Moves a delete or a retraction through the guard. Only a retraction can be called off with `None`.
    pub fn set_delete_stage(&mut self, new: Option<DeleteStage>) {
        match (&mut self.state, new) {
            (LinkState::Gone { stage, .. }, Some(new)) => *stage = new,
            (LinkState::Paused(_, Pause::RecordFiltered { retraction }), new) => *retraction = new,
            _ => {}
        }
    }

    /// Forgets why there is no row, so that one which appears counts as a user's new one.
    pub fn forget_cause_of_absence(&mut self) {
        match &mut self.state {
            LinkState::Missing { is_taken_back, .. } => *is_taken_back = false,
            LinkState::Gone { stage, .. } => *stage = DeleteStage::Proposed,
            _ => {}
        }
    }

    pub fn set_row_id(&mut self, id: &RowId) {
        match self.row_mut() {
            Some(row) => row.id.clone_from(id),
            None => self.set_last_row(Some(id.clone())),
        }
    }

    pub fn set_last_row(&mut self, id: Option<RowId>) {
        if let LinkState::Missing { last_row, .. }
        | LinkState::Gone { last_row, .. }
        | LinkState::Removed { last_row } = &mut self.state
        {
            *last_row = id;
        }
    }

    fn enter(&mut self, state: LinkState) {
        let is_same_kind = discriminant(&self.state) == discriminant(&state) && self.pause().is_none();
        self.keys.take_if(|_| !is_same_kind);
        self.state = state;
    }

    pub fn see(&mut self, fields: Record) {
        self.keys.take_if(|_| self.bases.seen != fields);
        self.bases.seen = fields;
    }

    pub fn set_version(&mut self, version: Option<Version>) {
        if let Some(row) = self.row_mut() {
            row.version = version;
        }
    }

    pub fn set_echo_pending(&mut self, is_pending: bool) {
        if let Some(row) = self.row_mut() {
            row.echo_pending = is_pending;
        }
    }

    /// Forgets the updates and deletes that can no longer land, if there is no row whose reading would.
    pub fn end_doubts_without_row(&mut self, now: Timestamp) {
        if self.row_id().is_none() {
            self.intents.retain(|it| it.is_create() || it.in_doubt_until() > Some(now));
        }
    }

    /// Ends the back-off of a write that failed.
    pub fn retry_now(&mut self) {
        if let Some(trouble) = &mut self.trouble {
            trouble.retry_at = Timestamp::EPOCH;
        }
    }

    pub fn row_mut(&mut self) -> Option<&mut LinkedRow> {
        if let LinkState::Live(row) | LinkState::Paused(row, _) = &mut self.state { Some(row) } else { None }
    }

    pub fn suspect_mut(&mut self) -> Option<&mut Suspect> {
        self.row_mut()?.suspect.as_deref_mut()
    }
}

/// Questions about it.
impl Link {
    pub fn state(&self) -> &LinkState {
        &self.state
    }

    pub fn row(&self) -> Option<&LinkedRow> {
        if let LinkState::Live(row) | LinkState::Paused(row, _) = &self.state { Some(row) } else { None }
    }

    /// The id of its row, or of its last one.
    pub fn row_id(&self) -> Option<&RowId> {
        match &self.state {
            LinkState::Live(row) | LinkState::Paused(row, _) => Some(&row.id),
            LinkState::Missing { last_row, .. }
            | LinkState::Gone { last_row, .. }
            | LinkState::Removed { last_row } => last_row.as_ref(),
            LinkState::Creating => None,
        }
    }

    pub fn version(&self) -> Option<&Version> {
        self.row()?.version.as_ref()
    }

    pub fn suspect(&self) -> Option<&Suspect> {
        self.row()?.suspect.as_deref()
    }

    pub fn is_echo_pending(&self) -> bool {
        self.row().is_some_and(|row| row.echo_pending)
    }

    pub fn is_present(&self) -> bool {
        self.row().is_some()
    }

    pub fn is_live(&self) -> bool {
        matches!(self.state, LinkState::Live(_))
    }

    pub fn is_creating(&self) -> bool {
        matches!(self.state, LinkState::Creating)
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.state, LinkState::Missing { .. })
    }

    pub fn is_taken_back(&self) -> bool {
        matches!(self.state, LinkState::Missing { is_taken_back: true, .. })
    }

    pub fn is_gone(&self) -> bool {
        matches!(self.state, LinkState::Gone { .. })
    }

    pub fn is_removed(&self) -> bool {
        matches!(self.state, LinkState::Removed { .. })
    }

    pub fn pause(&self) -> Option<Pause> {
        if let LinkState::Paused(_, pause) = self.state { Some(pause) } else { None }
    }

    /// The stage of the record's delete if the link is gone, or of the row's if it is to be retracted.
    pub fn delete_stage(&self) -> Option<DeleteStage> {
        match self.state {
            LinkState::Gone { stage, .. } => Some(stage),
            LinkState::Paused(_, Pause::RecordFiltered { retraction }) => retraction,
            _ => None,
        }
    }

    pub fn has_held_delete(&self) -> bool {
        matches!(self.delete_stage(), Some(DeleteStage::Held | DeleteStage::Away))
    }

    pub fn has_trouble(&self, kind: TroubleKind) -> bool {
        self.trouble.as_ref().is_some_and(|trouble| trouble.kind == kind)
    }

    /// Whether something that cannot be read has appeared under the id of its last row.
    pub fn may_be_back(&self) -> bool {
        (self.is_missing() || self.is_removed()) && self.has_trouble(TroubleKind::Unreadable)
    }

    /// The write that landed and has not been seen.
    pub fn unseen_write(&self) -> Option<&Intent> {
        self.intents.iter().find(|intent| !intent.is_in_doubt())
    }

    pub fn create_in_doubt(&self) -> Option<&Intent> {
        self.intents.iter().find(|intent| intent.is_create() && intent.is_in_doubt())
    }

    /// The times until which its writes in doubt may land.
    pub fn doubts(&self) -> impl Iterator<Item = Timestamp> {
        self.intents.iter().filter_map(Intent::in_doubt_until)
    }

    /// The row as it was last seen.
    pub fn last_seen(&self) -> Option<Row> {
        let row = Row::new(self.row_id()?.clone(), self.bases.seen.clone());
        Some(Row {
            version: self.version().cloned(),
            modified: self.modified,
            data: self.data.clone(),
            ..row
        })
    }

    /// Whether the hub has tried to delete the row.
    pub fn has_delete_intent(&self) -> bool {
        // One that is still in doubt may have been for an earlier row.
        let names_row = |intent: &Intent| {
            intent.row_id.as_ref().zip(self.row_id()).is_none_or(|(named, row)| named == row)
        };
        self.intents.iter().any(|intent| intent.action == Action::Delete && names_row(intent))
    }

    pub fn index(&self) -> LinkIndex<'_> {
        LinkIndex {
            context: self.context,
            row: self.row_id(),
            present: self.is_present(),
            version: self.version().filter(|_| !self.is_echo_pending()),
            marks: self.marks(),
            due: self.due,
            status: self.status(),
            error: self.trouble.as_ref().map(|trouble| trouble.message.as_str()),
        }
    }

    fn marks(&self) -> Marks {
        let is_unsettled = match self.delete_stage() {
            Some(DeleteStage::Proposed) => true,
            Some(DeleteStage::Approved) => self.is_gone(),
            Some(DeleteStage::Held | DeleteStage::Away) | None => false,
        };
        let of_suspect = self.suspect().map(|it| it.review.marks().with(Mark::Suspect, it.has_grown));
        (of_suspect.unwrap_or_default())
            .with(Mark::Linked, self.is_present() || self.is_gone())
            .with(Mark::EchoPending, self.is_echo_pending())
            .with(Mark::InDoubt, self.is_creating())
            .with(Mark::Gone, is_unsettled)
            .with(Mark::HeldDelete, self.has_held_delete())
            .with(Mark::Failing, self.trouble.is_some())
            .with(Mark::Arrived, self.is_unannounced)
    }

    fn status(&self) -> &'static str {
        match self.state {
            _ if self.has_held_delete() => "delete held",
            _ if self.suspect().is_some_and(|it| it.review.is_held()) => "change held",
            _ if self.trouble.is_some() => "failing",
            _ if self.suspect().is_some() => "changed",
            LinkState::Live(_) if !self.intents.is_empty() => "in doubt",
            LinkState::Live(_) if self.owes_write || !self.bases.resend.is_empty() => "behind",
            LinkState::Live(_) => "in step",
            LinkState::Paused(..) => "paused",
            LinkState::Gone { .. } => "gone",
            LinkState::Missing { .. } | LinkState::Removed { .. } => "no row",
            LinkState::Creating => "in doubt",
        }
    }
}
