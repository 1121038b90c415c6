//! What becomes of a delete once the guard or a person has decided.

use super::{Effects, Note, Scene, elements, tidy};
use crate::config::Operations;
use crate::store::{Deletion, Entry, Event, Link, Maker, Removal, Standing};

/// Carries out a delete that has passed the guard.
pub fn pass(scene: Scene<'_>, entry: &mut Entry, effects: &mut Effects) {
    let (side, Some((record, link))) = (scene.side, entry.linked(scene.side.id)) else { return };
    // A row that has left the filter is sent nothing, so it is never behind.
    let has_missed_edits = link.behind
        || link.withdraws && !elements::same_content(scene.domain(), &link.agreed, &record.fields);
    if link.standing != Standing::Gone {
        link.removal = Some(Removal::Approved);
    } else if record.deleted.is_some() {
        link.stand(Standing::Absent);
    } else if !side.gives.contains(Operations::DELETE) {
        link.stand(Standing::Removed);
    } else if has_missed_edits && !side.owns_existence {
        link.stand(Standing::Absent);
        effects.record(&side.connector, Event::DeleteLost);
        effects.notes.push(Note::DeleteUndone);
    } else {
        link.stand(Standing::Absent);
        record.deleted = Some(Deletion { connector: side.connector.clone(), by_owner: side.owns_existence });
        if side.owns_existence {
            super::merge::lose_to_delete(scene, record, &link.agreed, effects);
        }
        effects.record(&side.connector, obituary(entry));
        effects.notes.push(Note::Deleted);
        tidy::wake_others(entry, side.id);
    }
}

/// All that is left of a deleted record once its links have confirmed.
pub fn obituary(entry: &Entry) -> Event {
    Event::Deleted {
        fields: entry.record.as_ref().map(|record| record.fields.clone()).unwrap_or_default(),
        rows: entry.links.iter().filter_map(|link| link.row.clone()).collect(),
    }
}

/// A person has refused a held delete: the row is put back, or the copy becomes the user's own.
pub fn refuse(link: &mut Link) {
    match link.standing {
        Standing::Gone => link.stand(Standing::Absent),
        _ => (link.maker, link.removal) = (Maker::User, None),
    }
}
