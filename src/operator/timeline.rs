//! A record's past, worked out from its present and the journal.

use super::activity::result::Action;
use super::diff::{DiffKind, FieldChange};
use crate::config::{Domain, Rule};
use crate::reconcile::values::elements;
use crate::record::{FieldName, Record, Value};
use crate::store::{Entry, Event, JournalEntry};

/// A record at one time.
#[derive(Clone, Default)]
pub struct Moment {
    pub fields: Record,
    pub is_live: bool,
}

impl Moment {
    pub fn of(entry: &Entry) -> Self {
        let fields = entry.record().map(|record| record.fields.clone()).unwrap_or_default();
        Self { fields, is_live: entry.fields().is_some() }
    }

    /// The record as it was before these events, which are oldest first.
    pub fn before<'e>(
        &self,
        domain: &Domain,
        events: impl DoubleEndedIterator<Item = &'e JournalEntry>,
    ) -> Self {
        let mut moment = self.clone();
        for entry in events.rev() {
            match &entry.event {
                Event::Changed { field, before, after } => {
                    swap(domain, &mut moment.fields, field, after.as_ref(), before.as_ref())
                }
                Event::Deleted { fields, .. } => moment = Self { fields: fields.clone(), is_live: true },
                Event::Created { .. } | Event::Restored => moment.is_live = false,
                _ => {}
            }
        }
        moment
    }
}

/// Turns a cell's value `from` into `to`, unless it has another.
fn swap(domain: &Domain, fields: &mut Record, field: &FieldName, from: Option<&Value>, to: Option<&Value>) {
    if !matches!(domain.rule(field), Rule::Set(_)) {
        if fields.get(field) == from {
            fields.put(field, to);
        }
        return;
    }
    let mut set = fields.elements(field).to_vec();
    match from.map(|from| set.iter().position(|element| element == from)) {
        Some(Some(at)) => _ = set.splice(at..=at, to.cloned()),
        Some(None) => {}
        None => set.extend(to.cloned()),
    }
    fields.put(field, elements::to_value(set).as_ref());
}

/// Gives a cell the value `to`, whatever it has. In a set, the cell is that of `to`, or else of `from`.
pub fn force(
    domain: &Domain,
    fields: &mut Record,
    field: &FieldName,
    from: Option<&Value>,
    to: Option<&Value>,
) {
    let Rule::Set(rule) = domain.rule(field) else { return fields.put(field, to) };
    let mut set = fields.elements(field).to_vec();
    let place = |wanted: &Value| elements::pair(rule, std::slice::from_ref(wanted), &set)[0];
    match [to, from].into_iter().flatten().find_map(place) {
        Some(at) => _ = set.splice(at..=at, to.cloned()),
        None => set.extend(to.cloned()),
    }
    fields.put(field, elements::to_value(set).as_ref());
}

/// For each of one record's events, whether it came of merging a newly joined row.
pub fn of_joins(events: &[JournalEntry]) -> Vec<bool> {
    let (mut flags, mut join) = (vec![false; events.len()], None);
    for (entry, flag) in events.iter().zip(&mut flags).rev() {
        let source = (entry.session, &entry.connector);
        match entry.event {
            Event::Joined { .. } => join = Some(source),
            Event::Changed { .. } if join == Some(source) => *flag = true,
            // The value that lost is put down to the other system.
            Event::Lost { .. } | Event::SetAside { .. } => {}
            _ => join = None,
        }
    }
    flags
}

/// Whether an undo with no session named is about this event's.
pub fn is_change(event: &Event) -> bool {
    kind(event).is_some_and(|kind| kind != DiffKind::Join)
        || matches!(event, Event::Arrived { .. })
        || is_about_folder(event)
}

pub fn is_about_folder(event: &Event) -> bool {
    matches!(event, Event::FolderChanged { .. } | Event::FolderApproved | Event::FolderRejected)
}

pub fn kind(event: &Event) -> Option<DiffKind> {
    match event {
        Event::Created { .. } => Some(DiffKind::Create),
        Event::Joined { .. } => Some(DiffKind::Join),
        Event::Changed { .. } | Event::Split { .. } | Event::ChangeApproved => Some(DiffKind::Update),
        Event::Deleted { .. } | Event::DeleteApproved => Some(DiffKind::Delete),
        Event::Restored | Event::DeleteRejected | Event::ChangeRejected => Some(DiffKind::Restore),
        Event::DeleteHeld => Some(DiffKind::Hold),
        Event::Moved { .. } => Some(DiffKind::Move),
        Event::ChangeHeld => Some(DiffKind::HoldChange),
        Event::Lost { .. } | Event::SetAside { .. } | Event::DeleteLost => None,
        Event::Withdrawn | Event::Erased | Event::Arrived { .. } => None,
        Event::FolderChanged { .. } | Event::FolderApproved | Event::FolderRejected => None,
        Event::Unlinked { .. } | Event::Merged { .. } | Event::Undid { .. } => None,
    }
}

/// What a session was, given what its other events have shown and one more of them.
pub fn action(so_far: Action, entry: &JournalEntry) -> Action {
    match entry.event {
        Event::Undid { session } => Action::Undo(session),
        Event::Split { .. } => Action::Split,
        Event::Merged { .. } => Action::Merge,
        Event::DeleteApproved | Event::ChangeApproved | Event::FolderApproved => Action::Approve,
        Event::DeleteRejected | Event::ChangeRejected | Event::FolderRejected => Action::Reject,
        // A sync deletes, in the operator's name, the rows that came back and were rejected.
        Event::Deleted { .. } => so_far,
        _ if so_far == Action::Sync && entry.connector == JournalEntry::OPERATOR => Action::BringBack,
        _ => so_far,
    }
}

pub fn field_changes<'e>(events: impl IntoIterator<Item = &'e Event>) -> Vec<FieldChange> {
    let change = |event: &Event| match event {
        Event::Changed { field, before, after } => {
            Some(FieldChange::new(field, before.as_ref(), after.as_ref()))
        }
        _ => None,
    };
    events.into_iter().filter_map(change).collect()
}

/// The last delete among these events, and the fields that it took.
pub fn last_delete<'e>(
    events: impl DoubleEndedIterator<Item = &'e JournalEntry>,
) -> Option<(&'e JournalEntry, &'e Record)> {
    events.rev().find_map(|entry| match &entry.event {
        Event::Deleted { fields, .. } => Some((entry, fields)),
        _ => None,
    })
}
