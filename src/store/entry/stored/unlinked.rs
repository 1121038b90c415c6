//! An unmatched row or a lost create, to and from its stored form.

use super::difference::Difference;
use super::form::{StoredAdmission, StoredIntent, StoredLink, StoredState, StoredSuspect};
use crate::record::Record;
use crate::store::Revision;
use crate::store::entry::Body;
use crate::store::entry::intent::LostCreate;
use crate::store::entry::link::{DeleteStage, Maker};
use crate::store::entry::unmatched::{Admission, RowContent, UnmatchedRow, UnmatchedState};

pub fn write_row(row: &UnmatchedRow) -> StoredLink {
    let (admission, revision, is_intact) = match row.admission {
        Admission::Open => (StoredAdmission::Open, None, false),
        Admission::Outlived { revision, is_intact } => (StoredAdmission::Outlived, revision, is_intact),
        Admission::SameAs(record) => (StoredAdmission::SameAs(record), None, false),
        Admission::Distinct => (StoredAdmission::Distinct, None, false),
        Admission::Ignored => (StoredAdmission::Ignored, None, false),
    };
    let state = match row.state {
        UnmatchedState::New(..) => StoredState::New(admission),
        UnmatchedState::Held(_, hold) => StoredState::Held(admission, hold),
        UnmatchedState::KeptOut(_) => StoredState::KeptOut(admission),
    };
    let RowContent { fields, modified, create_key, data } = row.content().cloned().unwrap_or_default();
    StoredLink {
        context: row.context,
        state,
        row: Some(row.id.clone()),
        version: row.version.clone(),
        revision: revision.map_or(0, |revision| revision.0),
        behind: row.needs_join,
        echo: row.needs_reread,
        respellings: row.respellings.clone(),
        maker: if row.may_be_ours { Maker::Hub } else { Maker::User },
        is_intact,
        stage: row.has_vanished.then_some(DeleteStage::Approved),
        suspect: row
            .review()
            .map(|review| Box::new(StoredSuspect { review, before: state, ..StoredSuspect::default() })),
        trouble: row.trouble.clone(),
        create_key,
        data,
        keys: row.keys().cloned(),
        seen: Difference::between(&Record::new(), &fields),
        modified,
        due: row.due,
        ..StoredLink::default()
    }
}

pub fn write_create(lost: &LostCreate) -> StoredLink {
    StoredLink {
        context: lost.context,
        state: StoredState::LostCreate,
        intents: vec![StoredIntent::new(&lost.create, &Record::new())],
        due: Some(lost.forget_at),
        ..StoredLink::default()
    }
}

/// `None` if it needs a record.
pub fn read(stored: StoredLink) -> Option<Body> {
    let StoredLink { context, modified, create_key, data, .. } = stored;
    let content = RowContent { fields: stored.seen.apply_to(&Record::new()), modified, create_key, data };
    let (state, admission) = match stored.state {
        StoredState::New(admission) => {
            (UnmatchedState::New(content, stored.suspect.map(|it| it.review)), admission)
        }
        StoredState::Held(admission, hold) => (UnmatchedState::Held(content, hold), admission),
        StoredState::KeptOut(admission) => (UnmatchedState::KeptOut(stored.keys), admission),
        StoredState::LostCreate => {
            let create = stored.intents.into_iter().next()?.read(&Record::new());
            return Some(Body::LostCreate(Box::new(LostCreate { context, create, forget_at: stored.due? })));
        }
        _ => return None,
    };
    let admission = match admission {
        StoredAdmission::Open => Admission::Open,
        StoredAdmission::Outlived => Admission::Outlived {
            revision: (stored.revision > 0).then_some(Revision(stored.revision)),
            is_intact: stored.is_intact,
        },
        StoredAdmission::SameAs(record) => Admission::SameAs(record),
        StoredAdmission::Distinct => Admission::Distinct,
        StoredAdmission::Ignored => Admission::Ignored,
    };
    Some(Body::from(UnmatchedRow {
        context,
        id: stored.row?,
        version: stored.version,
        state,
        admission,
        may_be_ours: stored.maker == Maker::Hub,
        needs_join: stored.behind,
        needs_reread: stored.echo,
        has_vanished: stored.stage.is_some(),
        respellings: stored.respellings,
        trouble: stored.trouble,
        due: stored.due,
    }))
}
