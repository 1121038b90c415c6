//! A folder that is gone: holding it, and once a person has approved, removing its collection everywhere.
//!
//! Its records are deleted as any others, so an edit beats that and an undo takes it back. The other folders go only
//! when they are empty.

use std::collections::BTreeSet;

use super::party::{self, Party};
use crate::connector::{ErrorKind, FolderWrite};
use crate::reconcile::collections::{plan, side};
use crate::reconcile::guard::decision::BatchDecision;
use crate::reconcile::guard::deletes;
use crate::reconcile::rules::lifetime;
use crate::record::CollectionName;
use crate::report::{Batch, FolderEvent, Hold, Samples, Status};
use crate::session::client::{Layout, SyncContext};
use crate::session::commit::draft::Draft;
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::session::steps::holds;
use crate::store::{CollectionId, DeleteStage, Event, HoldKind, Mark, Presence};

/// The contexts of the same folder, in all its domains.
fn fellows<'l>(layout: &'l Layout<'_>, context: SyncContext<'l>) -> impl Iterator<Item = SyncContext<'l>> {
    let own = context.client;
    let is_of_family = move |it: &SyncContext<'_>| {
        it.domain().name == own.domain.name || it.domain().is_scheduled() && own.domain.is_scheduled()
    };
    layout.all_contexts().filter(is_of_family).filter(move |it| {
        (&it.client.name, &it.client.context.target, &it.client.context.collection)
            == (&own.name, &own.context.target, &own.context.collection)
    })
}

/// The hold of a folder that has vanished. It is shown in the first of the folder's contexts.
pub fn hold(
    session: &Session<'_>,
    layout: &Layout<'_>,
    context: SyncContext<'_>,
) -> Result<Option<Hold>, Error> {
    let Presence::Vanished(since) = context.client.presence else { return Ok(None) };
    if fellows(layout, context).next().is_none_or(|first| first.id != context.id) {
        return Ok(None);
    }
    let (mut records, kind) = (Samples::default(), HoldKind::Vanished);
    for fellow in fellows(layout, context) {
        let part = holds::sample(session, fellow.id, Mark::Linked, |entry| Some(fellow.describe(entry)))?;
        records.count += part.count;
        records.samples.extend(part.samples);
    }
    records.samples.truncate(session.setup.settings.report_samples);
    let (batch, connector) = (Batch { context: context.id, session: since, kind }, context.connector.clone());
    Ok(Some(Hold {
        batch,
        kind,
        connector,
        out_of: records.count,
        records,
        fields: Vec::new(),
        as_of: None,
        stops_writes: true,
    }))
}

/// Notes what a person has said of a vanished folder. Approval holds wherever else its collection has vanished.
pub fn decide(session: &mut Session<'_>, context: SyncContext<'_>, decision: BatchDecision) {
    let event = if matches!(decision, BatchDecision::Approve) {
        Event::FolderApproved
    } else {
        Event::FolderRejected
    };
    session.store.note(context.collection.id, context.connector.clone(), event, session.now());
    let user = session.user.clone();
    for mut party in party::parties(session, &user) {
        for side in party.sides.iter_mut().filter(|it| it.domains.contains(&context.domain().name)) {
            let is_own = side.name == context.client.name;
            for folder in
                side.folders.iter_mut().filter(|it| it.collection == context.client.context.collection)
            {
                folder.presence = match (folder.presence, decision) {
                    (Presence::Vanished(_), BatchDecision::Approve) => Presence::Approved,
                    (Presence::Vanished(_), BatchDecision::Reject) if is_own => Presence::Wanted,
                    (other, _) => other,
                };
            }
        }
        party.save(session);
    }
}

/// Whether its folder's removal was approved, and this session has seen that it is still gone.
fn is_due(session: &Session<'_>, context: SyncContext<'_>) -> bool {
    let listing = session.survey.statuses.get(&(context.client.name.clone(), context.domain().name.clone()));
    context.client.presence == Presence::Approved
        && listing == Some(&Status::Synced)
        && !session.slice.has_yielded
}

/// Deletes the records that were in such a folder.
pub fn delete_records(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<(), Error> {
    if !is_due(session, context) {
        return Ok(());
    }
    session.update_marked(context, Mark::Linked, |session, page| {
        let env = session.env(context);
        for (entry, effects) in page.iter_mut().filter_map(Draft::record_mut) {
            entry.link_mut(context.id).into_iter().for_each(|link| link.set_gone(DeleteStage::Approved));
            deletes::advance(env, entry, DeleteStage::Approved, effects);
        }
        session.checkpoint()
    })
}

fn has_records(
    session: &Session<'_>,
    party: &Party<'_, '_>,
    collection: &CollectionName,
) -> Result<bool, Error> {
    for domain in
        BTreeSet::from_iter(side::folders_of(&party.sides, collection).flat_map(|(_, it)| &it.domains))
    {
        let mut walk = Walk::collection(CollectionId::new(domain, collection));
        while let Some(page) = session.store.next_page(&mut walk)? {
            if page.iter().any(|entry| entry.fields().is_some()) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The collections that were removed and have no record. One that has any, by an edit or an undo, is to be made again.
pub(super) fn emptied(
    session: &Session<'_>,
    party: &mut Party<'_, '_>,
) -> Result<BTreeSet<CollectionName>, Error> {
    let mut emptied = BTreeSet::new();
    for collection in side::collections(&party.sides) {
        let has = |presence: fn(Presence) -> bool| {
            side::folders_of(&party.sides, &collection).any(|(_, it)| presence(it.presence))
        };
        if has(|it| matches!(it, Presence::Removed(_))) && !has(|it| it == Presence::Approved) {
            match has_records(session, party, &collection)? {
                true => plan::keep(&mut party.sides, &collection),
                false => _ = emptied.insert(collection),
            }
        }
    }
    Ok(emptied)
}

/// Has each collection made again that was removed, and has got a record since.
pub fn keep_those_with_records(session: &mut Session<'_>) -> Result<(), Error> {
    let user = session.user.clone();
    party::parties(session, &user)
        .into_iter()
        .try_for_each(|mut party| emptied(session, &mut party).map(|_| party.save(session)))
}

/// At the end of a session: removes the folders that are now empty, and forgets the collections that no undo can bring back.
pub fn finish(session: &mut Session<'_>, layout: &Layout<'_>) -> Result<(), Error> {
    if session.slice.has_yielded || layout.clients.values().all(|it| it.presence == Presence::Present) {
        return Ok(());
    }
    let (user, now) = (session.user.clone(), session.now());
    for mut party in party::parties(session, &user) {
        for side in &mut party.sides {
            for folder in side.folders.iter_mut().filter(|it| it.presence == Presence::Approved) {
                let is_its = |it: &SyncContext<'_>| {
                    it.client.name == side.name
                        && it.client.context.collection == folder.collection
                        && folder.domains.contains(&it.domain().name)
                };
                if layout.all_contexts().filter(is_its).all(|it| is_due(session, it)) {
                    folder.presence = Presence::Removed(now);
                }
            }
        }
        let removed = Vec::from_iter((0..party.sides.len()).flat_map(|at| {
            party.sides[at].folders.iter().filter(|it| it.is_removed()).map(move |it| (at, it.clone()))
        }));
        let emptied = emptied(session, &mut party)?;
        for (at, old) in removed {
            if party.sides[at].folder(&old.collection).is_some_and(|it| it.presence == Presence::Wanted) {
                party.tell(session, at, old.name(), FolderEvent::Kept);
            }
        }
        for collection in emptied {
            for at in 0..party.sides.len() {
                remove(session, layout, &mut party, at, &collection)?;
            }
            let is_old = |it: Presence| matches!(it, Presence::Removed(since) if since + session.setup.settings.keep_journal < now);
            if side::folders_of(&party.sides, &collection).all(|(_, it)| is_old(it.presence)) {
                lifetime::retire(&mut session.store.ledger, |state| {
                    (0..party.sides.len()).any(|at| party.has(at, &collection, state))
                });
                party.sides.iter_mut().for_each(|side| side.folders.retain(|it| it.collection != collection));
            }
        }
        party.save(session);
    }
    Ok(())
}

fn remove(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    party: &mut Party<'_, '_>,
    at: usize,
    collection: &CollectionName,
) -> Result<(), Error> {
    let side = &party.sides[at];

    let Some(folder) = side.folder(collection).filter(|it| it.is_present() && side.receives(it)).cloned()
    else {
        return Ok(());
    };
    let is_its = |it: &SyncContext<'_>| {
        it.client.name == side.name
            && it.client.context.target.as_ref() == Some(&folder.target)
            && folder.domains.contains(&it.domain().name)
    };
    for context in layout.all_contexts().filter(is_its) {
        let progress = session.progress(context.id);
        if !progress.is_extracted
            || progress.report.status != Status::Synced
            || session.store.has(context.id, Mark::Linked)?
        {
            return Ok(());
        }
    }
    let event = match party.write(session, at, Some(&folder.target), &FolderWrite::Remove)? {
        Ok(_) => {
            let own = party.sides[at].folders.iter_mut().filter(|it| it.collection == *collection);
            own.for_each(|it| it.presence = Presence::Removed(session.now()));
            FolderEvent::Removed
        }
        Err(error) if error.kind() == ErrorKind::Rejected => FolderEvent::Refused(error.full_message()),
        Err(error) => party.note_failure(session, at, &error),
    };
    party.tell(session, at, folder.name(), event);
    Ok(())
}

/// Whether a context's folder is gone for good, so that nothing more need be said of it.
pub fn is_over(session: &Session<'_>, context: SyncContext<'_>) -> bool {
    let client = context.client;
    let mut folders = session.store.ledger.folders(&client.binding.connector, &client.account).iter();
    let own = folders
        .find(|it| it.collection == client.context.collection && it.domains.contains(&client.domain.name));
    client.presence != Presence::Present && own.is_none_or(|folder| folder.is_removed())
}
