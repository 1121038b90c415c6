//! Moving a record's rows in their systems, and then the record in the hub.

use std::collections::BTreeMap;

use super::passage::{Move, Passage};
use crate::connector::{Read, Row};
use crate::reconcile::moves;
use crate::reconcile::read::hints::ChangeHint;
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::write::outcome;

use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::error::{Error, Stop};
use crate::session::fetch::calls;
use crate::session::state::Session;
use crate::session::steps::pages;
use crate::store::{Body, ContextId, Event, Lookup, UnmatchedRow};

/// Has each system move the rows that are not where their records go. A move that meets a failure is put off.
pub fn move_rows(session: &mut Session<'_>, found: &mut Vec<Move<'_>>) -> Result<(), Error> {
    let mut routes = BTreeMap::<[ContextId; 2], Vec<&mut Passage<'_>>>::new();
    for passage in found.iter_mut().flat_map(|it| &mut it.rows).filter(|it| !it.has_landed()) {
        routes.entry([passage.at.0.id, passage.contexts[1].id]).or_default().push(passage);
    }
    let mut unsure = Vec::new();
    for (route, mut passages) in routes {
        let (from, to) = (passages[0].at.0, passages[0].contexts[1]);
        for batch in passages.chunks_mut(from.capabilities.batch_size.max(1)) {
            let (ids, mut answers) = (Vec::from_iter(batch.iter().map(|it| it.at.1.clone())), None);
            // Were a row to move unseen, a create there could double it.
            session.attempt(to.client, |session| {
                [from, to].iter().for_each(|it| session.store.state(it.id).folder_version = None);
                let target = to.client.context.target.as_ref();
                let moved = calls::once(session, from.client, |connector, call| {
                    connector.move_rows(call, &ids, target)
                })?;
                answers = Some(moved).filter(|it| it.len() == ids.len());
                answers
                    .as_ref()
                    .map(drop)
                    .ok_or_else(|| Stop::breach("it did not answer for each row that it was to move"))
            })?;
            unsure.extend(answers.is_none().then_some(route));
            for (passage, id) in batch.iter_mut().zip(answers.into_iter().flatten()) {
                if let Some(id) = id {
                    passage.at = (to, id);
                    session.report(to.id).written.moved += 1;
                }
            }
        }
    }
    let is_unsure =
        |it: &mut Move<'_>| it.rows.iter().any(|row| unsure.contains(&[row.at.0.id, row.contexts[1].id]));
    found.extract_if(.., is_unsure).for_each(|it| it.put_off(session));
    Ok(())
}

/// A row that has stayed behind is deleted with the old record, and the new one is owed a copy.
pub fn move_record(session: &mut Session<'_>, Move { mut record, rows }: Move<'_>) -> Result<(), Error> {
    let from = record.id;
    let (Some(Passage { contexts: [source, home], .. }), Some((old, effects))) =
        (rows.first(), record.record_mut())
    else {
        return Ok(());
    };
    let mut new = session.store.draft(home.collection, Body::from(moves::new_entry(old)));
    new.effects.record(&home.connector, Event::Arrived { from });
    let (mut read, mut emptied) = (Vec::new(), Vec::new());
    for passage in rows.iter().filter(|it| it.has_landed() || it.arrival.is_some()) {
        let Passage { contexts: [from, to], at: (_, row), arrival } = passage;
        let (seen, is_free) = (take_arrival(session, passage)?, release(session, passage)?);
        let (Some(link), Some(entry), true) = (old.link(from.id), new.body.record_mut(), is_free) else {
            continue;
        };
        // A copy beside the first row may be older than the link's bases, and its values would then pass for edits.
        let is_copy = arrival.is_some() && !link.is_gone();
        entry.put_link(moves::carry(link, [from.rules, to.rules], !is_copy && are_alike([*from, *to]), row));
        emptied.extend((!is_copy).then_some(from.id));
        read.extend(seen.map(|row| (passage, row)));
    }
    moves::leave(session.env(*source), old, new.id, effects);
    old.links_mut().retain(|link| !emptied.contains(&link.context));
    session.save(*source, &mut record);
    for (passage, row) in read {
        let to = passage.contexts[1];
        new.link_mut(to.id).into_iter().for_each(|link| link.set_echo_pending(false));
        let found = vec![(&mut new, row.id.clone(), Read::Found(row))];
        pages::take_in(session, to, session.now(), found, ReadReason::Reported)?;
        match passage.has_landed() {
            true => session.report(to.id).taken.moved += 1,
            false => leave_astray(session, &mut new, passage),
        }
        session.save(to, &mut new);
    }
    session.save(*home, &mut new);
    Ok(())
}

/// Takes in the rows that have been moved back to their record's collection. The join ties each to its link again.
pub fn welcome_back(session: &mut Session<'_>, back: &Move<'_>) -> Result<(), Error> {
    for passage in &back.rows {
        let (context, row) = &passage.at;
        let mut is_read = None;
        if passage.has_landed() {
            take_arrival(session, passage)?;
            is_read = session.try_step(context.client, |session| {
                pages::follow(session, *context, vec![(row.clone(), ChangeHint::Check)], session.now())
            })?;
            session.store.commit()?;
        }
        if is_read.is_none() {
            back.put_off(session);
        }
    }
    Ok(())
}

/// Whether two contexts see a row in the same way.
fn are_alike(contexts: [SyncContext<'_>; 2]) -> bool {
    contexts.iter().all(|it| it.client.is_followed)
        || contexts.iter().all(|it| it.client.context.mapping.is_none())
}

/// Drops the entry that a row got where it arrived, and gives the row as it is now.
fn take_arrival(session: &mut Session<'_>, passage: &Passage<'_>) -> Result<Option<Row>, Error> {
    let Some(mut entry) = session.store.load(&Lookup::Ids(passage.arrival.as_slice()))?.pop() else {
        return Ok(None);
    };
    let (mut seen, (at, id)) = (entry.body.unmatched().map(UnmatchedRow::last_seen), &passage.at);
    // It has come by way of a third collection.
    if let Some(row) = seen.as_mut().filter(|_| entry.collection != at.collection.id) {
        (row.id, row.version) = (id.clone(), None);
    }
    entry.discard();
    session.store.save(at.collection, &mut entry, session.now());
    Ok(seen)
}

/// Whether the row is free to be linked where it is, once no other entry claims it.
fn release(session: &mut Session<'_>, Passage { at: (at, row), .. }: &Passage<'_>) -> Result<bool, Error> {
    let mut others = session.store.load(&Lookup::Rows { context: at.id, rows: std::slice::from_ref(row) })?;
    let is_free = others.iter_mut().all(|other| outcome::release_row(other, at.id));
    session.save_all(*at, &mut others);
    Ok(is_free)
}

/// A row that its user moved to a third collection, and that its system cannot move on, is deleted there.
fn leave_astray(
    session: &mut Session<'_>,
    new: &mut Draft,
    Passage { contexts: [_, to], at: (at, row), .. }: &Passage<'_>,
) {
    let (into, Some(entry)) = (new.id, new.body.record_mut()) else { return };
    let mut stray = session.store.draft(at.collection, Body::from(moves::new_entry(entry)));
    if let (Some((left, effects)), Some(link)) = (stray.record_mut(), entry.link(to.id)) {
        left.put_link(moves::carry(link, [to.rules, at.rules], are_alike([*to, *at]), row));
        moves::leave(session.env(*at), left, into, effects);
    }
    entry.links_mut().retain(|link| link.context != to.id);
    session.save(*at, &mut stray);
}
