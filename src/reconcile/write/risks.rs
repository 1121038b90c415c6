//! What must be read or known before a write is safe.

use foldhash::HashSet;

use super::plan::Plan;
use crate::reconcile::rules::context::ContextRules;
use crate::record::{RecordId, RowId};
use crate::store::{ContextId, Entry, Link, LinkState, TroubleKind};

/// Every create in doubt is compared with every new row, so a session stops making them here.
const MOST_UNANSWERED_CREATES: usize = 500;

/// What a session has learnt of a context that bears on writing there.
#[derive(Debug, Default)]
pub struct WriteRisks {
    /// An earlier slice read it, or part of it, so a user may have made or deleted rows there since.
    pub is_stale: bool,
    /// This slice has looked for the new ones.
    pub has_looked_again: bool,
    /// Its changes have yet to pass the guard, and a row among them may be one that a create would double.
    pub awaits_review: bool,
    /// A new row waits for another collection to be read, and may be one that a create would double.
    pub has_waiting_row: bool,
    pub unanswered_creates: usize,
    /// Records that a held row may be.
    pub held_candidates: HashSet<RecordId>,
    /// The rows that other users have added to a shared system, and that were looked for before a create.
    pub rival_rows: HashSet<RowId>,
}

impl WriteRisks {
    pub fn may_have_unseen_rows(&self) -> bool {
        self.is_stale && !self.has_looked_again
    }

    /// Whether a record's create must wait, since a row that is there already may be that record. `awaits_join`
    /// says that such a row has just been found.
    pub fn withholds(&self, record: RecordId, awaits_join: bool) -> bool {
        awaits_join
            || self.may_have_unseen_rows()
            || self.awaits_review
            || self.has_waiting_row
            || self.held_candidates.contains(&record)
            || self.unanswered_creates >= MOST_UNANSWERED_CREATES
    }

    /// Whether a plan holds only if its row is read first.
    pub fn needs_fresh_row(&self, context: &ContextRules, link: &Link, plan: &Plan) -> bool {
        match plan {
            // With a version, the system refuses the write if a user got there first.
            Plan::Update(_) | Plan::Delete => {
                !context.capabilities.versions.are_checked() || link.version().is_none()
            }
            // No write will show that the row was deleted since an earlier slice read it, and an edit beats that.
            Plan::CatchUp | Plan::LeaveRow => self.is_stale && link.owes_write && link.is_present(),
            _ => false,
        }
    }
}

/// Whether a due entry can be planned only after its row has been read.
pub fn must_read(entry: &Entry, context: ContextId) -> bool {
    let Some(link) = entry.link(context) else {
        return entry.body.unmatched().is_some_and(|row| !row.is_new());
    };
    link.row_id().is_some()
        && match link.state() {
            _ if link.may_be_back() => true,
            LinkState::Live(_) => {
                link.bases.is_faded || !link.intents.is_empty() || link.has_trouble(TroubleKind::Unreadable)
            }
            LinkState::Missing { .. } => link.doubts().next().is_some(),
            LinkState::Paused(..) => true,
            LinkState::Creating | LinkState::Gone { .. } | LinkState::Removed { .. } => false,
        }
}

/// Whether a record has no row in a context, although a row that was kept out there may be it.
pub fn seeks_row(link: &Link, plan: &Plan) -> bool {
    matches!(plan, Plan::Create { .. } | Plan::CatchUp) && !link.is_present()
}
