//! What a person's decision about a held row or a held batch does to its link.

use super::deletes;
use crate::reconcile::read::unmatched;
use crate::reconcile::rules::context::Env;
use crate::record::{Record, RecordId};
use crate::store::{
    Admission, ContextId, DeleteStage, Entry, Event, JoinHold, Review, UnmatchedRow, UnmatchedState,
};

/// What a held row is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JoinDecision {
    /// It is this record, which must have no row in that context.
    Same(RecordId),
    /// It is a record of its own. If another row has its identity, its copies are sent without one.
    /// This also lets a row sync again that was ignored, or left behind by a delete or an undo.
    Different,
    /// It is to be left where it is, and never synced.
    Ignore,
}

#[derive(Clone, Copy)]
pub enum BatchDecision {
    Approve,
    Reject,
}

impl JoinDecision {
    /// The row as decided. `None` if this cannot be decided about it.
    pub(crate) fn apply(self, env: Env<'_>, row: &UnmatchedRow) -> Option<UnmatchedRow> {
        let admission = match self {
            Self::Same(record) => Admission::SameAs(record),
            Self::Different => Admission::Distinct,
            Self::Ignore => Admission::Ignored,
        };
        let mut decided = UnmatchedRow { admission, ..row.clone() };
        match (&row.state, self) {
            (UnmatchedState::Held(..), Self::Ignore) => {
                decided = unmatched::keep_out(env, &decided, &Record::new())
            }
            // Its content was not kept, so it is read again.
            (UnmatchedState::Held(_, JoinHold::Erased), _) => {
                decided.state = UnmatchedState::KeptOut(None);
                unmatched::recall(&mut decided)
            }
            (UnmatchedState::Held(content, _), _) => {
                decided.state = UnmatchedState::New(content.clone(), None)
            }
            (UnmatchedState::KeptOut(_), Self::Different) if row.admission != Admission::Open => {
                unmatched::recall(&mut decided)
            }
            _ => return None,
        }
        Some(decided)
    }
}

impl BatchDecision {
    /// Returns what the journal is to say. The next extract reads a changed row, in case it has been mended
    /// unreported.
    pub fn apply(self, entry: &mut Entry, context: ContextId) -> Option<Event> {
        if let Some(row) = entry.body.unmatched_mut() {
            let (review, event) = self.of_change(row.review()?)?;
            row.set_review(Some(review));
            row.needs_reread = true;
            return Some(event);
        }
        let link = entry.link_mut(context)?;
        if let Some(suspect) = link.suspect_mut()
            && let Some((review, event)) = self.of_change(suspect.review)
        {
            suspect.review = review;
            link.set_echo_pending(true);
            return Some(event);
        }
        Some(match self {
            Self::Approve => {
                link.set_delete_stage(Some(DeleteStage::Approved));
                Event::DeleteApproved
            }
            Self::Reject => {
                deletes::refuse(link);
                Event::DeleteRejected
            }
        })
    }

    fn of_change(self, review: Review) -> Option<(Review, Event)> {
        match (self, review) {
            (Self::Approve, Review::Held(kind)) => Some((Review::Approved(kind), Event::ChangeApproved)),
            (Self::Reject, Review::Held(kind)) => Some((Review::Rejected(kind), Event::ChangeRejected)),
            _ => None,
        }
    }
}
