//! Working out what is owed to some contexts, a page of due entries at a time, and having it written.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{holds, planning, recall, referred, slices};
use crate::reconcile::write::plan::Plan;
use crate::reconcile::write::{creates, outcome, risks};
use crate::record::RecordId;
use crate::report::Phase;
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::commit::walk::Walk;
use crate::session::error::{Error, Stop};
use crate::session::lane::Lane;
use crate::session::state::Session;
use crate::session::write::{self, Plans};
use crate::store::{Body, Link, Lookup, Mark, Trouble, TroubleKind, UnmatchedRow};

/// How many times one row is written in one go, counting repeats.
const MOST_WRITES: usize = 4;

/// The contexts of a group are written at the same time.
pub fn push(session: &mut Session<'_>, group: &[SyncContext<'_>]) -> Result<(), Error> {
    let mut walks = Vec::new();
    for &context in group {
        if may_write(session, context)? {
            walks.push((
                Lane::new(context),
                Walk::due(context.id, session.now()).in_pages_of(batch_size(context)),
            ));
        }
    }
    loop {
        walks.retain(|(Lane { context, .. }, walk)| {
            !walk.is_done() && session.may_call(context.client) && !session.progress(context.id).is_throttled
        });
        if walks.is_empty() {
            return Ok(());
        }
        let Some(mut drafts) = next_page(session, &mut walks)? else { continue };
        let (counts, saved) =
            (Vec::from_iter(walks.iter().map(|(lane, _)| lane.own.len())), session.store.saved);
        // A slice that had only read kept-out rows again would leave the next one to recall them anew.
        let has_records = drafts.iter().any(|draft| draft.record().is_some());
        let (alone, mut together): (Vec<_>, Vec<_>) =
            walks.iter_mut().map(|(lane, _)| lane).partition(|lane| goes_alone(lane, &drafts));
        push_page(session, &mut drafts, &mut together)?;
        alone.into_iter().try_for_each(|lane| push_page(session, &mut drafts, &mut [lane]))?;
        for ((lane, _), count) in walks.iter().zip(counts) {
            session.show_progress(lane.context, Phase::Push, count);
        }
        let has_more =
            walks.iter().any(|(lane, walk)| !walk.is_done() && session.may_call(lane.context.client));
        if has_more && has_records && session.store.saved != saved && session.yields() {
            return Ok(());
        }
    }
}

/// A write that only a read guards must follow that read at once, and not wait for another system. And if one system answers a
/// delete with an edit, the next should keep its row.
fn goes_alone(Lane { context, own, .. }: &Lane<'_>, drafts: &[Draft]) -> bool {
    let mut with_rows =
        own.iter().map(|at| &drafts[*at]).filter(|it| it.link(context.id).is_some_and(Link::is_present));
    with_rows.any(|draft| !context.capabilities.versions.are_checked() || draft.fields().is_none())
}

fn may_write(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<bool, Error> {
    let is_frozen = session.try_step(context.client, |session| Ok(holds::is_frozen(session, context)?))?;
    Ok(is_frozen == Some(false))
}

/// Every lane's next due entries. `None` if one had to look for new rows first, which may have changed them all.
fn next_page(
    session: &mut Session<'_>,
    walks: &mut [(Lane<'_>, Walk<'_>)],
) -> Result<Option<Vec<Draft>>, Error> {
    let (mut drafts, mut next) = (IndexMap::<RecordId, Draft, RandomState>::default(), Vec::new());
    for (lane, walk) in walks.iter_mut() {
        let (context, page) = (lane.context, session.next_page(next.push_mut(walk.clone()))?);
        if session.try_step(context.client, |session| slices::join_new_rows(session, context, &page))?
            != Some(false)
        {
            // That has also shown deletes, which the guard must see before any write.
            if session.may_call(context.client) && holds::has_just_emptied(session, context)? {
                walk.end();
            }
            return Ok(None);
        }
        lane.own = page.into_iter().map(|draft| drafts.insert_full(draft.id, draft).0).collect();
    }
    walks.iter_mut().zip(next).for_each(|((_, walk), next)| *walk = next);
    Ok(Some(drafts.into_values().collect()))
}

/// Repeats the keyed creates whose copies have not been recognised, to learn their rows before the join.
pub fn repeat_creates(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<(), Error> {
    if !session.progress(context.id).expects_copies
        || !may_write(session, context)?
        || holds::has_just_emptied(session, context)?
    {
        return Ok(());
    }
    let (env, drafts) = (session.env(context), session.store.load_all(context.id, Mark::InDoubt)?);
    let can_repeat =
        |draft: &&Draft| draft.body.record().is_some_and(|entry| creates::can_repeat(env, entry));
    for ids in
        Vec::from_iter(drafts.iter().filter(can_repeat).map(|draft| draft.id)).chunks(batch_size(context))
    {
        if session.may_call(context.client) && !session.progress(context.id).is_throttled {
            let mut page = session.store.load(&Lookup::Ids(ids))?;
            let mut lane = Lane { own: (0..page.len()).collect(), awaits_join: true, ..Lane::new(context) };
            push_page(session, &mut page, &mut [&mut lane])?;
        }
    }
    Ok(())
}

fn batch_size(context: SyncContext<'_>) -> usize {
    context.capabilities.batch_size.clamp(1, context.collection.settings.page_size)
}

fn push_page(
    session: &mut Session<'_>,
    drafts: &mut Vec<Draft>,
    lanes: &mut [&mut Lane<'_>],
) -> Result<(), Error> {
    if lanes.iter().all(|lane| lane.own.is_empty()) {
        return Ok(());
    }
    lanes.iter_mut().for_each(|lane| open(session, drafts, lane));
    let result = (0..=MOST_WRITES).try_for_each(|writes| push_once(session, drafts, lanes, writes));
    // Whatever stopped the session, the outcomes that are known must be kept.
    if !matches!(result, Err(Error::Store(_))) {
        lanes.iter().for_each(|lane| lane.save(session, drafts));
        session.store.commit()?;
    }
    result
}

fn open(session: &mut Session<'_>, drafts: &mut [Draft], lane: &mut Lane<'_>) {
    let (context, progress) = (lane.context.id, session.progress(lane.context.id));
    lane.open.clear();
    lane.stale.clear();
    for &at in &lane.own {
        let draft = &mut drafts[at];
        if let Body::LostCreate(_) = draft.body {
            draft.discard();
        } else if !(draft.trouble(context).is_some_and(Trouble::is_unreadable)
            && progress.tried.contains(&draft.id))
        {
            let refers = draft.record().is_some_and(|record| !record.references.is_empty());
            if refers && draft.link(context).is_some_and(|link| link.owes_write && link.is_present()) {
                progress.owed_referrers.insert(draft.id);
            }
            lane.stale.extend(risks::must_read(draft, context).then_some(at));
            lane.open.insert(at);
        }
    }
}

fn push_once(
    session: &mut Session<'_>,
    drafts: &mut Vec<Draft>,
    lanes: &mut [&mut Lane<'_>],
    writes: usize,
) -> Result<(), Error> {
    let mut lanes =
        Vec::from_iter(lanes.iter_mut().filter(|lane| !lane.open.is_empty()).map(|lane| &mut **lane));
    if lanes.is_empty() {
        return Ok(());
    }
    let (mut all, mut alone) = (planning::plan_afresh(session, drafts, &mut lanes)?, Vec::new());
    for (place, (lane, plans)) in lanes.iter_mut().zip(&mut all).enumerate() {
        let context = lane.context.id;
        lane.open.clear();
        lane.attempt(session, drafts, |session, drafts, lane| {
            hold_back(session, drafts, lane, plans, writes)
        })?;
        // A record that may have spoilt a whole call goes alone, and last.
        let may_spoil =
            |at: usize| drafts[at].trouble(context).is_some_and(|it| it.kind == TroubleKind::InFailedCall);
        let suspects = plans.extract_if(.., |(at, plan)| plan.is_write() && may_spoil(*at));
        alone.extend(suspects.map(|(at, plan)| (place, at, plan)));
    }
    write::write(session, drafts, lanes.iter_mut().map(|lane| &mut **lane).zip(all).collect())?;
    for (place, at, plan) in alone {
        let lane = &mut *lanes[place];
        if session.may_call(lane.context.client)
            && let Some(plan) = planning::renew(session, drafts, lane.context, at, &plan)?
        {
            write::write(session, drafts, vec![(lane, vec![(at, plan)])])?;
        }
    }
    Ok(())
}

/// Takes out of `plans` the writes that must wait.
fn hold_back(
    session: &mut Session<'_>,
    drafts: &mut [Draft],
    lane: &mut Lane<'_>,
    plans: &mut Plans,
    writes: usize,
) -> Result<(), Stop> {
    let context = lane.context;
    lane.awaits_join |=
        lane.own.iter().any(|at| drafts[*at].body.unmatched().is_some_and(UnmatchedRow::is_new));
    referred::put_off_deletes(session, context, drafts, plans)?;
    let recalled = recall_rows(session, drafts, lane, plans)?;
    let (env, risks) = (session.env(context), &session.progress(context.id).risks);
    plans.retain(|(at, plan)| {
        !matches!(plan, Plan::Create { .. })
            || !risks.withholds(drafts[*at].id, lane.awaits_join || recalled.contains(at))
    });
    for (at, _) in plans.extract_if(.., |(_, plan)| writes == MOST_WRITES && plan.is_write()) {
        if let Some(link) = drafts[at].link_mut(context.id) {
            let why = "it kept changing there, or the system gave no answer";
            outcome::fail(env, link, TroubleKind::Delayed, why, None);
        }
    }
    Ok(())
}

/// Marks for reading the kept-out rows that records without a row here may be. Returns those records.
fn recall_rows(
    session: &mut Session<'_>,
    drafts: &mut [Draft],
    lane: &mut Lane<'_>,
    plans: &[(usize, Plan)],
) -> Result<HashSet<usize>, Error> {
    let context = lane.context;
    let seeks = |(at, plan): &&(usize, Plan)| {
        drafts[*at].link(context.id).is_some_and(|link| risks::seeks_row(link, plan))
    };
    let seekers = Vec::from_iter(plans.iter().filter(seeks).map(|(at, _)| *at));
    if !seekers.is_empty() && lane.has_kept_out_rows.is_none() {
        lane.has_kept_out_rows = Some(session.store.has(context.id, Mark::KeptOut)?);
    }
    if seekers.is_empty() || lane.has_kept_out_rows != Some(true) {
        return Ok(HashSet::default());
    }
    recall::kept_out_rows(session, context, drafts, &seekers)
}
