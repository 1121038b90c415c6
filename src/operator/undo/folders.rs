//! Taking back what a session did to a followed collection as a whole: a new name or colour, or a decision about its removal.

use super::result::FolderReversal;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{CollectionId, Event, JournalEntry, Presence};

/// `None` if it has been changed again since.
pub fn undo(session: &mut Session<'_>, entry: &JournalEntry) -> Result<Option<FolderReversal>, Error> {
    let (id, mut reversal) = (session.store.lease.session, None);
    let followed = session
        .store
        .ledger
        .accounts
        .iter_mut()
        .flat_map(|it| &mut it.following)
        .flat_map(|it| &mut it.folders);
    for folder in followed.filter(|it| {
        it.domains.iter().any(|domain| CollectionId::new(domain, &it.collection) == entry.collection)
    }) {
        let name = folder.name().to_owned();
        match (&entry.event, folder.presence) {
            (Event::FolderApproved, Presence::Approved) | (Event::FolderRejected, Presence::Wanted) => {
                folder.presence = Presence::Vanished(id);
                reversal = Some(FolderReversal { name, look: None });
            }
            (Event::FolderChanged { before, after }, _) if after.beyond(&folder.shared).is_empty() => {
                (folder.shared, folder.owed) =
                    (folder.shared.with(before), folder.owed.with(before).beyond(&folder.seen));
                reversal = Some(FolderReversal { name, look: Some(before.clone()) });
            }
            _ => {}
        }
    }
    match (&entry.event, &reversal) {
        (Event::FolderChanged { before, after }, Some(_)) => {
            let event = Event::FolderChanged { before: after.clone(), after: before.clone() };
            session.store.note(entry.collection, JournalEntry::operator(), event, session.now());
        }
        (Event::FolderApproved, None) => {
            return Err(Error::Refused(
                "that removal has been carried out or has lapsed; undo the sync that followed it".into(),
            ));
        }
        (Event::FolderRejected, None) => {
            return Err(Error::Refused(
                "that collection has been put back; remove it again, and you will be asked anew".into(),
            ));
        }
        _ => {}
    }
    Ok(reversal)
}
