//! Telling past sessions from the journal and the history.

pub mod result;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::diff::DiffKind;
use super::place::Place;
use super::{journal, timeline};
use crate::record::{RecordId, SessionId, Timestamp};
use crate::report::Samples;
use crate::session::client::Layout;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::session::steps::prepare;
use crate::store::{CollectionId, Event, HistoryEntry, JournalEntry};
use result::{Action, Activity, Changes, PastSession};

/// Each name may cost a look-up or two.
const MOST_NAMES: usize = 10;
/// How many sessions are looked through for those that changed no record, but wrote or failed.
const MOST_SESSIONS: usize = 10_000;

fn blank(session: SessionId, at: Timestamp) -> PastSession {
    PastSession {
        session,
        at,
        action: Action::Sync,
        changes: Vec::new(),
        folders: Vec::new(),
        conflicts: 0,
        written: 0,
        waiting: 0,
        error: None,
    }
}

pub fn activity(session: &mut Session<'_>, limit: usize) -> Result<Activity, Error> {
    let (layout, mut sessions) = (prepare::known_layout(session)?, IndexMap::new());
    let mut walk = journal::newest_first(session, |query| query);
    let mut next = journal::next_event(session, &mut walk)?;
    while sessions.len() < limit
        && let Some((_, last)) = next.take()
    {
        let mut events = vec![last];
        loop {
            next = journal::next_event(session, &mut walk)?;
            let Some((_, event)) = next.take_if(|(_, it)| it.session == events[0].session) else { break };
            events.push(event);
        }
        events.reverse();
        sessions.insert(events[0].session, summary(session, &layout, &events)?);
    }
    let history = session.setup.store.history(&session.user.id, MOST_SESSIONS)?;
    for (at, entry) in history.iter().enumerate() {
        // A run of sessions that only met the same trouble is told once.
        let trouble = |entry: &'_ HistoryEntry| (entry.waiting, entry.error.clone());
        let is_news = (entry.waiting > 0 || entry.error.is_some())
            && history.get(at + 1).is_none_or(|earlier| trouble(earlier) != trouble(entry));
        if entry.written > 0 || is_news || sessions.contains_key(&entry.session) {
            let past = sessions.entry(entry.session).or_insert_with(|| blank(entry.session, entry.started));
            (past.written, past.waiting, past.error) = (entry.written, entry.waiting, entry.error.clone());
        }
    }
    let mut sessions = Vec::from_iter(sessions.into_values());
    sessions.sort_by_key(|past| Reverse(past.at));
    sessions.truncate(limit);
    Ok(Activity { user: session.user.id.clone(), sessions })
}

/// `events` are one session's, oldest first, and there is at least one.
fn summary(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    events: &[JournalEntry],
) -> Result<PastSession, Error> {
    let mut past = blank(events[0].session, events[0].at);
    past.action = events.iter().fold(Action::Sync, timeline::action);
    past.conflicts = events.iter().filter(|entry| matches!(entry.event, Event::Lost { .. })).count() as u64;
    let is_about_folder = |it: &&JournalEntry| timeline::is_about_folder(&it.event);
    past.folders = events.iter().filter(is_about_folder).map(|entry| place_of(session, entry)).collect();
    // Fields that change with a join, a delete or a return are no change of their own.
    let mut records: IndexMap<(RecordId, &str), (DiffKind, &JournalEntry)> = IndexMap::new();
    for (kind, entry) in events.iter().filter_map(|entry| Some((timeline::kind(&entry.event)?, entry))) {
        let source = if past.action == Action::Sync { entry.connector.as_str() } else { "" };
        let told = records.entry((entry.record, source)).or_insert((kind, entry));
        if kind != DiffKind::Update && told.0 != DiffKind::Move {
            *told = (kind, entry);
        }
    }
    let mut changes: BTreeMap<(CollectionId, &str, DiffKind), Changes> = BTreeMap::new();
    for (kind, entry) in records.into_values() {
        let fresh = || Changes { place: place_of(session, entry), kind, records: Samples::default() };
        let key = (entry.collection, entry.connector.as_str(), kind);
        let names = &mut changes.entry(key).or_insert_with(fresh).records;
        let name = if names.samples.len() < MOST_NAMES {
            journal::name(session, layout, entry)?
        } else {
            String::new()
        };
        names.add(MOST_NAMES, || name);
    }
    past.changes = changes.into_values().collect();
    past.changes.sort_by(|a, b| a.place.cmp(&b.place));
    Ok(past)
}

fn place_of(session: &Session<'_>, entry: &JournalEntry) -> Place {
    Place {
        connector: entry.connector.clone(),
        ..Place::of_collection(&session.store.ledger, entry.collection)
    }
}
