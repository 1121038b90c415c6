//! When a user is due, who has them, and which of their contexts are marked.

use std::fmt::Write;
use std::time::Duration;

use super::JournalEntry;
use crate::record::{ConnectorName, SessionId, Timestamp};

/// What a store knows of a user besides their documents. Its times are on the store's clock.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Schedule {
    /// How many times the user has been put.
    pub revision: u64,
    /// From when they may be dispatched.
    pub due: Timestamp,
    /// The last to have been given the user, unless it has released them. Its lease may have run out.
    pub holder: Option<Holder>,
    /// Their sync-now marks, in the byte order of their scopes.
    pub marks: Vec<SyncMark>,
}

/// The ticket or the session that has a user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Holder {
    /// Its id.
    pub session: SessionId,
    /// When it claimed the user. `None` for a ticket: the user is dispatched, and not yet running.
    pub started: Option<Timestamp>,
    /// When its lease runs out.
    pub until: Timestamp,
}

/// Where a user is between sessions. One whose worker has died stays as they were until they are taken over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SessionState {
    /// They have been claimed, and the claim has yet to be run.
    Dispatched,
    /// This session has them.
    Running(SessionId),
    /// Nobody has them.
    Ended,
}

/// A request that part of a user be synced.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SyncMark {
    /// Which part.
    pub scope: Scope,
    /// How many times it has been set since it was last removed.
    pub times: u64,
    /// When it was last set.
    pub at: Timestamp,
}

/// How many enabled users wait for a session, and how many have one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Queue {
    /// Those who are due, and under no running lease.
    pub waiting: u64,
    /// Those who are due, and under one.
    pub running: u64,
    /// How long the first of those who wait has been due.
    pub longest_wait: Duration,
}

impl Queue {
    /// A queue with these figures.
    pub fn new(waiting: u64, running: u64, longest_wait: Duration) -> Self {
        Self { waiting, running, longest_wait }
    }
}

/// Some of a user's contexts. To a store it is text without control characters: `*` for all of them, or
/// a path such as `/crm/contacts`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scope(String);

impl Schedule {
    /// A schedule with these parts.
    pub fn new(revision: u64, due: Timestamp, holder: Option<Holder>, marks: Vec<SyncMark>) -> Self {
        Self { revision, due, holder, marks }
    }

    /// Whether the user is dispatched, running or neither.
    pub fn state(&self) -> SessionState {
        match self.holder {
            Some(Holder { started: None, .. }) => SessionState::Dispatched,
            Some(Holder { session, .. }) => SessionState::Running(session),
            None => SessionState::Ended,
        }
    }
}

impl Holder {
    /// A holder with these parts.
    pub fn new(session: SessionId, started: Option<Timestamp>, until: Timestamp) -> Self {
        Self { session, started, until }
    }
}

impl SyncMark {
    /// A mark with these parts.
    pub fn new(scope: Scope, times: u64, at: Timestamp) -> Self {
        Self { scope, times, at }
    }
}

impl Scope {
    /// All of a user's contexts.
    pub fn all() -> Self {
        Self("*".into())
    }

    /// The contexts under a path: a connector, perhaps a domain, and then perhaps a collection.
    pub fn of(path: &[&str]) -> Self {
        let mut text = String::new();
        for name in path {
            text.push('/');
            for letter in name.chars() {
                match letter {
                    '/' | '%' | '\0'..='\x1f' | '\x7f'..='\u{9f}' => {
                        _ = write!(text, "%{:02X}", letter as u32)
                    }
                    _ => text.push(letter),
                }
            }
        }
        Self(text)
    }

    /// Asks the next session to call the accounts on a connector again. It is a path that no context has.
    pub(crate) fn resuming(connector: &ConnectorName) -> Self {
        Self::of(&[JournalEntry::OPERATOR, "resume", connector.as_str()])
    }

    /// The scope whose [text](Self::as_str) was stored.
    pub fn from_stored(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The text to store.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}
