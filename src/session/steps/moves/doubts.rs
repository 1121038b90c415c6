//! Moves that the hub has sent, and whose outcome it has not committed.
//!
//! A row that the hub has moved looks like one that its user has. So each move is noted before it is sent, and such
//! a row then follows what users have done since: to a third collection, or back.

use std::collections::{BTreeSet, HashMap};

use super::carrying;
use super::new_rows::{Arrival, Arrivals};
use super::passage::{Move, Passage};
use super::readiness::{is_out_of_use, is_ready};
use crate::record::RecordId;
use crate::session::client::SyncContext;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{CollectionId, ContextId, Entry, Link, Lookup};

/// What has become of one account's row of a record.
enum Fate<'l> {
    /// It is in its collection, or nowhere.
    NotMoved,
    MovedByUs(Arrival<'l>),
    MovedByUser,
}

/// Commits which rows are about to be moved, from where and to where.
pub fn note(session: &mut Session<'_>, found: &[Move<'_>]) -> Result<(), Error> {
    for Move { record, rows } in found.iter().filter(|it| !it.rows.iter().all(Passage::has_landed)) {
        for (place, row @ Passage { contexts: [from, to], at: (at, _), .. }) in rows.iter().enumerate() {
            let noted = &mut session.store.state(from.id).moves_in_doubt;
            if place == 0 {
                noted.retain(|(other, _)| *other != record.id);
            } else if !row.has_landed() {
                // A row whose own move has lost is ours to move from now on, wherever it is.
                let ends = [at, to].into_iter().filter(|it| it.id != from.id);
                noted.extend(ends.map(|it| (record.id, it.collection.id)));
            }
        }
    }
    session.store.commit()
}

pub fn records(session: &mut Session<'_>, all: &[SyncContext<'_>]) -> Vec<RecordId> {
    let mut records = BTreeSet::new();
    for context in all {
        records.extend(session.store.state(context.id).moves_in_doubt.iter().map(|(record, _)| *record));
    }
    records.into_iter().collect()
}

pub fn forget(
    session: &mut Session<'_>,
    all: &[SyncContext<'_>],
    is_settled: impl Fn(&Session<'_>, RecordId) -> bool,
) {
    for context in all {
        let mut noted = std::mem::take(&mut session.store.state(context.id).moves_in_doubt);
        noted.retain(|(record, _)| !is_settled(session, *record));
        session.store.state(context.id).moves_in_doubt = noted;
    }
}

/// Takes back our moves of these records, unless a user's move still stands. Returns, for each record that has one,
/// the context that its user moved it out of.
pub fn review<'l>(
    session: &mut Session<'_>,
    all: &[SyncContext<'l>],
    records: &[RecordId],
    arrivals: &mut Arrivals<'l>,
) -> Result<HashMap<RecordId, ContextId>, Error> {
    let (mut leaders, mut going_back) = (HashMap::new(), Vec::new());
    for record in session.store.load(&Lookup::Ids(records))? {
        let mut own = Vec::from_iter(all.iter().copied().filter(|it| it.collection.id == record.collection));
        let sent_to = Vec::from_iter(own.iter().flat_map(|it| targets(session, *it, record.id)));
        let ends = Vec::from_iter(all.iter().copied().filter(|it| sent_to.contains(&it.collection.id)));
        if !own.iter().chain(&ends).all(|it| is_ready(session, *it) || is_out_of_use(session, *it)) {
            session.awaits_move.extend(own.iter().flat_map(|it| arrivals.anywhere(&record, *it)));
            session.awaits_move.insert(record.id);
            continue;
        }
        // A user who has moved the row that we were moving has acted last.
        own.sort_by_cached_key(|it| targets(session, *it, record.id).is_empty());
        let (mut leader, mut rows) = (None, Vec::new());
        for &context in &own {
            match fate(&record, context, &targets(session, context, record.id), arrivals) {
                Fate::NotMoved => {}
                Fate::MovedByUser => leader = leader.or(Some(context.id)),
                Fate::MovedByUs(Arrival { context: at, entry, row }) => {
                    rows.push(Passage { contexts: [context; 2], at: (at, row), arrival: Some(entry) });
                }
            }
        }
        leaders.extend(leader.map(|leader| (record.id, leader)));
        // Where a folder cannot be seen, the user's move may still stand.
        if leader.is_none() && own.iter().chain(&ends).all(|it| is_ready(session, *it)) {
            going_back.push(Move { record, rows });
        }
    }
    carrying::move_rows(session, &mut going_back)?;
    for back in going_back {
        for Passage { contexts: [context, _], arrival, .. } in &back.rows {
            arrival.iter().for_each(|entry| arrivals.claim(&back.record, *context, *entry));
        }
        carrying::welcome_back(session, &back)?;
        // If its system cannot move it back, the next session takes it for a user's move.
        forget(session, all, |_, record| record == back.record.id);
    }
    Ok(leaders)
}

/// The collections that we may have moved a record's row to from this context.
fn targets(session: &mut Session<'_>, context: SyncContext<'_>, record: RecordId) -> Vec<CollectionId> {
    let range = (record, CollectionId(i64::MIN))..=(record, CollectionId(i64::MAX));
    session.store.state(context.id).moves_in_doubt.range(range).map(|(_, to)| *to).collect()
}

fn fate<'l>(
    record: &Entry,
    context: SyncContext<'l>,
    sent_to: &[CollectionId],
    arrivals: &Arrivals<'l>,
) -> Fate<'l> {
    let found = arrivals.of(record, context);
    if !record.link(context.id).is_some_and(Link::is_gone)
        || found.iter().any(|it| it.context.id == context.id)
    {
        return Fate::NotMoved;
    }
    match found.iter().find(|it| sent_to.contains(&it.context.collection.id)) {
        Some(ours) => Fate::MovedByUs(ours.clone()),
        None if found.is_empty() => Fate::NotMoved,
        None => Fate::MovedByUser,
    }
}
