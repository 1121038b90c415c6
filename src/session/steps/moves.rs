//! Finding the rows that have moved among a domain's collections, and moving their records and other rows after them.
//!
//! This comes after the extracts and before any join or delete. The rows of a move that has to wait
//! stay as they were read, and the next session finds it again.

use std::collections::{BTreeMap, HashMap};

use super::{holds, pages};
use crate::config::Operations;
use crate::connector::{ErrorKind, Read, Row};
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::rules::context::CollectionRules;
use crate::reconcile::write::outcome;
use crate::reconcile::{keys, moves};
use crate::record::{ConnectorName, RecordId, RowId};
use crate::report::{FolderEvent, Status};
use crate::session::client::{Layout, SyncContext};
use crate::session::commit::draft::Draft;
use crate::session::commit::walk::Walk;
use crate::session::error::{Error, Stop};
use crate::session::fetch::calls;
use crate::session::state::Session;
use crate::store::{Body, ContextId, Event, Key, Link, Lookup, Mark, Presence, UnmatchedRow};

/// A row that is new in its context.
#[derive(Clone)]
struct Arrival<'l> {
    context: SyncContext<'l>,
    entry: RecordId,
    row: RowId,
}

/// By the account that each is in, and its key.
type Arrivals<'l> = HashMap<(ConnectorName, Key), Vec<Arrival<'l>>>;

/// One account's row of a record that has moved.
struct Passage<'l> {
    /// The context of its link, and the one that it is to have.
    contexts: [SyncContext<'l>; 2],
    /// Where it is.
    at: (SyncContext<'l>, RowId),
    /// Its entry, if its user has moved it.
    arrival: Option<RecordId>,
}

impl Passage<'_> {
    fn has_landed(&self) -> bool {
        self.at.0.id == self.contexts[1].id
    }
}

struct Move<'l> {
    record: Draft,
    /// The first is that of the account in which its user moved it.
    rows: Vec<Passage<'l>>,
}

pub fn follow(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    collections: &[CollectionRules],
) -> Result<(), Error> {
    let all = Vec::from_iter(collections.iter().flat_map(|it| layout.contexts(it)));
    // In a shared system a row that leaves is withdrawn from a team, and no one user's to move.
    if collections.len() < 2 || session.slice.has_yielded || all.iter().any(|it| it.is_shared()) {
        return Ok(());
    }
    let mut sources = Vec::new();
    for &context in &all {
        for mark in [Mark::Gone, Mark::HeldDelete] {
            if session.progress(context.id).is_extracted && session.store.has(context.id, mark)? {
                sources.push((context, mark));
            }
        }
    }
    // A row that we moved in an earlier session looks like a user's move, and must not beat a later one of theirs.
    sources.sort_by_cached_key(|(context, _)| !session.store.state(context.id).leads_moves);
    for context in &all {
        if session.progress(context.id).is_extracted {
            session.store.state(context.id).leads_moves = false;
        }
    }
    let mut arrivals = if sources.is_empty() { Arrivals::new() } else { arrivals(session, &all)? };
    for (source, mark) in sources {
        let mut walk = Walk::marked(source.id, mark);
        while !arrivals.is_empty() && !walk.is_done() {
            let mut found = Vec::new();
            for record in session.next_page(&mut walk)? {
                found.extend(examine(session, &all, source, record, &mut arrivals)?);
            }
            move_rows(session, &mut found)?;
            found.into_iter().try_for_each(|it| move_record(session, it))?;
            session.store.commit()?;
        }
    }
    Ok(())
}

fn arrivals<'l>(session: &mut Session<'_>, all: &[SyncContext<'l>]) -> Result<Arrivals<'l>, Error> {
    let mut arrivals = Arrivals::new();
    for &context in all {
        if !session.progress(context.id).is_extracted || !context.gives.contains(Operations::CREATE) {
            continue;
        }
        session.visit_marked(context.id, &[Mark::Unjoined, Mark::Suspect], |entry, _| {
            let Some(row) = entry.body.unmatched().filter(|row| row.is_new()) else { return };
            if let Some(key) = moves::key(all[0].collection, &context.view(&row.fields())) {
                let arrival = Arrival { context, entry: entry.id, row: row.id.clone() };
                arrivals.entry((context.connector.clone(), key)).or_default().push(arrival);
            }
        })?;
    }
    Ok(arrivals)
}

/// The move of a record whose row is gone from `source`, if it has moved and all its rows can follow now.
fn examine<'l>(
    session: &mut Session<'_>,
    all: &[SyncContext<'l>],
    source: SyncContext<'l>,
    record: Draft,
    arrivals: &mut Arrivals<'l>,
) -> Result<Option<Move<'l>>, Error> {
    let key_in = |context: SyncContext<'_>| {
        let key = moves::key(all[0].collection, &context.view(&record.link(context.id)?.bases.seen))?;
        Some((context.connector.clone(), key))
    };
    let arrivals_of = |context| key_in(context).and_then(|key| arrivals.get(&key)).into_iter().flatten();
    let is_gone = record.link(source.id).is_some_and(|link| link.is_gone())
        && !session.awaits_move.contains(&record.id);
    // One that is back in its own collection has only been renamed.
    let is_renamed = arrivals_of(source).any(|it| it.context.id == source.id);
    let (Some(first), Some(fields), true) =
        (arrivals_of(source).next(), record.fields(), is_gone && !is_renamed)
    else {
        return Ok(None);
    };
    let home = first.context.collection;
    let mut identities = keys::identities(home, fields);
    identities.extend(
        record
            .link(source.id)
            .into_iter()
            .flat_map(|it| keys::identities(home, &source.view(&it.bases.seen))),
    );
    // The row there joins that record, which has been a record of its own.
    if session
        .store
        .read(&Lookup::Keys { keys: &identities, lacking: None, limit_each: 1 })?
        .iter()
        .any(|it| it.record().is_some())
    {
        return Ok(None);
    }
    let (mut rows, mut must_wait) = (Vec::new(), false);
    let peers = all.iter().filter(|it| it.collection.id == source.collection.id && it.id != source.id);
    for &from in [&source].into_iter().chain(peers) {
        let Some(link) = record.link(from.id).filter(|link| link.is_live() || link.is_gone()) else {
            continue;
        };
        if matches!(session.report(from.id).status, Status::Off | Status::Missing) {
            continue;
        }
        let to = all.iter().copied().find(|it| it.collection.id == home.id && it.connector == from.connector);
        let is_home = |it: &&Arrival<'_>| it.context.collection.id == home.id;
        let arrival = arrivals_of(from).find(is_home).or_else(|| arrivals_of(from).find(|_| link.is_gone()));
        let may_leave = from.receives.contains(Operations::DELETE);
        let at = match (arrival, link.row()) {
            (Some(arrival), _) if is_home(&arrival) || may_leave => {
                Some((arrival.context, arrival.row.clone()))
            }
            (None, Some(row)) if may_leave => Some((from, row.id.clone())),
            _ => None,
        };
        must_wait |= link.suspect().is_some() || !is_ready(session, from);
        let Some(at) = at else { continue };
        match to.filter(|to| to.id == at.0.id || to.receives.contains(Operations::CREATE)) {
            // The record keeps that folder from being removed, and is copied to it once it is made again.
            Some(to) if matches!(to.client.presence, Presence::Approved | Presence::Removed(_)) => {}
            Some(to) => {
                must_wait |= to.id != at.0.id && (!is_ready(session, to) || holds::is_frozen(session, to)?);
                rows.push(Passage { contexts: [from, to], at, arrival: arrival.map(|it| it.entry) });
            }
            None if awaits_folder(session, from) => must_wait = true,
            // For that account it is a delete, and so for the guard.
            None if is_ready(session, from) => return Ok(None),
            None => {}
        }
    }
    for passage in &rows {
        let others = key_in(passage.contexts[0]).and_then(|key| arrivals.get_mut(&key));
        others.into_iter().for_each(|others| others.retain(|it| Some(it.entry) != passage.arrival));
    }
    if must_wait {
        // An account that has no part in the move may have the row there too, and it must not make a record meanwhile.
        let key = key_in(source).map(|(_, key)| key);
        let alike = all.iter().filter_map(|it| arrivals.get(&(it.connector.clone(), key?))).flatten();
        session.awaits_move.extend(alike.map(|it| it.entry));
    }
    let found = Move { record, rows };
    if must_wait {
        put_off(session, &found);
    }
    Ok((!must_wait).then_some(found))
}

fn is_ready(session: &mut Session<'_>, context: SyncContext<'_>) -> bool {
    let progress = session.progress(context.id);
    progress.is_extracted && progress.report.status == Status::Synced
}

/// Whether an account may yet get a folder that it lacks.
fn awaits_folder(session: &Session<'_>, context: SyncContext<'_>) -> bool {
    let mut own = session.survey.reports.iter().filter(|it| it.connector == context.connector);
    own.any(|it| matches!(it.event, FolderEvent::Failed { kind: ErrorKind::Retry, .. }))
}

fn put_off(session: &mut Session<'_>, waiting: &Move<'_>) {
    waiting.rows.iter().take(1).for_each(|it| session.store.state(it.contexts[0].id).leads_moves = true);
    session.awaits_move.extend(waiting.rows.iter().filter_map(|it| it.arrival).chain([waiting.record.id]));
}

/// Has each system move the rows that are not where their records go. A move that meets a failure is put off.
fn move_rows(session: &mut Session<'_>, found: &mut Vec<Move<'_>>) -> Result<(), Error> {
    let mut routes = BTreeMap::<[ContextId; 2], Vec<&mut Passage<'_>>>::new();
    for passage in found.iter_mut().flat_map(|it| &mut it.rows).filter(|it| !it.has_landed()) {
        routes.entry([passage.at.0.id, passage.contexts[1].id]).or_default().push(passage);
    }
    let mut unsure = Vec::new();
    for (route, mut passages) in routes {
        let (from, to) = (passages[0].at.0, passages[0].contexts[1]);
        for batch in passages.chunks_mut(from.capabilities.batch_size.max(1)) {
            let (ids, mut answers) = (Vec::from_iter(batch.iter().map(|it| it.at.1.clone())), None);
            // Were a row to move unseen, a create there could double it.
            session.attempt(to.client, |session| {
                [from, to].iter().for_each(|it| session.store.state(it.id).folder_version = None);
                let target = to.client.context.target.as_ref();
                let moved = calls::once(session, from.client, |connector, call| {
                    connector.move_rows(call, &ids, target)
                })?;
                answers = Some(moved).filter(|it| it.len() == ids.len());
                answers
                    .as_ref()
                    .map(drop)
                    .ok_or_else(|| Stop::breach("it did not answer for each row that it was to move"))
            })?;
            unsure.extend(answers.is_none().then_some(route));
            for (passage, id) in batch.iter_mut().zip(answers.into_iter().flatten()) {
                if let Some(id) = id {
                    passage.at = (to, id);
                    session.report(to.id).written.moved += 1;
                }
            }
        }
    }
    let is_unsure =
        |it: &mut Move<'_>| it.rows.iter().any(|row| unsure.contains(&[row.at.0.id, row.contexts[1].id]));
    found.extract_if(.., is_unsure).for_each(|it| put_off(session, &it));
    Ok(())
}

/// A row that has stayed behind is deleted with the old record, and the new one is owed a copy.
fn move_record(session: &mut Session<'_>, Move { mut record, rows }: Move<'_>) -> Result<(), Error> {
    let from = record.id;
    let (Some(Passage { contexts: [source, home], .. }), Some((old, effects))) =
        (rows.first(), record.record_mut())
    else {
        return Ok(());
    };
    let mut new = session.store.draft(home.collection, Body::Record(moves::new_entry(old)));
    new.effects.record(&home.connector, Event::Arrived { from });
    let (mut read, mut emptied) = (Vec::new(), Vec::new());
    for passage in rows.iter().filter(|it| it.has_landed() || it.arrival.is_some()) {
        let Passage { contexts: [from, to], at: (_, row), arrival } = passage;
        let (seen, is_free) = (take_arrival(session, passage)?, release(session, passage)?);
        let (Some(link), Some(entry), true) = (old.link(from.id), new.body.record_mut(), is_free) else {
            continue;
        };
        entry.put_link(carry(link, [*from, *to], row));
        // Its user may have made a copy, and left the first.
        emptied.extend((arrival.is_none() || link.is_gone()).then_some(from.id));
        read.extend(seen.map(|row| (passage, row)));
    }
    moves::leave(session.env(*source), old, new.id, effects);
    old.links_mut().retain(|link| !emptied.contains(&link.context));
    session.save(*source, &mut record);
    for (passage, row) in read {
        let to = passage.contexts[1];
        new.link_mut(to.id).into_iter().for_each(|link| link.set_echo_pending(false));
        let found = vec![(&mut new, row.id.clone(), Read::Found(row))];
        pages::take_in(session, to, session.now(), found, ReadReason::Reported)?;
        match passage.has_landed() {
            true => session.report(to.id).taken.moved += 1,
            false => leave_astray(session, &mut new, passage),
        }
        session.save(to, &mut new);
    }
    session.save(*home, &mut new);
    Ok(())
}

fn carry(link: &Link, [from, to]: [SyncContext<'_>; 2], row: &RowId) -> Link {
    let is_alike = from.client.is_followed && to.client.is_followed
        || [from, to].iter().all(|it| it.client.context.mapping.is_none());
    moves::carry(link, [from.rules, to.rules], is_alike, row)
}

/// Drops the entry of a row that its user has moved, and gives the row as it is now.
fn take_arrival(session: &mut Session<'_>, passage: &Passage<'_>) -> Result<Option<Row>, Error> {
    let Some(mut entry) = session.store.load(&Lookup::Ids(passage.arrival.as_slice()))?.pop() else {
        return Ok(None);
    };
    let (mut seen, (at, id)) = (entry.body.unmatched().map(UnmatchedRow::last_seen), &passage.at);
    // It has come by way of a third collection.
    if let Some(row) = seen.as_mut().filter(|_| entry.collection != at.collection.id) {
        (row.id, row.version) = (id.clone(), None);
    }
    entry.discard();
    session.store.save(at.collection, &mut entry, session.now());
    Ok(seen)
}

/// Whether the row is free to be linked where it is, once no other entry claims it.
fn release(session: &mut Session<'_>, Passage { at: (at, row), .. }: &Passage<'_>) -> Result<bool, Error> {
    let mut others = session.store.load(&Lookup::Rows { context: at.id, rows: std::slice::from_ref(row) })?;
    let is_free = others.iter_mut().all(|other| outcome::release_row(other, at.id));
    session.save_all(*at, &mut others);
    Ok(is_free)
}

/// A row that its user moved to a third collection, and that its system cannot move on, is deleted there.
fn leave_astray(
    session: &mut Session<'_>,
    new: &mut Draft,
    Passage { contexts: [_, to], at: (at, row), .. }: &Passage<'_>,
) {
    let (into, Some(entry)) = (new.id, new.body.record_mut()) else { return };
    let mut stray = session.store.draft(at.collection, Body::Record(moves::new_entry(entry)));
    if let (Some((left, effects)), Some(link)) = (stray.record_mut(), entry.link(to.id)) {
        left.put_link(carry(link, [*to, *at], row));
        moves::leave(session.env(*at), left, into, effects);
    }
    entry.links_mut().retain(|link| link.context != to.id);
    session.save(*at, &mut stray);
}
