//! Rows that belong to no record: whether one goes to the join or is kept out, and what is remembered of it.

use super::reading::ReadReason;
use crate::config::Operations;
use crate::connector::Row;
use crate::reconcile::effects::{Effects, Note};
use crate::reconcile::keys;
use crate::reconcile::rules::context::{ContextRules, Env};
use crate::reconcile::rules::filter;
use crate::reconcile::rules::filter::FilterResult;
use crate::record::{Record, RowId, Timestamp};
use crate::store::{
    Admission, ContextId, JoinHold, Link, Maker, RowContent, Scan, Trouble, UnmatchedRow, UnmatchedState,
};

/// What stands for a row that the hub has not met. While creates are in doubt it may be their copy, and so is
/// not kept out unseen.
pub fn unknown(context: ContextId, id: RowId, expects_copies: bool) -> UnmatchedRow {
    let new =
        UnmatchedRow::new(context, id, UnmatchedState::New(RowContent::default(), None), Admission::Open);
    UnmatchedRow { may_be_ours: true, needs_join: expects_copies, ..new }
}

/// What to keep of a row with no record that has just been read. `scan` says how thoroughly its context is being read.
pub fn found(
    env: Env<'_>,
    earlier: &UnmatchedRow,
    row: Row,
    scan: Scan,
    effects: &mut Effects,
) -> UnmatchedRow {
    let context = env.context;
    let admission = if is_wanted_again(env, earlier, &row) { Admission::Open } else { earlier.admission };
    let Row { id, fields, version, modified, create_key, data } = row;
    let content = RowContent { fields: fields.clone(), modified, create_key, data };
    let identities = |row: &Record| keys::identities(env.collection, &context.view(row));
    let state = match &earlier.state {
        UnmatchedState::Held(old, JoinHold::SameIdentity)
            if identities(&old.fields) != identities(&fields) =>
        {
            UnmatchedState::New(content, None)
        }
        UnmatchedState::Held(_, JoinHold::Erased) => earlier.state.clone(),
        UnmatchedState::Held(_, hold) => UnmatchedState::Held(content, *hold),
        _ => UnmatchedState::New(content, None),
    };
    let new = UnmatchedRow {
        version,
        may_be_ours: earlier.may_be_ours,
        needs_join: earlier.needs_join,
        respellings: earlier.respellings.clone(),
        ..UnmatchedRow::new(context.id, id, state, admission)
    };
    let (is_ignored, can_only_join) = (admission == Admission::Ignored, !can_make_record(context, admission));
    if earlier.hold().is_some()
        || !is_ignored && (new.needs_join || context.filters.is_empty() && !can_only_join)
    {
        return new;
    }
    let view = context.view(&fields);
    let (is_filtered, kept_out) = (!filter::admits(context, &view, env.now), keep_out(env, &new, &view));
    if is_filtered && *earlier != kept_out {
        effects.notes.push(Note::Filtered);
    }
    // Time or a new configuration may have let in a row that a filter kept from the join.
    let has_been_offered = earlier.due.is_none() && scan != Scan::All;
    // No record has come for it under these keys.
    let is_as_before =
        can_only_join && has_been_offered && earlier.keys().is_some() && earlier.keys() == kept_out.keys();
    if is_filtered || is_as_before || is_ignored { kept_out } else { new }
}

pub fn can_make_record(context: &ContextRules, admission: Admission) -> bool {
    !admission.is_outlived() && context.gives.contains(Operations::CREATE)
}

/// Whether a user has edited a row that outlived its record. That beats the delete, however late it comes.
fn is_wanted_again(env: Env<'_>, earlier: &UnmatchedRow, row: &Row) -> bool {
    let context = env.context;
    // Under another configuration the same row has other keys.
    let is_comparable = matches!(earlier.admission, Admission::Outlived { revision, .. } if revision == context.revision())
        && context.gives.contains(Operations::CREATE | Operations::UPDATE);
    earlier.keys().filter(|_| is_comparable).is_some_and(|known| {
        // The last rule is equal content.
        let content = keys::probe(env.collection, context, &context.view(&row.fields)).rules.pop();
        let own = keys::kept_out(context.id, content.into_iter().flatten().take(1));
        own.iter().any(|key| !known.contains(key))
    })
}

/// The row is not there. One that must never become a record is forgotten only when it is due, which it never is
/// while its whole context is away.
pub fn absent(earlier: &UnmatchedRow, reason: ReadReason) -> Option<UnmatchedRow> {
    if earlier.is_made_and_withdrawn() && reason == ReadReason::Reported {
        return Some(earlier.clone());
    }
    let is_barred = earlier.hold() == Some(JoinHold::LateCopy)
        || earlier.is_kept_out()
            && matches!(earlier.admission, Admission::Outlived { .. } | Admission::Ignored);
    let (version, trouble, due) = (None, None, Some(Timestamp::EPOCH));
    (is_barred && reason == ReadReason::Reported).then(|| UnmatchedRow {
        has_vanished: true,
        version,
        trouble,
        due,
        ..earlier.clone()
    })
}

pub fn unreadable(earlier: &UnmatchedRow, message: &str) -> UnmatchedRow {
    let state = earlier.emptied_state();
    let admission = match earlier.admission {
        Admission::Outlived { .. } => Admission::Outlived { revision: None, is_intact: false },
        other => other,
    };
    UnmatchedRow {
        may_be_ours: earlier.may_be_ours,
        needs_join: earlier.needs_join,
        trouble: Some(Trouble::unreadable(message)),
        due: Some(Timestamp::EPOCH),
        ..UnmatchedRow::new(earlier.context, earlier.id.clone(), state, admission)
    }
}

/// Forgets all of a row but what it takes to know it again. `view` is its content in the hub's names.
pub fn keep_out(env: Env<'_>, row: &UnmatchedRow, view: &Record) -> UnmatchedRow {
    let admission = match row.admission {
        Admission::Outlived { revision, is_intact } => {
            Admission::Outlived { revision: revision.and(env.context.revision()), is_intact }
        }
        other => other,
    };
    let due = match filter::check(env.context, view, env.now) {
        FilterResult::Fails(next) if admission == Admission::Open => next,
        _ => None,
    };
    let kept_out = kept_out(env, row.id.clone(), admission, view);
    UnmatchedRow {
        version: row.version.clone(),
        respellings: row.respellings.clone(),
        may_be_ours: row.may_be_ours && admission.is_outlived() && env.context.is_shared(),
        due,
        ..kept_out
    }
}

/// The same for a row that leaves its record. `None` if the link has no row.
pub fn leave_behind(env: Env<'_>, link: &Link, admission: Admission, view: &Record) -> Option<UnmatchedRow> {
    let row = link.row()?;
    let kept_out = kept_out(env, row.id.clone(), admission, view);
    Some(UnmatchedRow {
        version: row.version.clone(),
        respellings: link.bases.respellings.clone(),
        // Or a teammate could take it for the copy of a create of theirs.
        may_be_ours: env.context.is_shared() && link.maker == Maker::Hub,
        ..kept_out
    })
}

fn kept_out(env: Env<'_>, id: RowId, admission: Admission, view: &Record) -> UnmatchedRow {
    let probe = (admission != Admission::Ignored).then(|| keys::probe(env.collection, env.context, view));
    let keys = probe.map(|probe| keys::kept_out(env.context.id, probe.rules.into_iter().flatten()));
    UnmatchedRow::new(env.context.id, id, UnmatchedState::KeptOut(keys), admission)
}

/// A record has appeared that this kept-out row may belong to: read it again, whatever the filters say.
pub fn recall(row: &mut UnmatchedRow) {
    row.needs_join = true;
    row.due = Some(Timestamp::EPOCH);
}
