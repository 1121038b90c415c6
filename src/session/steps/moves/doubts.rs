//! Moves that the hub has sent, and whose outcome it has not committed.
//!
//! A row that the hub has moved looks like one that its user has. So each move is noted before it is sent, and such
//! a row then follows what users have done since: to a third collection, or back.

use std::collections::BTreeSet;

use foldhash::HashMap;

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
            // The first is the user's own.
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

pub fn records_in_doubt(session: &mut Session<'_>, all: &[SyncContext<'_>]) -> Vec<RecordId> {
    let mut records = BTreeSet::new();
    for context in all {
        records.extend(session.store.state(context.id).moves_in_doubt.iter().map(|(record, _)| *record));
    }
    records.into_iter().collect()
}

pub fn forget(session: &mut Session<'_>, all: &[SyncContext<'_>], settled: &[RecordId]) {
    let settled = BTreeSet::from_iter(settled);
    for context in all {
        session.store.state(context.id).moves_in_doubt.retain(|(record, _)| !settled.contains(record));
    }
}

/// For records with a move in doubt: the context that a user has moved each out of, or `None` if only the hub has
/// moved it. A record waits while a collection that it may be in is unread.
pub fn leaders(
    session: &mut Session<'_>,
    all: &[SyncContext<'_>],
    arrivals: &Arrivals<'_>,
) -> Result<HashMap<RecordId, Option<ContextId>>, Error> {
    let (mut leaders, ids) = (HashMap::default(), records_in_doubt(session, all));
    for record in session.store.read(&Lookup::Ids(&ids))? {
        let (mut own, ends) = (own_contexts(all, &record), ends(session, all, &record));
        if !ends.iter().all(|it| is_ready(session, *it) || is_out_of_use(session, *it)) {
            session.awaits_move.extend(own.iter().flat_map(|it| arrivals.anywhere(&record, *it)));
            session.awaits_move.insert(record.id);
            continue;
        }
        // A user who has moved the row that we were moving has acted last.
        own.sort_by_cached_key(|it| sent_to(session, *it, record.id).is_empty());
        let leader =
            own.iter().copied().find(|it| matches!(fate(session, &record, *it, arrivals), Fate::MovedByUser));
        // If a row may have gone to a folder that cannot be seen, its user's move may still stand, so ours counts as one.
        own.retain(|it| record.link(it.id).is_some_and(Link::is_gone));
        let is_hidden = ends
            .iter()
            .any(|end| own.iter().any(|it| it.connector == end.connector) && !is_ready(session, *end));
        if leader.is_some() || !is_hidden {
            leaders.insert(record.id, leader.map(|it| it.id));
        }
    }
    Ok(leaders)
}

/// Moves back the rows that we moved after a record which has now stayed where it was, and forgets all that does not wait.
pub fn take_back<'l>(
    session: &mut Session<'_>,
    all: &[SyncContext<'l>],
    arrivals: &mut Arrivals<'l>,
) -> Result<(), Error> {
    let (mut ids, mut going_back) = (records_in_doubt(session, all), Vec::new());
    ids.retain(|id| !session.awaits_move.contains(id));
    for record in session.store.load(&Lookup::Ids(&ids))? {
        let mut rows = Vec::new();
        for context in own_contexts(all, &record) {
            if let Fate::MovedByUs(Arrival { context: at, entry, row }) =
                fate(session, &record, context, arrivals)
                && !is_out_of_use(session, context)
            {
                arrivals.claim(&record, context, entry);
                rows.push(Passage { contexts: [context; 2], at: (at, row), arrival: Some(entry) });
            }
        }
        going_back.push(Move { record, rows });
    }
    carrying::move_rows(session, &mut going_back)?;
    // One that has had no answer has been put off, and stays in doubt. One that its system cannot move back is no
    // longer in doubt, and the next session takes it for a user's move.
    ids.retain(|id| !session.awaits_move.contains(id));
    going_back.iter().try_for_each(|back| carrying::welcome_back(session, back))?;
    forget(session, all, &ids);
    Ok(())
}

fn own_contexts<'l>(all: &[SyncContext<'l>], record: &Entry) -> Vec<SyncContext<'l>> {
    all.iter().copied().filter(|it| it.collection.id == record.collection).collect()
}

/// The contexts of the record's collection, and of those that any of its rows was sent to.
fn ends<'l>(session: &mut Session<'_>, all: &[SyncContext<'l>], record: &Entry) -> Vec<SyncContext<'l>> {
    let mut collections = vec![record.collection];
    collections.extend(own_contexts(all, record).into_iter().flat_map(|it| sent_to(session, it, record.id)));
    all.iter().copied().filter(|it| collections.contains(&it.collection.id)).collect()
}

/// The collections that we may have moved a record's row to from this context.
fn sent_to(session: &mut Session<'_>, context: SyncContext<'_>, record: RecordId) -> Vec<CollectionId> {
    let range = (record, CollectionId(i64::MIN))..=(record, CollectionId(i64::MAX));
    session.store.state(context.id).moves_in_doubt.range(range).map(|(_, to)| *to).collect()
}

fn fate<'l>(
    session: &mut Session<'_>,
    record: &Entry,
    context: SyncContext<'l>,
    arrivals: &Arrivals<'l>,
) -> Fate<'l> {
    let sent_to = sent_to(session, context, record.id);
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
