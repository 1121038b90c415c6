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
    ModifyAttribute {
        /// The row.
        id: RowId,
        /// Every field that changed since the row was last reported.
        changes: Patch,
        /// The row's version after the change.
        version: Option<Version>,
        /// When it was changed, on the system's clock.
        modified: Option<Timestamp>,
    },
    /// A row was deleted, or left the feed's view. The hub reads it to learn which.
    Delete(RowId),
    /// A row has a new id.
    Move {
        /// The id that it had.
        from: RowId,
        /// The id that it has.
        to: RowId,
    },
}

impl Change {
    /// The id that the row has after the change.
    pub fn id(&self) -> &RowId {
        match self {
            Self::Add(listed) | Self::Modify(listed) => listed.id(),
            Self::ModifyAttribute { id, .. } | Self::Delete(id) | Self::Move { to: id, .. } => id,
        }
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

    /// Says that another page follows. Such a page must change the sync state.
    #[must_use]
    pub fn more(mut self) -> Self {
        self.more = true;
        self
    }
}
