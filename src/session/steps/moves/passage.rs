//! One record's move, and the way that each of its rows has to go.

use crate::record::{RecordId, RowId};
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::state::Session;

/// One account's row of a record that has moved.
pub struct Passage<'l> {
    /// The context of its link, and the one that it is to have.
    pub contexts: [SyncContext<'l>; 2],
    /// Where it is.
    pub at: (SyncContext<'l>, RowId),
    /// Its entry, if it has been found in another collection than its link's.
    pub arrival: Option<RecordId>,
}

impl Passage<'_> {
    pub fn has_landed(&self) -> bool {
        self.at.0.id == self.contexts[1].id
    }
}

pub struct Move<'l> {
    pub record: Draft,
    /// The first is that of the account in which its user moved it.
    pub rows: Vec<Passage<'l>>,
}

impl Move<'_> {
    /// Leaves it for the next session, and keeps this one from taking it for a delete and a create.
    pub fn put_off(&self, session: &mut Session<'_>) {
        session.awaits_move.extend(self.rows.iter().filter_map(|it| it.arrival).chain([self.record.id]));
    }
}
