//! Telling past sessions from the journal and the history.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::super::{Error, Layout, Session};
use crate::reconcile::operator::timeline;
use crate::record::{RecordId, SessionId, Timestamp};
use crate::report::Samples;
use crate::report::operator::{Action, Activity, Changes, DiffKind, PastSession, Place};
use crate::store::{CollectionId, Event, HistoryEntry, JournalEntry};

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
        conflicts: 0,
        written: 0,
        waiting: 0,
        error: None,
    }
}

impl Session<'_> {
    pub fn activity(mut self, limit: usize) -> Result<Activity, Error> {
        let (layout, mut sessions) = (self.known_layout()?, IndexMap::new());
        let mut walk = self.newest_first(|query| query);
        let mut next = self.next_event(&mut walk)?;
        while sessions.len() < limit
            && let Some((_, last)) = next.take()
        {
            let mut events = vec![last];
            loop {
                next = self.next_event(&mut walk)?;
                let Some((_, event)) = next.take_if(|(_, it)| it.session == events[0].session) else { break };
                events.push(event);
            }
            events.reverse();
            sessions.insert(events[0].session, self.summary(&layout, &events)?);
        }
        let history = self.setup.store.history(&self.user.id, MOST_SESSIONS)?;
        for (at, entry) in history.iter().enumerate() {
            // A run of sessions that only met the same trouble is told once.
            let trouble = |entry: &'_ HistoryEntry| (entry.waiting, entry.error.clone());
            let is_news = (entry.waiting > 0 || entry.error.is_some())
                && history.get(at + 1).is_none_or(|earlier| trouble(earlier) != trouble(entry));
            if entry.written > 0 || is_news || sessions.contains_key(&entry.session) {
                let past =
                    sessions.entry(entry.session).or_insert_with(|| blank(entry.session, entry.started));
                (past.written, past.waiting, past.error) =
                    (entry.written, entry.waiting, entry.error.clone());
            }
        }
        let mut sessions = Vec::from_iter(sessions.into_values());
        sessions.sort_by_key(|past| Reverse(past.at));
        sessions.truncate(limit);
        Ok(Activity { user: self.user.id.clone(), sessions })
    }

    /// `events` are one session's, oldest first, and there is at least one.
    fn summary(&mut self, layout: &Layout<'_>, events: &[JournalEntry]) -> Result<PastSession, Error> {
        let mut past = blank(events[0].session, events[0].at);
        past.action = events.iter().fold(Action::Sync, timeline::action);
        past.conflicts =
            events.iter().filter(|entry| matches!(entry.event, Event::Lost { .. })).count() as u64;
        // Fields that change with a join, a delete or a return are no change of their own.
        let mut records: IndexMap<(RecordId, &str), (DiffKind, &JournalEntry)> = IndexMap::new();
        for (kind, entry) in events.iter().filter_map(|entry| Some((timeline::kind(&entry.event)?, entry))) {
            let source = if past.action == Action::Sync { entry.connector.as_str() } else { "" };
            let told = records.entry((entry.record, source)).or_insert((kind, entry));
            if kind != DiffKind::Update {
                *told = (kind, entry);
            }
        }
        let mut changes: BTreeMap<(CollectionId, &str, DiffKind), Changes> = BTreeMap::new();
        for (kind, entry) in records.into_values() {
            let fresh = || Changes { place: self.place_of(entry), kind, records: Samples::default() };
            let key = (entry.collection, entry.connector.as_str(), kind);
            let names = &mut changes.entry(key).or_insert_with(fresh).records;
            let name =
                if names.samples.len() < MOST_NAMES { self.name(layout, entry)? } else { String::new() };
            names.add(MOST_NAMES, || name);
        }
        past.changes = changes.into_values().collect();
        past.changes.sort_by(|a, b| a.place.cmp(&b.place));
        Ok(past)
    }

    fn place_of(&self, entry: &JournalEntry) -> Place {
        Place { connector: entry.connector.clone(), ..self.collection_names(entry.collection) }
    }

    /// A collection's domain and name, as a place with no connector.
    pub(super) fn collection_names(&self, id: CollectionId) -> Place {
        let mut states = self.work.ledger.contexts.iter();
        let state = states.find(|state| CollectionId::new(&state.domain, &state.collection) == id);
        let (domain, collection) =
            state.map(|it| (it.domain.clone(), it.collection.clone())).unwrap_or_default();
        Place { domain, collection, ..Place::default() }
    }
}
