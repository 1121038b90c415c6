//! What a person's decision about a held row or a held batch does to its link.

use super::{Scene, settle, stray};
use crate::record::{Record, RecordId};
use crate::store::{Admission, Event, Link, Removal, Review, Standing};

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
    /// Whether this can be decided about a link's row.
    pub(crate) fn applies_to(self, link: &Link) -> bool {
        match link.standing {
            Standing::Held(..) => true,
            Standing::KeptOut(admission) => admission != Admission::Open && self == Self::Different,
            _ => false,
        }
    }

    pub(crate) fn apply(self, scene: Scene<'_>, link: &mut Link) {
        match self {
            Self::Same(record) => link.standing = Standing::Unjoined(Admission::SameAs(record)),
            Self::Different if matches!(link.standing, Standing::KeptOut(_)) => {
                link.standing = Standing::KeptOut(Admission::Distinct);
                stray::recall(link);
            }
            Self::Different => link.standing = Standing::Unjoined(Admission::Distinct),
            Self::Ignore => {
                link.standing = Standing::KeptOut(Admission::Ignored);
                stray::keep_out(scene.collection, scene.side, link, &Record::new(), scene.now);
            }
        }
    }
}

impl BatchDecision {
    /// Returns what the journal is to say.
    pub fn apply(self, link: &mut Link) -> Event {
        if let Some(suspect) = &mut link.suspect
            && let Review::Held(kind) = suspect.review
        {
            // The next extract reads the row, in case it has been mended unreported.
            link.echo_pending = true;
            let (review, event) = match self {
                Self::Approve => (Review::Approved(kind), Event::ChangeApproved),
                Self::Reject => (Review::Rejected(kind), Event::ChangeRejected),
            };
            suspect.review = review;
            return event;
        }
        match self {
            Self::Approve => {
                link.removal = Some(Removal::Approved);
                Event::DeleteApproved
            }
            Self::Reject => {
                settle::refuse(link);
                Event::DeleteRejected
            }
        }
    }
}
