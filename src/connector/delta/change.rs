//! What a feed reports.

use super::{Lifetime, StateChanges};
use crate::connector::Listed;
use crate::record::{Bytes, Patch, RowId, Timestamp, Version};

/// One entry of a feed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// A row was made. The hub does not mind if it knows the row already.
    Add(Listed),
    /// A row was changed. The hub does not mind if it has never seen the row.
    Modify(Listed),
    /// Some fields of a row were changed. Those that it does not mention are as they were.
    ModifyAttribute(PartialRow),
    /// A row was deleted, or left the feed's view. The hub reads it to learn which.
    Delete(RowId),
    /// A row has a new id. See [`Change::moved`].
    #[non_exhaustive]
    Move {
        /// The id that it had.
        from: RowId,
        /// The id that it has.
        to: RowId,
    },
}

impl Change {
    /// The row that had the id `from` now has the id `to`.
    pub fn moved(from: impl Into<RowId>, to: impl Into<RowId>) -> Self {
        Self::Move { from: from.into(), to: to.into() }
    }

    /// The id that the row has after the change.
    pub fn id(&self) -> &RowId {
        match self {
            Self::Add(listed) | Self::Modify(listed) => listed.id(),
            Self::ModifyAttribute(partial) => &partial.id,
            Self::Delete(id) | Self::Move { to: id, .. } => id,
        }
    }
}

/// The changed fields of a row. The hub reads the whole row if it does not know the rest.
///
/// If the feed may leave out a field that changed, or cannot say that one was cleared, report only the
/// row's id, with [`Change::Modify`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartialRow {
    /// The row.
    pub id: RowId,
    /// Every field that changed since the row was last reported.
    pub changes: Patch,
    /// The row's version after the change.
    pub version: Option<Version>,
    /// When it was changed, on the system's clock.
    pub modified: Option<Timestamp>,
}

impl PartialRow {
    /// A change with no version.
    pub fn new(id: impl Into<RowId>, changes: impl Into<Patch>) -> Self {
        Self { id: id.into(), changes: changes.into(), version: None, modified: None }
    }

    /// Gives the row's version after the change.
    #[must_use]
    pub fn version(mut self, version: impl Into<Version>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Says when it was changed.
    #[must_use]
    pub fn modified(mut self, time: impl Into<Timestamp>) -> Self {
        self.modified = Some(time.into());
        self
    }
}

/// One answer from a feed. It may be empty without being the last.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeltaPage {
    /// The changes, oldest first.
    pub changes: Vec<Change>,
    /// What to do to the sync state once they are taken in.
    pub state: StateChanges,
    /// Whether the cycle goes on with another page.
    pub more: bool,
    /// Entries that the source could not make sense of, for the report.
    pub warnings: Vec<String>,
}

impl DeltaPage {
    /// The last page of a cycle, or the only one.
    pub fn new(changes: impl IntoIterator<Item = Change>) -> Self {
        Self { changes: changes.into_iter().collect(), ..Self::default() }
    }

    /// Also sets a lasting entry of the sync state, such as the next token.
    #[must_use]
    pub fn set(mut self, name: impl Into<String>, value: impl Into<Bytes>) -> Self {
        self.state.set(name, value, Lifetime::Lasting);
        self
    }

    /// Also sets an entry that goes when the cycle ends, such as the next page's token.
    #[must_use]
    pub fn set_temporary(mut self, name: impl Into<String>, value: impl Into<Bytes>) -> Self {
        self.state.set(name, value, Lifetime::Temporary);
        self
    }

    /// Says that another page follows. Such a page must change the sync state.
    #[must_use]
    pub fn more(mut self) -> Self {
        self.more = true;
        self
    }
}
