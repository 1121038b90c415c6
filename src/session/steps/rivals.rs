//! Keeping two users from adding one record to a shared system twice.
//!
//! The commit of a create's intent also puts the record's keys into the index that spans users. Each user looks
//! there only after their own commit, so of any two at least one finds the other, and gives way.

use std::time::Duration;

use foldhash::HashMap;

use super::pages;
use crate::connector::Write;
use crate::reconcile::join::copies;
use crate::reconcile::join::copies::CreateFingerprint;
use crate::reconcile::join::vetoes;
use crate::reconcile::keys;
use crate::reconcile::read::hints::ChangeHint;
use crate::reconcile::rules::sharing;
use crate::reconcile::shared::index;
use crate::reconcile::write::outcome;
use crate::reconcile::write::outcome::Attempt;
use crate::record::{Digest, Record, RowId, UserId};
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::commit::walk::Walk;
use crate::session::error::{Error, Stop};
use crate::session::state::Session;
use crate::store::Intent;
use crate::store::Mark;
use crate::store::RecordEntry;
use crate::store::{ContextId, Key, Link, Lookup, Sharer};

/// What the users who have added the same record have to show for it.
#[derive(Default)]
struct Rivals {
    /// Rows that this user has not met.
    rows: Vec<RowId>,
    /// A create may yet land, or have landed since this session read the system.
    is_under_way: bool,
}

/// Takes out of `attempts` the creates that could double a row of another user's, and reads such rows for the join.
pub fn give_way(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    drafts: &mut [Draft],
    attempts: &mut Vec<(usize, Attempt)>,
) -> Result<(), Stop> {
    let Some(space) = context.sharing.as_ref().map(|sharing| sharing.space) else { return Ok(()) };
    let creates = attempts.iter().filter(|(_, attempt)| matches!(attempt.write, Write::Create(_)));
    let records = Vec::from_iter(creates.filter_map(|(at, _)| Some((*at, drafts[*at].fields()?.clone()))));
    let keys =
        Vec::from_iter(records.iter().map(|(_, fields)| keys::shared(context.domain(), space, fields)));
    let (sharers, mut contexts, mut rows) =
        (session.store.sharers(&keys.concat())?, HashMap::default(), Vec::new());
    for ((at, fields), keys) in records.iter().zip(&keys) {
        let mut rivals = Rivals::default();
        for sharer in sharers.iter().filter(|sharer| keys.contains(&sharer.key)) {
            for link in links_of(session, context, space, sharer, fields, &mut contexts)? {
                rivals.is_under_way |=
                    link.create_in_doubt().and_then(Intent::in_doubt_until) > Some(session.started);
                rivals.rows.extend(link.row_id().cloned());
            }
        }
        let known = session.store.read(&Lookup::Rows { context: context.id, rows: &rivals.rows })?;
        // One that has been looked for and is still not known is hidden from this user.
        let sought = &session.progress(context.id).risks.rival_rows;
        rivals
            .rows
            .retain(|row| !sought.contains(row) && known.iter().all(|it| it.row_id(context.id) != Some(row)));
        if rivals.is_under_way || !rivals.rows.is_empty() {
            let wait = rivals.rows.is_empty().then(|| wait(session, &drafts[*at]));
            for (_, attempt) in attempts.extract_if(.., |(place, _)| place == at) {
                let link = drafts[*at].link_mut(context.id);
                link.into_iter()
                    .for_each(|link| outcome::give_way(session.env(context), link, &attempt, wait));
            }
            session.save(context, &mut drafts[*at]);
            rows.append(&mut rivals.rows);
        }
    }
    rows.sort_unstable();
    rows.dedup();
    // At once, so that the others do not wait for creates that will not be sent.
    session.store.commit()?;
    session.progress(context.id).risks.rival_rows.extend(rows.iter().cloned());
    let began = session.now();
    pages::follow(session, context, rows.into_iter().map(|row| (row, ChangeHint::Check)).collect(), began)?;
    Ok(session.store.commit()?)
}

/// Notes which of the rows with these marks are other users' doing, so that none passes for the copy of one of `ours`.
pub fn disown(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    marks: &[Mark],
    ours: &[CreateFingerprint],
) -> Result<(), Error> {
    let Some(sharing) = context.sharing.as_ref().filter(|_| !ours.is_empty()) else { return Ok(()) };
    for mark in marks {
        let mut walk = Walk::marked(context.id, *mark);
        while let Some(mut page) = session.store.next_page(&mut walk)? {
            session.checkpoint()?;
            disown_page(session, context, sharing.space, ours, &mut page)?;
        }
    }
    Ok(())
}

fn disown_page(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    space: Key,
    ours: &[CreateFingerprint],
    page: &mut [Draft],
) -> Result<(), Error> {
    let (env, mut contexts) = (session.env(context), HashMap::default());
    for draft in page {
        let Some(row) = draft.body.unmatched_mut().filter(|it| it.may_be_ours && !it.admission.is_outlived())
        else {
            continue;
        };
        let (maker, view, mut theirs) =
            (sharing::key_of_maker(space, &row.id), context.view(&row.fields()), Vec::new());
        let sharers = session.store.sharers(&Vec::from_iter(
            keys::shared(context.domain(), space, &view).into_iter().chain([maker]),
        ))?;
        for sharer in sharers.iter().filter(|sharer| sharer.key != maker) {
            let links = links_of(session, context, space, sharer, &view, &mut contexts)?;
            let creates = links.iter().filter(|link| link.is_creating()).filter_map(Link::create_in_doubt);
            theirs.extend(creates.map(|create| CreateFingerprint::of_create(env, create)));
        }
        if sharers.iter().any(|sharer| sharer.key == maker) || copies::is_theirs(env, row, ours, &theirs) {
            row.may_be_ours = false;
            session.save(context, draft);
        }
    }
    session.store.commit()
}

/// The links by which another user has added this very record. `contexts` remembers each user's in this system.
fn links_of(
    session: &Session<'_>,
    context: SyncContext<'_>,
    space: Key,
    Sharer { user, entry, .. }: &Sharer,
    fields: &Record,
    contexts: &mut HashMap<UserId, Vec<ContextId>>,
) -> Result<Vec<Link>, Error> {
    let store = &session.setup.store;
    if !contexts.contains_key(user) {
        let states = store.ledger(user)?.unwrap_or_default().contexts.into_iter();
        contexts
            .insert(user.clone(), states.filter(|it| it.shared_as == Some(space)).map(|it| it.id).collect());
    }
    let is_same = |theirs: &RecordEntry| {
        vetoes::rule_that_joins(context.collection, [fields, &theirs.record.fields]).is_some()
    };
    let theirs =
        store.load(user, &Lookup::Ids(&[*entry]))?.pop().filter(|it| it.body.record().is_some_and(is_same));
    let links = contexts.get(user).into_iter().flatten().filter_map(|id| theirs.as_ref()?.link(*id));
    Ok(links.filter(|link| index::is_added(link)).cloned().collect())
}

/// Both may have given way, so each waits for another part of `retry_after`.
fn wait(session: &Session<'_>, draft: &Draft) -> Duration {
    let chance =
        Digest::new("rival").bytes(&session.store.lease.session.to_bytes()).bytes(&draft.id.to_bytes());
    session.setup.settings.retry_after / 256 * (1 + (chance.finish() % 256) as u32)
}
