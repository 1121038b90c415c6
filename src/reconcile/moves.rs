//! A row that leaves one collection and appears in another of its account has moved. Its record goes with it, so that
//! edits made meanwhile are kept, and nothing is taken for a delete.

use super::effects::Effects;
use super::guard::deletes;
use super::keys;
use super::rules::context::{CollectionRules, ContextRules, Env};
use crate::record::{Record, RecordId, RowId};
use crate::store::{Action, Bases, Deletion, Event, HubRecord, Key, Link, LinkState, LinkedRow, RecordEntry};

/// What a row is known by in any collection: its identity, or else its whole content. `view` is in the hub's names, and
/// `space` is any one collection of the domain.
pub fn key(space: &CollectionRules, view: &Record) -> Option<Key> {
    keys::identities(space, view).first().copied().or_else(|| keys::by_rule(space, view).pop()?.pop())
}

/// The record as it starts in its new collection.
pub fn new_entry(old: &RecordEntry) -> RecordEntry {
    RecordEntry::new(HubRecord { keys: None, bridged: None, ..old.record.clone() }, Vec::new())
}

/// The link of a row that now has this id in the context `to`. The row has yet to be read there. `is_alike` says that the
/// two contexts see rows in the same way, so that the bases hold; otherwise the row is joined.
pub fn carry(link: &Link, [from, to]: [&ContextRules; 2], is_alike: bool, row: &RowId) -> Link {
    let mut new =
        Link::new(to.id, LinkState::Live(LinkedRow { echo_pending: true, ..LinkedRow::new(row.clone()) }));
    new.maker = link.maker;

    if is_alike && link.bases.revision == from.revision() {
        new.bases = Bases { revision: to.revision(), ..link.bases.clone() };
        new.intents = link.intents.iter().filter(|it| it.action != Action::Delete).cloned().collect();
        new.owes_write = link.owes_write;
    }
    new
}

/// Deletes the record from the collection that it has left. `env` is the context in which its user moved it.
pub fn leave(env: Env<'_>, old: &mut RecordEntry, into: RecordId, effects: &mut Effects) {
    let connector = &env.context.connector;
    effects.record(connector, Event::Moved { into });
    effects.record(connector, deletes::deleted_event(old));
    // An edit of a row that is left behind must not bring the record back beside its new self, so it is a conflict.
    old.record.deleted = Some(Deletion { beats_edits: true, ..Deletion::new(connector.clone(), env.now) });
    old.links_mut().iter_mut().filter(|link| link.is_gone()).for_each(Link::set_missing);
    old.wake_links(None);
}
