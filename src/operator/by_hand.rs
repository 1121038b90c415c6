//! Changes that a person makes to a hub record. Every system is owed them, as it is a user's edits.

use super::timeline;
use crate::config::{Domain, Rule};
use crate::reconcile::effects::Effects;
use crate::reconcile::guard::deletes;
use crate::reconcile::read::unmatched;
use crate::reconcile::rules::context::{CollectionRules, Env};
use crate::reconcile::{edit, references};
use crate::record::{ConnectorName, Record, RowId, Timestamp, Value};
use crate::store::{
    Admission, Body, ContextId, Deletion, Entry, Event, HubRecord, JournalEntry, Link, LinkState, LinkedRow,
    Maker, Origin, RecordEntry,
};

pub fn edit(domain: &Domain, entry: &mut Entry, fields: Record, now: Timestamp, effects: &mut Effects) {
    edit::edit(domain, entry, fields, &Origin::operator(now), effects);
}

/// Brings a deleted record back. `fields` are its last, for when only the journal has it.
pub fn restore(entry: &mut Entry, fields: &Record, now: Timestamp, effects: &mut Effects) {
    if entry.record().is_none() {
        entry.body =
            Body::from(RecordEntry::new(HubRecord::new(fields.clone(), Origin::operator(now)), Vec::new()));
    }
    let Some(entry) = entry.body.record_mut() else { return };
    entry.record.deleted = None;
    if std::mem::take(&mut entry.record.is_hollow) {
        (entry.record.fields, entry.record.keys) = (fields.clone(), None);
    }
    entry.links_mut().iter_mut().filter(|link| link.is_gone()).for_each(Link::set_missing);
    effects.record(&JournalEntry::operator(), Event::Restored);
    entry.wake_links(None);
}

/// Makes a row that was left behind the record's again. The next extract reads it, and merges as in a join.
pub fn relink(collection: &CollectionRules, entry: &mut RecordEntry, context: ContextId, row: RowId) {
    let mut link =
        Link::new(context, LinkState::Live(LinkedRow { echo_pending: true, ..LinkedRow::new(row) }));
    link.is_unannounced = collection.is_referred_to;
    link.owes_write = true;
    entry.put_link(link);
}

pub fn is_users_own(link: &Link) -> bool {
    link.is_present() && link.maker == Maker::User
}

/// Deletes a record and the copies that the hub made. Returns the systems whose users' own rows stay.
pub fn retire(
    collection: &CollectionRules,
    entry: &mut RecordEntry,
    now: Timestamp,
    effects: &mut Effects,
) -> Vec<ConnectorName> {
    let (deleted, mut spared) = (deletes::deleted_event(entry), Vec::new());
    for link in entry.links_mut().extract_if(.., |link| is_users_own(link)) {
        let Some(context) = collection.context(link.context) else { continue };
        // Without a revision, not even an edit brings the record back.
        let admission = Admission::Outlived { revision: None, is_intact: link.is_intact_copy };
        let env = Env::new(collection, context, now);
        let Some(row) = unmatched::leave_behind(env, &link, admission, &context.view(&link.bases.seen))
        else {
            continue;
        };
        effects.record(&context.connector, Event::Unlinked { row: row.id.clone() });
        effects.detached.push(row.into());
        spared.push(context.connector.clone());
    }
    entry.record.deleted = Some(Deletion::new(JournalEntry::operator(), now));
    effects.record(&JournalEntry::operator(), deleted);
    entry.wake_links(None);
    spared
}

/// `fields` with the value that lost in this event. `None` if the hub cannot hold that.
pub fn with_loser(domain: &Domain, fields: &Record, event: &Event) -> Option<Record> {
    let mut fields = fields.clone();
    match event {
        Event::SetAside { value: Some(value), .. } | Event::Lost { value: Some(value), .. }
            if references::is_unresolved(value) =>
        {
            return None;
        }
        Event::SetAside { field, value, .. } => fields.put(field, value.as_ref()),
        Event::Lost { field, value, kept } => {
            let group = Rule::Group(field.clone());
            let members = Vec::from_iter(domain.fields.iter().filter(|(_, it)| it.rule == group));
            match value.as_ref().and_then(Value::as_structure).filter(|_| !members.is_empty()) {
                Some(parts) => {
                    members.into_iter().for_each(|(member, _)| fields.put(member, parts.get(member)))
                }
                None => timeline::force(domain, &mut fields, field, kept.as_ref(), value.as_ref()),
            }
        }
        _ => return None,
    }
    Some(fields)
}
