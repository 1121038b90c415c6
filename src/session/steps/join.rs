//! Finding the records of a context's new rows, strongest rule first across all of them.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::{holds, pages, rivals};
use crate::reconcile::forgetting::recovery;
use crate::reconcile::join::copies::{CreateFingerprint, Likeness};
use crate::reconcile::join::matching::{Awaited, JoinVerdict, MOST_CANDIDATES, Pool, Rank};
use crate::reconcile::join::{attach, copies, matching, promote};
use crate::reconcile::keys;
use crate::reconcile::keys::Probe;
use crate::reconcile::read::observe;
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::references::Referents;
use crate::reconcile::rules::context::Env;
use crate::reconcile::write::creates;
use crate::record::RecordId;
use crate::report::{Candidate, HeldJoin, Phase, Samples};
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{Admission, Body, ContextId, Entry, Intent, JoinHold, Key, Lookup, Mark, UnmatchedRow};

/// What one join carries from page to page.
struct Joining {
    awaited: Awaited,
    /// For each of the awaited creates, its entry.
    in_doubt: Vec<Draft>,
    given_up: Vec<Draft>,
    /// The rows whose best match is by a weaker rule than the one being applied.
    deferred: BTreeMap<Rank, Vec<Deferred>>,
    /// The rows that match one record, and are different people.
    rivals: HashSet<RecordId>,
}

struct Deferred {
    row: RecordId,
    /// The record that it matches, unless there are several.
    record: Option<RecordId>,
}

pub fn join(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<(), Error> {
    session.report(context.id).held_joins = Samples::default();
    session.progress(context.id).risks.held_candidates.clear();
    let marks = marks_to_join(session, context.id)?;
    if !marks.is_empty() {
        let (lost, given_up) = creates(session, context, Mark::Abandoned)?;
        let (unsure, in_doubt) = creates(session, context, Mark::InDoubt)?;
        rivals::disown(session, context, &marks, &unsure)?;
        let awaited = Awaited { in_doubt: unsure, given_up: lost };
        let mut joining =
            Joining { awaited, in_doubt, given_up, deferred: BTreeMap::new(), rivals: HashSet::default() };
        for mark in marks {
            let mut walk = Walk::marked(context.id, mark);
            while let Some(page) = session.store.next_page(&mut walk)? {
                join_page(session, context, page, Rank::default(), &mut joining)?;
            }
        }
        while let Some((rank, rows)) = joining.deferred.pop_first() {
            joining.rivals = rivals(session, context, rank, &rows)?;
            for ids in
                Vec::from_iter(rows.iter().map(|it| it.row)).chunks(session.store.page_size_in(context.id))
            {
                join_page(session, context, session.store.load(&Lookup::Ids(ids))?, rank, &mut joining)?;
            }
        }
    }
    session.store.state(context.id).has_stale_twins = false;
    give_up_creates(session, context)
}

fn rivals(
    session: &Session<'_>,
    context: SyncContext<'_>,
    rank: Rank,
    rows: &[Deferred],
) -> Result<HashSet<RecordId>, Error> {
    let (mut by_record, mut rivals) = (BTreeMap::<RecordId, Vec<RecordId>>::new(), HashSet::default());
    let Some(rule) = rank.rule_with_vetoes(context.domain()) else { return Ok(rivals) };
    for (record, row) in rows.iter().filter_map(|it| Some((it.record?, it.row))) {
        by_record.entry(record).or_default().push(row);
    }
    for ids in by_record.into_values().filter(|ids| ids.len() > 1) {
        let entries = session.store.read(&Lookup::Ids(&ids[..ids.len().min(MOST_CANDIDATES)]))?;
        let views = entries.iter().filter_map(|it| Some(context.view(&it.body.unmatched()?.fields())));
        if matching::are_rivals(session.env(context), rule, &Vec::from_iter(views)) {
            rivals.extend(ids);
        }
    }
    Ok(rivals)
}

/// A held row may be one of the records that were made after its turn.
pub fn retry_held(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    has_changed: bool,
) -> Result<(), Error> {
    let has_late_copies = std::mem::take(&mut session.progress(context.id).has_new_late_copies);
    session.store.state(context.id).has_stale_twins |= has_late_copies;
    let is_worth_it = has_late_copies || has_changed && session.report(context.id).held_joins.count > 0;
    if is_worth_it { join(session, context) } else { Ok(()) }
}

/// Which kinds of unmatched row the context has. Held ones come first, or a row that a pass holds would be met twice.
fn marks_to_join(session: &mut Session<'_>, context: ContextId) -> Result<Vec<Mark>, Error> {
    let held = if session.store.state(context).has_stale_twins { Mark::Held } else { Mark::Contested };
    let mut marks = Vec::new();
    for mark in [held, Mark::Unjoined] {
        marks.extend(session.store.has(context, mark)?.then_some(mark));
    }
    Ok(marks)
}

fn create_of(entry: &Entry, context: ContextId) -> Option<&Intent> {
    match &entry.body {
        Body::LostCreate(lost) => Some(&lost.create),
        _ => entry.link(context)?.create_in_doubt(),
    }
}

/// What the creates with this mark sent, and their entries.
fn creates(
    session: &Session<'_>,
    context: SyncContext<'_>,
    mark: Mark,
) -> Result<(Vec<CreateFingerprint>, Vec<Draft>), Error> {
    let (env, drafts) = (session.env(context), session.store.load_all(context.id, mark)?.into_iter());
    Ok(drafts
        .filter_map(|it| Some((CreateFingerprint::of_create(env, create_of(&it, context.id)?), it)))
        .unzip())
}

fn referents(session: &Session<'_>, context: SyncContext<'_>, page: &[Draft]) -> Result<Referents, Error> {
    session.store.referents_of(
        context,
        page.iter().filter_map(|draft| Some(&draft.body.unmatched()?.content()?.fields)),
    )
}

/// Ties new rows to the creates in doubt that made them, the surest matches first.
pub fn find_copies(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<(), Error> {
    if !session.progress(context.id).expects_copies {
        return Ok(());
    }
    let (env, marks) = (session.env(context), marks_to_join(session, context.id)?);
    let (mut sent, mut records) = creates(session, context, Mark::InDoubt)?;
    let given_up = if marks.is_empty() { Vec::new() } else { creates(session, context, Mark::Abandoned)?.0 };
    rivals::disown(session, context, &marks, &sent)?;
    for (least, mark) in
        Likeness::BINDING.into_iter().flat_map(|least| marks.iter().map(move |mark| (least, *mark)))
    {
        let mut walk = Walk::marked(context.id, mark);
        while !sent.is_empty()
            && let Some(page) = session.store.next_page(&mut walk)?
        {
            session.checkpoint()?;
            let (referents, mut copies) = (referents(session, context, &page)?, Vec::new());
            for mut draft in page {
                let Some(row) = draft.body.unmatched() else { continue };
                let Some(at) = copies::maker_of(env, row, least, &sent, &given_up) else { continue };
                let (_, mut record) = (sent.remove(at), records.remove(at));
                let Some((entry, effects)) = record.record_mut() else { continue };
                let Some((hub, link)) = entry.linked(context.id) else { continue };
                creates::bind(env, link, &row.id, least.proof(env, hub, row), effects);
                copies.push((record, row.last_seen()));
                draft.discard();
                session.save(context, &mut draft);
            }
            let rows = copies.iter().filter_map(|(record, row)| Some((record.link(context.id)?, row)));
            let env = Env { track_record: &pages::learn_from(session, context, rows), ..env };
            for (mut record, row) in copies {
                if let Some((entry, effects)) = record.record_mut() {
                    recovery::recover_for(env, entry, &row, effects, |entry, effects| {
                        observe::found(env, entry, &row, ReadReason::Reported, &referents, effects)
                    });
                }
                session.save(context, &mut record);
            }
            session.store.commit()?;
        }
    }
    Ok(())
}

/// The records that these rows could join, or that already have a row with their identity.
fn load_pool(
    session: &Session<'_>,
    context: SyncContext<'_>,
    page: &[Draft],
    probes: &[Probe],
) -> Result<Vec<Draft>, Error> {
    let mut uses: HashMap<Key, usize> = HashMap::default();
    let mut keys = Vec::from_iter(probes.iter().flat_map(|probe| probe.rules.iter().flatten()).copied());
    keys.retain(|key| *uses.entry(*key).and_modify(|count| *count += 1).or_insert(1) == 1);
    // Identical rows pair off with identical records, so each needs one of its own.
    let limit_each = uses.into_values().max().unwrap_or(0) + MOST_CANDIDATES;
    let identities = Vec::from_iter(probes.iter().flat_map(|probe| &probe.identities).copied());
    let chosen = page.iter().filter_map(|draft| match draft.body.unmatched()?.admission {
        Admission::SameAs(record) => Some(record),
        _ => None,
    });
    let mut pool =
        session.store.load(&Lookup::Keys { keys: &keys, lacking: Some(context.id), limit_each })?;
    let loaded: HashSet<RecordId> = pool.iter().map(|draft| draft.id).collect();
    let twins = session.store.load(&Lookup::Keys {
        keys: &identities,
        lacking: None,
        limit_each: MOST_CANDIDATES,
    })?;
    pool.extend(twins.into_iter().filter(|draft| !loaded.contains(&draft.id)));
    pool.extend(session.store.load(&Lookup::Ids(&Vec::from_iter(chosen)))?);
    pool.retain(|draft| draft.record().is_some() && draft.collection == context.collection.id);
    pool.sort_by_key(|draft| draft.id);
    pool.dedup_by_key(|draft| draft.id);
    Ok(pool)
}

fn join_page(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    mut page: Vec<Draft>,
    rank: Rank,
    joining: &mut Joining,
) -> Result<(), Error> {
    session.checkpoint()?;
    page.retain(|draft| !session.awaits_move.contains(&draft.id));
    let (env, mut done) = (session.env(context), 0);
    let view =
        |draft: &Draft| context.view(&draft.body.unmatched().map(UnmatchedRow::fields).unwrap_or_default());
    let views = Vec::from_iter(page.iter().map(view));
    let probes = Vec::from_iter(views.iter().map(|view| keys::probe(context.collection, &context, view)));
    let referents = referents(session, context, &page)?;
    let (mut records, mut pool) = (load_pool(session, context, &page, &probes)?, Pool::default());
    records.iter().for_each(|draft| pool.add(env, draft));
    for ((mut draft, view), probe) in page.into_iter().zip(views).zip(&probes) {
        let Some(row) = draft.entry.body.unmatched() else { continue };
        let verdict = match pool.verdict(env, row, probe, &joining.awaited, rank) {
            JoinVerdict::Join(_) if joining.rivals.contains(&draft.id) => JoinVerdict::New { is_twin: false },
            verdict => verdict,
        };
        match verdict {
            JoinVerdict::Later(rank, at) => {
                let record = at.map(|at| records[at].id);
                joining.deferred.entry(rank).or_default().push(Deferred { row: draft.id, record });
                continue;
            }
            JoinVerdict::Hold(reason, places) => {
                let among = if reason == JoinHold::MaybeOurs { &joining.in_doubt } else { &records };
                let candidate =
                    |at: usize| Candidate { record: among[at].id, description: context.describe(&among[at]) };
                hold(session, context, &mut draft, reason, places.into_iter().map(candidate).collect());
            }
            verdict @ (JoinVerdict::Join(at) | JoinVerdict::Adopt { record: at, create: _ }) => {
                let Some((entry, effects)) = records[at].record_mut() else { continue };
                if let JoinVerdict::Adopt { record: _, create: lost } = verdict
                    && let Some(create) = create_of(&joining.given_up[lost], context.id)
                {
                    creates::resume(env, entry, create, effects);
                }
                attach::attach(env, entry, row, &referents, effects);
                pool.take(at, &probe.identities);
                draft.discard();
                session.save(context, &mut records[at]);
            }
            JoinVerdict::New { is_twin } => {
                draft.entry.body = promote::promote(env, row, view, &referents, is_twin, &mut draft.effects);
            }
        }
        session.save(context, &mut draft);
        if draft.record().is_some() {
            pool.claim(&probe.identities);
        }
        done += 1;
    }
    session.store.commit()?;
    session.show_progress(context, Phase::Join, done);
    Ok(())
}

fn hold(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    draft: &mut Draft,
    reason: JoinHold,
    candidates: Vec<Candidate>,
) {
    let (most, progress) = (session.setup.settings.report_samples, session.progress(context.id));
    let Some(row) = draft.body.unmatched_mut() else { return };
    progress.has_new_late_copies |= row.is_new() && reason == JoinHold::LateCopy;
    matching::hold(row, reason);
    progress.risks.held_candidates.extend(candidates.iter().map(|candidate| candidate.record));
    if let Some(held) = holds::held_join(context, draft).filter(|_| !candidates.is_empty()) {
        progress.report.held_joins.add(most, || HeldJoin { candidates, ..held });
    }
}

fn give_up_creates(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<(), Error> {
    let (env, progress) = (session.env(context), session.progress(context.id));
    let Some(scanned_from) = progress.scanned_from.filter(|_| progress.expects_copies) else { return Ok(()) };
    let mut drafts = session.store.load_all(context.id, Mark::InDoubt)?;
    let is_overdue =
        |draft: &Draft| draft.link(context.id).is_some_and(|link| creates::is_overdue(link, scanned_from));
    let (mut walk, mut may_be_hidden) = (Walk::marked(context.id, Mark::Failing), false);
    while !may_be_hidden
        && drafts.iter().any(is_overdue)
        && let Some(page) = session.store.next_page(&mut walk)?
    {
        may_be_hidden = page.iter().filter_map(|draft| draft.body.unmatched()).any(creates::may_hide_copy);
    }
    let held = &session.progress(context.id).risks.held_candidates;
    // A shared row may have been hidden from its maker, and then only a repeat does not double it.
    let awaits_repeat = |draft: &Draft| {
        context.is_shared() && draft.body.record().is_some_and(|entry| !creates::needs_scan(env, entry))
    };
    for draft in drafts.iter_mut().filter(|draft| !held.contains(&draft.id) && !awaits_repeat(draft)) {
        if let Some(link) = draft.entry.link_mut(context.id) {
            creates::give_up_if_overdue(env, link, scanned_from, may_be_hidden, &mut draft.effects);
        }
    }
    session.commit_all(context, &mut drafts)
}
