//! The ways in which entries are asked for.

use super::{CollectionId, ContextId, Entry, Key, Mark};
use crate::record::{RecordId, RowId, Timestamp};

/// Which entries to load. Unless a variant says otherwise, they come in the order of their ids.
///
/// Its slices may be long, empty, or hold repeats. `after` is exclusive. No release adds a variant.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Lookup<'a> {
    /// Those with these ids.
    Ids(&'a [RecordId]),
    /// Those whose link in `context` has one of these rows, present or not.
    Rows { context: ContextId, rows: &'a [RowId] },
    /// For each of `keys`, the first `limit_each` that have it among their [`keys`](super::Entry::keys).
    /// Entries with a [`present`](super::LinkIndex::present) link in `lacking` are left out, and do
    /// not count towards the limit.
    Keys { keys: &'a [Key], lacking: Option<ContextId>, limit_each: usize },
    /// A page of those that have one of `keys` among their [`references`](super::Entry::references).
    Referring { keys: &'a [Key], after: Option<RecordId>, limit: usize },
    /// A page of those whose link in `context` has `mark`.
    Marked { context: ContextId, mark: Mark, after: Option<RecordId>, limit: usize },
    /// A page of those whose link in `context` is due no later than `by`, in the order of due time
    /// and then id.
    Due { context: ContextId, by: Timestamp, after: Option<(Timestamp, RecordId)>, limit: usize },
    /// A page of a collection.
    Collection { collection: CollectionId, after: Option<RecordId>, limit: usize },
}

impl Lookup<'_> {
    /// The same page in another size.
    pub(crate) fn limited_to(mut self, size: usize) -> Self {
        match &mut self {
            Self::Due { limit, .. }
            | Self::Referring { limit, .. }
            | Self::Marked { limit, .. }
            | Self::Collection { limit, .. } => *limit = size,
            Self::Ids(_) | Self::Rows { .. } | Self::Keys { .. } => {}
        }
        self
    }

    /// The page that follows `last`. `None` if `last` has no place in this order, as when a store's index is wrong.
    pub(crate) fn following(mut self, last: &Entry) -> Option<Self> {
        match &mut self {
            Self::Due { context, after, .. } => *after = Some((last.due(*context)?, last.id)),
            Self::Referring { after, .. } | Self::Marked { after, .. } | Self::Collection { after, .. } => {
                *after = Some(last.id);
            }
            Self::Ids(_) | Self::Rows { .. } | Self::Keys { .. } => return None,
        }
        Some(self)
    }
}
