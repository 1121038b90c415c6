//! Finding out what has changed in a context: by its feed, or by a full scan.

use super::head_start::{self, Way};
use super::{guard, holds, initial_load, listing, pages, polling, recall, receipts};
use crate::connector::delta::{Feed, SyncState};
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::read::{hints, scan};
use crate::record::RecordId;
use crate::session::client::SyncContext;
use crate::session::commit::walk::Walk;
use crate::session::error::{Error, Stop};
use crate::session::fetch::rows;
use crate::session::state::Session;
use crate::store::{Link, Lookup, Mark};

/// Extracts a group of contexts, whose first calls are made at once. `peers` are all the contexts of their collection.
pub fn extract(
    session: &mut Session<'_>,
    group: &[SyncContext<'_>],
    peers: &[SyncContext<'_>],
) -> Result<(), Error> {
    let mut ways = Vec::new();
    for &context in group {
        ways.push((
            context,
            session.try_step(context.client, |session| choose_way(session, context))?.flatten(),
        ));
    }
    head_start::take(session, &ways)?;
    for (context, way) in ways {
        if let Some(way) = way {
            session.attempt(context.client, |session| extract_by(session, context, way, peers))?;
        }
        session.account_calls(context.client).ahead.clear();
        session.progress(context.id).initial_load = None;
        guard::review_before_join(session, context)?;
    }
    Ok(())
}

/// `None` if an earlier slice has extracted it.
fn choose_way(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<Option<Way>, Stop> {
    if session.progress(context.id).is_extracted {
        return Ok(None);
    }
    let feed = rows::feed(session, context)?;
    Ok(Some(match (is_scan_due(session, context)?, feed) {
        (false, Some(feed)) => Way::Feed(feed, polling::start(session, context)?),
        _ => Way::Scan { has_feed: feed.is_some() },
    }))
}

fn extract_by(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    way: Way,
    peers: &[SyncContext<'_>],
) -> Result<(), Stop> {
    match way {
        Way::Scan { has_feed } => listing::scan(session, context, peers, has_feed)?,
        Way::Feed(feed, position) => {
            if !read_feed(session, context, feed, position)? {
                listing::scan(session, context, peers, true)?;
            }
        }
    }
    if session.slice.has_yielded {
        return Ok(());
    }
    initial_load::complete(session, context)?;
    recall::check_namesakes(session, context)?;
    for mark in [Mark::EchoPending, Mark::Gone] {
        session.update_marked(context, mark, |session, page| {
            page.retain(|draft| hints::is_overdue(draft, context.id));
            pages::read_into(session, context, page, ReadReason::Overdue)
        })?;
    }
    if session.options.retries_now {
        session.update_marked(context, Mark::Failing, |_, page| {
            page.iter_mut().filter_map(|draft| draft.link_mut(context.id)).for_each(Link::retry_now);
            Ok::<_, Error>(())
        })?;
    }
    polling::note_folder_version(session, context);
    session.progress(context.id).is_extracted = true;
    Ok(())
}

/// Takes in at least the rows that are new since the context's extract.
pub fn new_rows(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<(), Stop> {
    let feed = rows::feed(session, context)?;
    let poll = |feed| {
        let position = session.store.sync_state(context.id)?;
        polling::poll(session, context, feed, position)
    };
    match feed.map(poll) {
        None => listing::new_rows(session, context)?,
        Some(Err(Stop::Context(error))) if scan::blames_position(session.store.state(context.id), &error) => {
            listing::new_rows(session, context)?
        }
        Some(polled) => polled?,
    }
    recall::check_namesakes(session, context)
}

fn is_scan_due(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<bool, Error> {
    let (env, creates) = (session.env(context), receipts::creates_in_doubt(session, context)?);
    session.progress(context.id).expects_copies = !creates.is_empty();
    Ok(session.options.full
        || scan::is_due(env, session.store.state(context.id), creates.iter().map(|it| &it.entry)))
}

/// Returns whether the feed was enough.
fn read_feed(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    feed: Feed,
    position: Option<SyncState>,
) -> Result<bool, Stop> {
    // A session that ended before its join has left rows that may have gone since, whatever the feed says.
    let mut leftovers = Vec::new();
    let mut walk = Walk::marked(context.id, Mark::Unjoined);
    while !session.slice.is_resumed
        && let Some(page) = session.store.next_page(&mut walk)?
    {
        leftovers.extend(page.iter().map(|draft| draft.id));
    }
    // They are read after the poll, so that a row which is forgotten here is reported if it comes back.
    let polled = position.map_or(Ok(()), |position| polling::poll(session, context, feed, position));
    match polled.and_then(|()| read_again(session, context, &leftovers)) {
        Err(Stop::Context(error)) if scan::blames_position(session.store.state(context.id), &error) => {
            session.report(context.id).scan_cause = Some(error.full_message());
            Ok(false)
        }
        Err(stop) => Err(stop),
        Ok(()) if session.slice.has_yielded => Ok(true),
        Ok(()) if polling::has_unspoken_warning(session, context.id) => Ok(false),
        // A log may lag, and so show only part of an accident.
        Ok(()) => Ok(feed != Feed::Log || !holds::has_too_many_gone(session, context)?),
    }
}

fn read_again(session: &mut Session<'_>, context: SyncContext<'_>, ids: &[RecordId]) -> Result<(), Stop> {
    for ids in ids.chunks(session.store.page_size_in(context.id)) {
        let mut page = session.store.load(&Lookup::Ids(ids))?;
        pages::read_into(session, context, &mut page, ReadReason::Asked)?;
        session.commit_all(context, &mut page)?;
    }
    Ok(())
}
