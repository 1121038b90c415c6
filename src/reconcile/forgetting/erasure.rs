//! An erased record keeps only the hashes of its keys, and the ids of the rows that have yet to go. A new row that has
//! one of those keys is held, and what it says is not stored.

use std::sync::Arc;

use super::fading;
use crate::reconcile::keys;
use crate::reconcile::rules::context::{CollectionRules, ContextRules};
use crate::reconcile::shared::withdrawal;
use crate::record::{Record, Timestamp};
use crate::store::{
    Admission, Bases, DeleteCause, Deletion, HubRecord, JoinHold, JournalEntry, Key, Link, Origin,
    RecordEntry, RowContent, RowPast, UnmatchedRow, UnmatchedState,
};

/// The keys by which a record that had these fields is known again.
pub fn keys_of(collection: &CollectionRules, fields: &Record, now: Timestamp) -> Arc<[Key]> {
    let record = HubRecord::new(fields.clone(), Origin::operator(now));
    keys::erased(keys::of_record(collection, &record).iter().copied())
}

/// The keys under which a row would find an erased record.
pub fn sought_by(collection: &CollectionRules, context: &ContextRules, row: &Record) -> Arc<[Key]> {
    let probe = keys::probe(collection, context, &context.view(row));
    keys::erased(probe.rules.into_iter().flatten().chain(probe.identities))
}

/// `keys` are those of all that the record has been.
pub fn erase(entry: &mut RecordEntry, keys: impl Iterator<Item = Key>, now: Timestamp) {
    let (record, links) = entry.parts_mut();
    let mut keys = Vec::from_iter(
        keys.chain(record.keys.iter().filter(|_| record.is_erased()).flat_map(|it| it.iter().copied())),
    );
    keys.sort_unstable();
    keys.dedup();
    fading::make_hollow(record);
    record.deleted = Some(Deletion::for_good(JournalEntry::operator(), DeleteCause::Erased, now));
    record.keys = Some(keys.into());
    for link in links.iter_mut() {
        withdrawal::end_pause(link);
        link.end_creating();
        link.intents.clear();
        (link.trouble, link.data) = (None, None);
        link.set_version(None);
        strip(link);
    }
    entry.wake_links(None);
}

/// Done whenever an erased record is saved, so that no decision can leave a value in it.
pub fn strip(link: &mut Link) {
    link.bases = Bases::default();
    link.past = RowPast::default();
    fading::forget_message(link);
    link.keys = Some(Arc::default());
    link.row_mut().into_iter().for_each(|row| row.suspect = None);
}

/// Whether a row has content that nobody has asked to sync.
pub fn is_unasked(row: &UnmatchedRow) -> bool {
    row.content().is_some() && matches!(row.admission, Admission::Open | Admission::Outlived { .. })
}

pub fn hold(row: &mut UnmatchedRow) {
    row.state = UnmatchedState::Held(RowContent::default(), JoinHold::Erased);
    (row.may_be_ours, row.needs_join) = (false, false);
}
