//! Looking for rows that a context has not reported, but that may belong to a record all the same.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::pages;
use crate::reconcile::keys;
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::read::unmatched;
use crate::record::RecordId;
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::commit::walk::Walk;
use crate::session::error::{Error, Stop};
use crate::session::state::Session;
use crate::store::{Key, Link, Lookup, Mark};

/// How many rows are looked at for one key at a time.
const MOST_RECALLED: usize = 4;

/// A feed or a listing may show a new row before, or without, the end of the row that it replaces. So the
/// rows that match a new one are read before it is taken for a record of its own.
pub fn check_namesakes(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<(), Stop> {
    let mut first_with = HashMap::<Key, RecordId>::default();
    // A row that is like one that was deleted waits for the guard.
    let returned = (!session.store.state(context.id).guard.tombstones.is_empty()).then_some(Mark::Suspect);
    for mark in [Mark::Unjoined].into_iter().chain(returned) {
        let mut walk = Walk::marked(context.id, mark);
        while let Some(page) = session.store.next_page(&mut walk)? {
            let (mut keys, mut alike) = (Vec::new(), BTreeSet::new());
            for (id, row) in page.iter().filter_map(|draft| Some((draft.id, draft.body.unmatched()?))) {
                let probe = keys::probe(context.collection, &context, &context.view(&row.fields()));
                for key in probe.rules.into_iter().flatten() {
                    let first = *first_with.entry(key).or_insert(id);
                    alike.extend([first, id].into_iter().filter(|_| first != id));
                    keys.push(key);
                }
            }
            let mut namesakes = session.store.load(&Lookup::Keys {
                keys: &keys,
                lacking: None,
                limit_each: MOST_RECALLED,
            })?;
            namesakes.retain(|draft| draft.link(context.id).is_some_and(Link::is_present));
            namesakes.extend(session.store.load(&Lookup::Ids(&Vec::from_iter(alike)))?);
            pages::read_into(session, context, &mut namesakes, ReadReason::Asked)?;
            session.commit_all(context, &mut namesakes)?;
        }
    }
    Ok(())
}

/// Marks for reading the kept-out rows that match the drafts in the places `seekers`. Returns the places of
/// those that must wait for one to be joined.
pub fn kept_out_rows(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    drafts: &mut [Draft],
    seekers: &[usize],
) -> Result<HashSet<usize>, Error> {
    let sought =
        Vec::from_iter(seekers.iter().map(|at| (*at, keys::kept_out(context.id, drafts[*at].keys()))));
    let keys = Vec::from_iter(sought.iter().flat_map(|(_, keys)| keys.iter().copied()));
    session.store.commit()?;
    let mut found = HashSet::default();
    for mut loaded in
        session.store.load(&Lookup::Keys { keys: &keys, lacking: None, limit_each: MOST_RECALLED })?
    {
        let Some(row) = loaded.body.unmatched() else { continue };
        // One that has been recalled and kept out again belongs to none of these records.
        if session.progress(context.id).tried.insert(loaded.id) || row.needs_join {
            found.extend(loaded.keys());
            let draft = drafts.iter_mut().find(|draft| draft.id == loaded.id).unwrap_or(&mut loaded);
            draft.body.unmatched_mut().into_iter().for_each(unmatched::recall);
            session.save(context, draft);
        }
    }
    Ok(sought
        .into_iter()
        .filter(|(_, keys)| keys.iter().any(|key| found.contains(key)))
        .map(|(at, _)| at)
        .collect())
}
