//! At the start of a session: listing the accounts' folders, pairing them, and making or changing those that are behind.

use std::collections::BTreeSet;

use super::party::{self, Party};
use super::removal;
use crate::connector::{AdapterError, ErrorKind, FolderWrite};
use crate::reconcile::collections::plan::NewFolder;
use crate::reconcile::collections::{looks, pairing, plan, side};
use crate::reconcile::rules::lifetime;
use crate::record::{CollectionName, Target, Timestamp};
use crate::report::{FolderEvent, Status};
use crate::session::client::ContextClient;
use crate::session::error::Error;
use crate::session::fetch::ahead;
use crate::session::fetch::question::Question;
use crate::session::state::Session;
use crate::session::steps::opening::{self, Sample};
use crate::store::{CollectionId, Event, FollowedFolder, Presence, Scan};

/// How many pairs of a lost folder and a new one are compared by their rows, in one account.
const MOST_PROBES: usize = 64;

/// `known` are the user's contexts until now. Returns whether they have changed.
pub fn survey(session: &mut Session<'_>, known: &[ContextClient<'_>]) -> Result<bool, Error> {
    if session.user.accounts.iter().all(|account| account.follow.is_none()) {
        return Ok(false);
    }
    let folders = |session: &Session<'_>| {
        Vec::from_iter(
            session
                .store
                .ledger
                .accounts
                .iter()
                .flat_map(|it| &it.following)
                .flat_map(|it| it.folders.clone()),
        )
    };
    let (user, before, mut has_made) = (session.user.clone(), folders(session), false);
    let mut parties = party::parties(session, &user);
    for asker in parties.iter().flat_map(|party| &party.askers).flatten() {
        if is_due(session, asker, known) {
            party::following(session, asker).error = None;
        }
    }
    for party in &mut parties {
        let due =
            Vec::from_iter((0..party.sides.len()).filter(|at| is_due(session, &party.askers[*at][0], known)));
        for group in due.chunks(session.options.width()) {
            let askers =
                group.iter().map(|at| &party.askers[*at][0]).filter(|it| refusal(session, it).is_none());
            let questions = askers.map(|it| (it, Question::Folders(it.domain.name.clone()))).collect();
            ahead::ask(session, questions)?;
            group.iter().try_for_each(|at| list(session, party, *at))?;
        }
    }
    let blanks =
        Vec::from_iter(parties.iter().flat_map(|party| pairing::blanks(&party.sides, &party.family)));
    for mut party in parties {
        for at in 0..party.sides.len() {
            let asker = &party.askers[at][0];
            let known = session.store.ledger.folders(&asker.binding.connector, &asker.account);
            pairing::doubt_blanks(&mut party.sides[at], &party.family, &blanks, known);
            follow_moves(session, &mut party, at)?;
        }
        pair(session, &mut party)?;
        // Before any write, so that its result is not taken for a user's change if the session dies.
        party.save(session);
        session.store.commit()?;
        for at in 0..party.sides.len() {
            has_made |= write(session, &mut party, at)?;
            party.save(session);
            session.store.commit()?;
        }
    }
    Ok(has_made || folders(session) != before)
}

/// An account is listed whenever one of its contexts is to be read, or if it has none.
fn is_due(session: &Session<'_>, asker: &ContextClient<'_>, known: &[ContextClient<'_>]) -> bool {
    let mut own = known.iter().filter(|it| it.name == asker.name && it.is_followed).peekable();
    let is_left_out = |it: &ContextClient<'_>| {
        session.agenda.skipped.contains(&it.id) || session.agenda.resting.contains_key(&it.id)
    };
    asker.registered.settings.enabled && (own.peek().is_none() || !own.all(is_left_out))
}

/// Why an account must not be asked now.
fn refusal(session: &mut Session<'_>, asker: &ContextClient<'_>) -> Option<AdapterError> {
    let (now, until) = (session.now(), party::following(session, asker).retry_at);
    let wait = |until: Timestamp| {
        AdapterError::retry_after(until.duration_since(now), "the system has asked us to wait")
    };
    let parked = session.store.account(asker).parked.clone();
    parked.map(AdapterError::sign_in).or_else(|| until.filter(|until| *until > now).map(wait))
}

fn list(session: &mut Session<'_>, party: &mut Party<'_, '_>, at: usize) -> Result<(), Error> {
    let (asker, now) = (&party.askers[at][0], session.now());
    let listing = match refusal(session, asker) {
        Some(refusal) => Err(refusal),
        None => party.list(session, at)?,
    };
    let status = match listing {
        Ok(listing) => {
            let versions = listing.iter().filter_map(|it| {
                Some(((asker.name.clone(), it.folder.target.clone()), it.folder.version.clone()?))
            });
            session.survey.versions.extend(versions);
            party.sides[at].listing = Some(listing);
            Status::Synced
        }
        Err(error) => {
            let event = party.note_failure(session, at, &error);
            // Otherwise its contexts say so.
            if !party.sides[at].folders.iter().any(|it| it.is_present() && party.sides[at].gives(it)) {
                party.tell(session, at, "", event);
            }
            match error.kind() {
                ErrorKind::SignIn => Status::Parked(error.full_message()),
                kind => error.wait().map_or(Status::Failed { kind, message: error.full_message() }, |wait| {
                    Status::Waiting(now + wait)
                }),
            }
        }
    };
    let side = &party.sides[at];
    session
        .survey
        .statuses
        .extend(side.domains.iter().map(|it| ((side.name.clone(), it.clone()), status.clone())));
    Ok(())
}

/// A new folder that has the rows of one which is gone is that one, renamed or moved. Its contexts keep their links.
fn follow_moves(session: &mut Session<'_>, party: &mut Party<'_, '_>, at: usize) -> Result<(), Error> {
    let mut probes = 0;
    for lost in 0..party.sides[at].folders.len() {
        let (side, mut found) = (&party.sides[at], None);
        let folder = side.folders[lost].clone();
        let is_lost = side.lacks(&folder) && !folder.is_removed();
        let is_back = !folder.is_present() && side.listed(&folder.target).is_some();
        for new in Vec::from_iter(
            side.newcomers().filter(|_| is_lost).take(MOST_PROBES.saturating_sub(probes)).cloned(),
        ) {
            probes += 1;
            let sample =
                sample(session, party, at, (&folder.collection, &folder.target), &new.folder.target)?;
            if sample.unanswered > 0 {
                party.fail(
                    session,
                    at,
                    &new.folder.name,
                    &AdapterError::retry("it could not be compared with one that is gone"),
                );
                party.sides[at].listing = None;
                return Ok(());
            }
            // Under another name it may have only what a user saved of a folder that has vanished.
            if sample.is_same_data() && (sample.absent == 0 || new.folder.name == folder.name()) {
                found = Some(new.folder.clone());
                break;
            }
        }
        let is_its = |state: &&mut _| party.has(at, &folder.collection, state);
        for state in session
            .store
            .ledger
            .contexts
            .iter_mut()
            .filter(is_its)
            .filter(|it| it.target.as_ref() == Some(&folder.target))
        {
            state.is_returning |= is_back;
            if let Some(new) = &found {
                (state.target, state.scan) = (Some(new.target.clone()), Scan::All);
            }
        }
        if let Some(new) = &found {
            party.sides[at].folders[lost].target = new.target.clone();
        }
        if found.is_some() || is_back {
            party.save(session);
        }
    }
    Ok(())
}

/// Looks at `there` for the rows that a side's folder had.
fn sample(
    session: &mut Session<'_>,
    party: &Party<'_, '_>,
    at: usize,
    (collection, target): (&CollectionName, &Target),
    there: &Target,
) -> Result<Sample, Error> {
    let states = session
        .store
        .ledger
        .contexts
        .iter()
        .filter(|it| party.has(at, collection, it) && it.target.as_ref() == Some(target));
    let clients = Vec::from_iter(states.filter_map(|state| {
        let asker = party.askers[at].iter().find(|it| it.domain.name == state.domain)?;
        Some(ContextClient { id: state.id, context: asker.context.clone().target(there), ..asker.clone() })
    }));
    clients.iter().map(|client| opening::probe(session, client)).sum()
}

fn pair(session: &mut Session<'_>, party: &mut Party<'_, '_>) -> Result<(), Error> {
    let emptied = removal::emptied(session, party)?;
    pairing::note_presence(&mut party.sides, &emptied, session.store.lease.session);
    // Their records are not this folder's to take.
    let is_of_family = |domain| party.sides.iter().any(|side| side.domains.contains(domain));
    let old = session
        .store
        .ledger
        .contexts
        .iter()
        .filter(|it| is_of_family(&it.domain) && (it.is_dormant() || it.retired));
    let given = session.user.accounts.iter().filter(|it| it.follow.is_some()).flat_map(|it| &it.contexts);
    let taken =
        BTreeSet::from_iter(old.map(|it| it.collection.clone()).chain(given.map(|it| it.collection.clone())));
    pairing::pair(&mut party.sides, &party.family, &taken);
    let before = Vec::from_iter(
        side::collections(&party.sides)
            .iter()
            .filter_map(|it| Some(side::folders_of(&party.sides, it).next()?.1.clone())),
    );
    session.survey.reports.extend(looks::merge(&mut party.sides));
    for old in before {
        let is_source = |(_, it): &(_, &FollowedFolder)| it.owed.is_empty();
        let Some((side, new)) = side::folders_of(&party.sides, &old.collection).find(is_source) else {
            continue;
        };
        let after = new.shared.beyond(&old.shared).within(&old.shared);
        if let Some(domain) = new.domains.first().filter(|_| !after.is_empty()) {
            let event = Event::FolderChanged { before: old.shared.within(&after), after };
            session.store.note(
                CollectionId::new(domain, &old.collection),
                side.name.clone(),
                event,
                session.now(),
            );
        }
    }
    Ok(())
}

/// Makes and changes a side's folders, and then lists them again to see what it made of that. Returns whether it made any.
fn write(session: &mut Session<'_>, party: &mut Party<'_, '_>, at: usize) -> Result<bool, Error> {
    let (mut made, mut changed) = (Vec::new(), Vec::new());
    let mut due = plan::changes(&party.sides[at]).into_iter();
    while let Some(folder) = due.next() {
        let old = party.sides[at].folders[folder].clone();
        let event =
            match party.write(session, at, Some(&old.target), &FolderWrite::Change(old.owed.clone()))? {
                Ok(_) => FolderEvent::Changed(old.owed.clone()),
                Err(error) if error.kind() == ErrorKind::Rejected => {
                    FolderEvent::Refused(error.full_message())
                }
                Err(error) => {
                    party.fail(session, at, old.name(), &error);
                    due.for_each(|unsent| party.sides[at].folders[unsent].in_doubt = Default::default());
                    return Ok(false);
                }
            };
        party.tell(session, at, old.seen.name.as_deref().unwrap_or(&old.id), event);
        changed.push((folder, std::mem::take(&mut party.sides[at].folders[folder].owed)));
    }
    for new in plan::new_folders(&party.sides, at) {
        let domains =
            new.domains.iter().filter_map(|it| Some(session.setup.domain(it)?.domain.clone())).collect();
        let make = FolderWrite::Make { id: new.id.clone(), look: new.look.clone(), domains };
        let name = new.look.name.clone().unwrap_or_else(|| new.id.clone());
        match party.write(session, at, None, &make)? {
            Ok(target) => {
                party.tell(session, at, &name, FolderEvent::Made);
                made.push((new, target));
            }
            Err(error) => {
                party.fail(session, at, &name, &error);
                if error.kind() != ErrorKind::Rejected {
                    break;
                }
            }
        }
    }
    if made.is_empty() && changed.is_empty() {
        return Ok(false);
    }
    match party.list(session, at)? {
        Ok(listing) => party.sides[at].listing = Some(listing),
        // The next session pairs the new folders as it would any others.
        Err(error) => {
            party.fail(session, at, "", &error);
            return Ok(false);
        }
    }
    changed.iter().for_each(|(folder, sent)| looks::see_result(&mut party.sides[at], *folder, sent));
    made.iter().for_each(|(new, target)| adopt(session, party, at, new, target));
    Ok(!made.is_empty())
}

fn adopt(session: &mut Session<'_>, party: &mut Party<'_, '_>, at: usize, new: &NewFolder, target: &Target) {
    let side = &party.sides[at];
    let is_free = side.folders.iter().all(|it| it.target != *target || it.presence == Presence::Wanted);
    let Some(listed) = side.listed(target).filter(|_| is_free).cloned() else {
        return party.fail(
            session,
            at,
            new.look.name.as_ref().unwrap_or(&new.id),
            &AdapterError::retry("the system says that it made it, but does not list it"),
        );
    };
    // If it takes the place of one that is gone, none of that one's rows is there.
    lifetime::retire(&mut session.store.ledger, |state| party.has(at, &new.collection, state));
    pairing::enrol(&mut party.sides, at, &listed, &party.family, new.collection.clone());
    if let Some(folder) = party.sides[at].folders.last_mut() {
        (folder.seen, folder.owed) = (listed.folder.look, Default::default());
    }
}
