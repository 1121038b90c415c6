//! What a decision has to tell the session, besides the entry that it changed.

use crate::record::{ConnectorName, FieldName, Value};
use crate::store::{Body, ContextId, Event};

#[derive(Debug, Default)]
pub struct Effects {
    /// For the journal, each with the system that it came from.
    pub events: Vec<(ConnectorName, Event)>,
    /// For the report of the context being worked on.
    pub notes: Vec<Note>,
    /// Rows and creates that have left the record, each to become an entry of its own.
    pub detached: Vec<Body>,
}

#[derive(Debug)]
pub enum Note {
    /// The row has become a new record.
    Created,
    /// The row has been tied to a record that the hub had.
    Joined,
    /// The row's edit has changed the hub record.
    Updated,
    /// The row's delete has deleted the hub record.
    Deleted,
    /// Its user may no longer see the row, so their copies go.
    Withdrawn,
    /// The row's delete has taken its user off a record that others keep.
    Left,
    /// The row had changed only by our own write.
    Echo,
    /// A filter keeps the row from syncing.
    Filtered,
    /// Another context's filter keeps this new record from it.
    KeptFrom(ContextId),
    /// An edit elsewhere beat this context's delete, or its edit beat a delete elsewhere.
    DeleteUndone,
    /// The system did not keep these fields as they were sent.
    Altered(Vec<FieldName>),
    /// Another program mangled these fields of the row, which was not taken for an edit.
    Damaged(Vec<FieldName>),
    /// These fields may hold a user's edit or the system's doing, and are left as they are.
    Unconfirmed(Vec<FieldName>),
    Conflict {
        field: FieldName,
        kept: Option<Value>,
        winner: ConnectorName,
        lost: Option<Value>,
        loser: ConnectorName,
    },
}

impl Effects {
    pub fn record(&mut self, connector: &ConnectorName, event: Event) {
        self.events.push((connector.clone(), event));
    }

    /// Journals and reports a conflict. Each value comes with the system in which it was entered.
    pub fn conflict(
        &mut self,
        field: &FieldName,
        (kept, winner): (Option<&Value>, &ConnectorName),
        (lost, loser): (Option<&Value>, &ConnectorName),
    ) {
        let (field, kept, lost) = (field.clone(), kept.cloned(), lost.cloned());
        self.record(loser, Event::Lost { field: field.clone(), value: lost.clone(), kept: kept.clone() });
        self.notes.push(Note::Conflict { field, kept, winner: winner.clone(), lost, loser: loser.clone() });
    }

    /// Reports that a field is left as found, together with any that were just before it.
    pub fn unconfirmed(&mut self, field: &FieldName) {
        match self.notes.last_mut() {
            Some(Note::Unconfirmed(fields)) if fields.contains(field) => {}
            Some(Note::Unconfirmed(fields)) => fields.push(field.clone()),
            _ => self.notes.push(Note::Unconfirmed(vec![field.clone()])),
        }
    }

    pub fn append(&mut self, mut other: Self) {
        self.events.append(&mut other.events);
        self.detached.append(&mut other.detached);
        for note in other.notes {
            match note {
                Note::Unconfirmed(fields) => fields.iter().for_each(|field| self.unconfirmed(field)),
                note => self.notes.push(note),
            }
        }
    }
}
