//! Planning a page's writes, from rows that are as fresh as each write needs.

use std::mem::discriminant;

use super::pages;
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::references::Referents;
use crate::reconcile::write::plan::{self, Plan};
use crate::reconcile::{references, uids};
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::error::Error;
use crate::session::fetch::ahead;
use crate::session::fetch::question::Question;
use crate::session::lane::Lane;
use crate::session::state::Session;
use crate::session::write::Plans;
use crate::store::Lookup;

/// Plans each lane's open entries, reading first those that are stale and those whose writes nothing else guards.
pub fn plan_afresh(
    session: &mut Session<'_>,
    drafts: &mut [Draft],
    lanes: &mut [&mut Lane<'_>],
) -> Result<Vec<Plans>, Error> {
    lanes.iter_mut().for_each(|lane| lane.fresh.clear());
    // What one lane reads can give another a write to guard. No row is read twice, so this ends.
    loop {
        read_stale(session, drafts, lanes)?;
        let mut all = Vec::new();
        for lane in lanes.iter_mut() {
            let context = lane.context;
            let plans = all.push_mut(plan_each(session, drafts, context, lane.open.iter().copied())?);
            let risks = &session.progress(context.id).risks;
            let at_risk = plans.iter().filter(|(at, plan)| {
                !lane.fresh.contains(at)
                    && drafts[*at]
                        .link(context.id)
                        .is_some_and(|link| risks.needs_fresh_row(&context, link, plan))
            });
            lane.stale = at_risk.map(|(at, _)| *at).collect();
        }
        if lanes.iter().all(|lane| lane.stale.is_empty()) {
            return Ok(all);
        }
    }
}

/// A plan made again, since another lane's write may have changed its record. `None` if it is now of another kind.
pub fn renew(
    session: &Session<'_>,
    drafts: &[Draft],
    context: SyncContext<'_>,
    at: usize,
    plan: &Plan,
) -> Result<Option<Plan>, Error> {
    let anew = plan_each(session, drafts, context, [at].into_iter())?.pop().map(|(_, anew)| anew);
    Ok(anew.filter(|anew| discriminant(anew) == discriminant(plan)))
}

fn read_stale(
    session: &mut Session<'_>,
    drafts: &mut [Draft],
    lanes: &mut [&mut Lane<'_>],
) -> Result<(), Error> {
    let questions = lanes.iter().filter_map(|lane| {
        let ids = lane.stale.iter().filter_map(|at| drafts[*at].row_id(lane.context.id).cloned());
        Some((lane.context.client, Question::Read(Some(Vec::from_iter(ids)).filter(|ids| !ids.is_empty())?)))
    });
    ahead::ask(session, questions.collect())?;
    for lane in lanes {
        lane.attempt(session, drafts, |session, drafts, lane| {
            let mut stale = std::mem::take(&mut lane.stale);
            let wanted = drafts.iter_mut().enumerate().filter(|(at, _)| stale.contains(at));
            pages::read_into(session, lane.context, wanted.map(|(_, draft)| draft), ReadReason::Asked)?;
            // Saving works out what follows from the read, which the plan depends on.
            stale.iter().for_each(|at| session.save(lane.context, &mut drafts[*at]));
            lane.fresh.append(&mut stale);
            Ok(())
        })?;
        session.account_calls(lane.context.client).ahead.clear();
    }
    Ok(())
}

fn plan_each(
    session: &Session<'_>,
    drafts: &[Draft],
    context: SyncContext<'_>,
    places: impl Iterator<Item = usize> + Clone,
) -> Result<Plans, Error> {
    let env = session.env(context);
    let open = places.filter_map(|at| Some((at, drafts[at].body.record()?)));
    let records = open.clone().filter_map(|(_, entry)| entry.fields());
    let referrers = open.clone().map(|(_, entry)| &entry.record).filter(|it| !it.references.is_empty());
    let named = referrers.flat_map(|record| uids::in_record(env.domain(), &record.fields));
    let mut referents = Referents::with(session.store.aliases(context, named)?);
    let values = records
        .flat_map(|fields| context.rules.reference_fields.keys().filter_map(|field| fields.get(field)));
    let referred = Vec::from_iter(values.flat_map(references::records_in));
    session.store.read(&Lookup::Ids(&referred))?.iter().for_each(|entry| referents.learn(entry));
    Ok(open.map(|(at, entry)| (at, plan::plan(env, entry, &referents))).collect())
}
