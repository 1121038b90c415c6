//! What a delta view needs from its database.

use crate::connector::{AdapterError, Call};
use crate::record::{Record, RowId};

/// The tables behind a [`DeltaView`](super::DeltaView). Every method sees only the call's account.
pub trait ViewTables: Send + Sync {
    /// The names of the columns, so that a view that lacks one is refused.
    fn columns(&self, call: &Call<'_>) -> Result<ViewColumns, AdapterError>;

    /// Up to `limit` rows of the view, in the order in which they were entered, from the first or
    /// from the one that follows `after`. The row that `after` names may have been removed. Fewer
    /// than `limit` means that there are no more.
    ///
    /// Rows of another object type than [`Call::their_name`] may be left out.
    fn entries(
        &self,
        call: &Call<'_>,
        after: Option<&EntryKey>,
        limit: usize,
    ) -> Result<Vec<ViewEntry>, AdapterError>;

    /// Removes exactly these rows of the view. Some may be gone already.
    fn remove(&self, call: &Call<'_>, keys: &[EntryKey]) -> Result<(), AdapterError>;

    /// What the multi-value table now holds for these objects: one record for each, in order, with a
    /// list under each attribute's name. The default is for a database without such a table.
    fn multi_values(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Record>, AdapterError> {
        let _ = call;
        Ok(vec![Record::new(); ids.len()])
    }
}

/// The columns of a primary table and of its delta view. Names are compared without case.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ViewColumns {
    /// The columns of the primary table that are synced. The view must have them all.
    pub primary: Vec<String>,
    /// The columns of the view.
    pub view: Vec<String>,
}

impl ViewColumns {
    /// The columns of the primary table, and those of the view.
    pub fn new(
        primary: impl IntoIterator<Item = impl Into<String>>,
        view: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            primary: primary.into_iter().map(Into::into).collect(),
            view: view.into_iter().map(Into::into).collect(),
        }
    }
}

/// Names one row of a delta view, such as by its sequence number. It must never be given to another
/// row, even after the view was emptied, for a removal may be repeated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EntryKey(String);

impl EntryKey {
    /// A key that only the [`ViewTables`] that made it has to understand.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The text that it was made from.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// One row of a delta view.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ViewEntry {
    /// Which row it is.
    pub key: EntryKey,
    /// Its values by column, without those that are null.
    pub columns: Record,
}

impl ViewEntry {
    /// A row and its values.
    pub fn new(key: EntryKey, columns: impl Into<Record>) -> Self {
        Self { key, columns: columns.into() }
    }
}
