//! A record's link, to and from its stored form.

use super::difference::Difference;
use super::form::{FieldNames, StoredIntent, StoredLink, StoredPause, StoredState, StoredSuspect};
use crate::record::Record;
use crate::store::Revision;
use crate::store::entry::bases::{Bases, Targets};
use crate::store::entry::hub_record::{CellId, HubRecord};
use crate::store::entry::link::{DeleteStage, Link, LinkState, LinkedRow, Pause, RowPast};
use crate::store::entry::suspect::{Before, Suspect};

pub fn write(link: &Link, hub: &Record) -> StoredLink {
    let (bases, past) = (&link.bases, &link.past);
    let state = match link.state() {
        LinkState::Missing { .. } => StoredState::Missing,
        LinkState::Creating => StoredState::Creating,
        LinkState::Live(_) => StoredState::Live,
        LinkState::Paused(_, Pause::RowEdited) => StoredState::Paused(StoredPause::Row),
        LinkState::Paused(_, Pause::RecordFiltered { .. }) => StoredState::Paused(StoredPause::Record),
        LinkState::Gone { .. } => StoredState::Gone,
        LinkState::Removed { .. } => StoredState::Removed,
    };
    StoredLink {
        context: link.context,
        state,
        row: link.row_id().cloned(),
        version: link.version().cloned(),
        revision: bases.revision.map_or(0, |revision| revision.0),
        behind: link.owes_write,
        echo: link.is_echo_pending(),
        local_edits: bases.local_edits.clone(),
        contested: bases.contested.clone(),
        respellings: bases.respellings.clone(),
        is_faded: bases.is_faded,
        maker: link.maker,
        is_intact: link.is_intact_copy,
        withdraws: link.withdraws,
        is_unannounced: link.is_unannounced,
        stage: link.delete_stage().or(link.is_taken_back().then_some(DeleteStage::Approved)),
        suspect: link.suspect().map(|suspect| Box::new(write_suspect(suspect.clone(), state))),
        born: past.born,
        formers: past.formers.clone(),
        buried: past.buried,
        overwritten: past.overwritten.clone(),
        trouble: link.trouble.clone(),
        create_key: None,
        data: link.data.clone(),
        keys: link.keys.clone(),
        resend: FieldNames::List(bases.resend.clone()),
        unconfirmed: bases.unconfirmed.clone(),
        seen: Difference::between(hub, &bases.seen),
        agreed: Difference::between(hub, &bases.agreed),
        intents: link.intents.iter().map(|intent| StoredIntent::new(intent, hub)).collect(),
        targets: bases.targets.rows.iter().map(|(key, record)| (*key, *record)).collect(),
        uids: bases.targets.uids.clone(),
        modified: link.modified,
        due: link.due,
    }
}

/// `None` if it cannot be a record's link.
pub fn read(stored: StoredLink, record: &HubRecord) -> Option<Link> {
    let (hub, stage, last_row) = (&record.fields, stored.stage, stored.row);
    let suspect = stored.suspect.map(|suspect| Box::new(read_suspect(*suspect)));
    let row = |id| LinkedRow { id, version: stored.version, echo_pending: stored.echo, suspect };
    let state = match stored.state {
        StoredState::Missing => {
            LinkState::Missing { last_row, is_taken_back: stage == Some(DeleteStage::Approved) }
        }
        StoredState::Creating => LinkState::Creating,
        StoredState::Live => LinkState::Live(row(last_row?)),
        StoredState::Paused(StoredPause::Row) => LinkState::Paused(row(last_row?), Pause::RowEdited),
        StoredState::Paused(StoredPause::Record) => {
            LinkState::Paused(row(last_row?), Pause::RecordFiltered { retraction: stage })
        }
        StoredState::Gone if record.deleted.is_some() => {
            LinkState::Gone { last_row, stage: stage.unwrap_or(DeleteStage::Approved) }
        }
        StoredState::Gone => LinkState::Gone { last_row, stage: stage.unwrap_or(DeleteStage::Proposed) },
        StoredState::Removed => LinkState::Removed { last_row },
        StoredState::New(_) | StoredState::Held(..) | StoredState::KeptOut(_) | StoredState::LostCreate => {
            return None;
        }
    };
    // Format 1 would have sent its second offers over values that may be a user's.
    let (resend, second_offers) = stored.resend.split();
    let mut unconfirmed = stored.unconfirmed;
    unconfirmed.extend(second_offers.iter().map(CellId::of_field));
    let bases = Bases {
        revision: (stored.revision > 0).then_some(Revision(stored.revision)),
        seen: stored.seen.apply_to(hub),
        agreed: stored.agreed.apply_to(hub),
        targets: Targets { rows: stored.targets.into_iter().collect(), uids: stored.uids },
        unconfirmed,
        contested: stored.contested,
        local_edits: stored.local_edits,
        resend,
        respellings: stored.respellings,
        is_faded: stored.is_faded,
    };
    Some(Link {
        context: stored.context,
        state,
        bases,
        intents: stored.intents.into_iter().map(|intent| intent.read(hub)).collect(),
        owes_write: stored.behind,
        trouble: stored.trouble,
        maker: stored.maker,
        is_intact_copy: stored.is_intact,
        withdraws: stored.withdraws,
        is_unannounced: stored.is_unannounced,
        past: RowPast {
            born: stored.born,
            buried: stored.buried,
            formers: stored.formers,
            overwritten: stored.overwritten,
        },
        modified: stored.modified,
        data: stored.data,
        keys: stored.keys,
        due: stored.due,
    })
}

fn write_suspect(suspect: Suspect, present: StoredState) -> StoredSuspect {
    let before = match suspect.before {
        Before::Present => present,
        Before::Gone => StoredState::Gone,
        Before::Missing => StoredState::Missing,
        Before::Removed => StoredState::Removed,
    };
    StoredSuspect {
        review: suspect.review,
        changes: suspect.changes,
        held: suspect.held,
        has_grown: suspect.has_grown,
        disputed: suspect.disputed,
        before,
        fields: suspect.fields,
        version: suspect.version,
        modified: suspect.modified,
        data: suspect.data,
        read_at: suspect.read_at,
        is_reported: suspect.is_reported,
    }
}

fn read_suspect(stored: StoredSuspect) -> Suspect {
    let before = match stored.before {
        StoredState::Gone => Before::Gone,
        StoredState::Missing => Before::Missing,
        StoredState::Removed => Before::Removed,
        _ => Before::Present,
    };
    Suspect {
        review: stored.review,
        changes: stored.changes,
        held: stored.held,
        has_grown: stored.has_grown,
        disputed: stored.disputed,
        before,
        fields: stored.fields,
        version: stored.version,
        modified: stored.modified,
        data: stored.data,
        read_at: stored.read_at,
        is_reported: stored.is_reported,
    }
}
