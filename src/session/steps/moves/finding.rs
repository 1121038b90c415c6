//! Whether a record whose row is gone has moved, and where each of its other rows has to go.

use super::halves;
use super::new_rows::{Arrival, Arrivals};
use super::passage::{Move, Passage};
use super::readiness::{is_out_of_use, is_ready};
use crate::config::Operations;
use crate::connector::ErrorKind;
use crate::reconcile::keys;
use crate::report::FolderEvent;
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::session::steps::holds;
use crate::store::{Lookup, Presence};

/// The move of a record whose row is gone from `source`, if it has moved and all its rows can follow now.
pub fn examine<'l>(
    session: &mut Session<'_>,
    all: &[SyncContext<'l>],
    source: SyncContext<'l>,
    record: Draft,
    arrivals: &mut Arrivals<'l>,
) -> Result<Option<Move<'l>>, Error> {
    let arrivals_of = |context| arrivals.of(&record, context).iter();
    let is_gone = record.link(source.id).is_some_and(|link| link.is_gone())
        && !session.awaits_move.contains(&record.id);
    // One that is back in its own collection has only been renamed.
    let is_renamed = arrivals_of(source).any(|it| it.context.id == source.id);
    let (Some(first), Some(fields), true) =
        (arrivals_of(source).next(), record.fields(), is_gone && !is_renamed)
    else {
        return Ok(None);
    };
    let home = first.context.collection;
    let mut identities = keys::identities(home, fields);
    identities.extend(
        record
            .link(source.id)
            .into_iter()
            .flat_map(|it| keys::identities(home, &source.view(&it.bases.seen))),
    );
    // The row there joins that record, which has been a record of its own.
    if session
        .store
        .read(&Lookup::Keys { keys: &identities, lacking: None, limit_each: 1 })?
        .iter()
        .any(|it| it.record().is_some())
    {
        return Ok(None);
    }
    let (mut rows, mut must_wait) = (Vec::new(), false);
    let peers = all.iter().filter(|it| it.collection.id == source.collection.id && it.id != source.id);
    for &from in [&source].into_iter().chain(peers) {
        let Some(link) = record.link(from.id).filter(|link| link.is_live() || link.is_gone()) else {
            continue;
        };
        if is_out_of_use(session, from) {
            continue;
        }
        let to = all.iter().copied().find(|it| it.collection.id == home.id && it.connector == from.connector);
        let is_home = |it: &&Arrival<'_>| it.context.collection.id == home.id;
        let arrival = arrivals_of(from).find(is_home).or_else(|| arrivals_of(from).find(|_| link.is_gone()));
        let may_leave = from.receives.contains(Operations::DELETE);
        let at = match (arrival, link.row()) {
            (Some(arrival), _) if is_home(&arrival) || may_leave => {
                Some((arrival.context, arrival.row.clone()))
            }
            (None, Some(row)) if may_leave => Some((from, row.id.clone())),
            _ => None,
        };
        must_wait |= link.suspect().is_some() || !is_ready(session, from);
        must_wait |= link.is_gone() && arrival.is_none() && halves::may_hide_row(session, all, from);
        let Some(at) = at else { continue };
        match to.filter(|to| to.id == at.0.id || to.receives.contains(Operations::CREATE)) {
            // The record keeps that folder from being removed, and is copied to it once it is made again.
            Some(to) if matches!(to.client.presence, Presence::Approved | Presence::Removed(_)) => {}
            Some(to) => {
                must_wait |= to.id != at.0.id && (!is_ready(session, to) || holds::is_frozen(session, to)?);
                rows.push(Passage { contexts: [from, to], at, arrival: arrival.map(|it| it.entry) });
            }
            None if awaits_folder(session, from) => must_wait = true,
            // For that account it is a delete, and so for the guard.
            None if is_ready(session, from) => return Ok(None),
            None => {}
        }
    }
    for passage in &rows {
        passage.arrival.into_iter().for_each(|entry| arrivals.claim(&record, passage.contexts[0], entry));
    }
    let found = Move { record, rows };
    if must_wait {
        // An account that has no part in the move may have the row there too, and it must not make a record meanwhile.
        session.awaits_move.extend(arrivals.anywhere(&found.record, source));
        found.put_off(session);
    }
    Ok((!must_wait).then_some(found))
}

/// Whether an account may yet get a folder that it lacks.
fn awaits_folder(session: &Session<'_>, context: SyncContext<'_>) -> bool {
    let mut own = session.survey.reports.iter().filter(|it| it.connector == context.connector);
    own.any(|it| matches!(it.event, FolderEvent::Failed { kind: ErrorKind::Retry, .. }))
}
