//! Reading a context by its feed.

use super::pages;
use crate::connector::delta::{Feed, Lifetime, SyncState};
use crate::reconcile::read::hints;
use crate::record::Version;
use crate::report::Phase;
use crate::session::client::SyncContext;
use crate::session::error::{Error, Stop};
use crate::session::fetch::rows::PageCheck;
use crate::session::fetch::{ahead, rows};
use crate::session::state::Session;
use crate::store::ContextId;

/// The version with which this session found the context's folder listed.
fn folder_version(session: &Session<'_>, context: SyncContext<'_>) -> Option<Version> {
    let target = context.client.context.target.clone()?;
    session.survey.versions.get(&(context.connector.clone(), target)).cloned()
}

/// The context has been read to its end, and so has no change that is older than the listing of its folder.
pub fn note_folder_version(session: &mut Session<'_>, context: SyncContext<'_>) {
    session.store.state(context.id).folder_version = folder_version(session, context);
}

/// The position to poll from, unless the listing of the context's folder shows that its feed has nothing to say.
pub fn start(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<Option<SyncState>, Error> {
    let (listed, state) = (folder_version(session, context), session.store.state(context.id));
    if listed.is_some() && state.folder_version == listed && !state.has_feed_warned && !state.unacknowledged {
        return Ok(None);
    }
    session.store.sync_state(context.id).map(Some)
}

pub fn poll(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    feed: Feed,
    mut position: SyncState,
) -> Result<(), Stop> {
    // A version may come back, as a hash of the content does.
    session.store.state(context.id).folder_version = None;
    let mut check = PageCheck::default();
    acknowledge(session, context, &position)?;
    // A cycle that an earlier session began may end before the changes made since, so another follows it.
    let mut is_resumed = position.iter().any(|(.., lifetime)| lifetime == Lifetime::Temporary);
    loop {
        let began = ahead::began(session, context.client);
        let mut page = rows::poll(session, context, &position)?;
        let (advance, count) = (position.advance(&page), page.changes.len());
        if page.more && advance.is_empty() {
            return Err(Stop::breach("its feed promised another page, but did not move on"));
        }
        check.count(count == 0 && page.warnings.is_empty())?;
        session.store.state(context.id).has_feed_warned |= !page.warnings.is_empty();
        page.warnings.drain(..).for_each(|warning| session.warn(context.id, warning));
        pages::follow_moves(session, context, &hints::announced_moves(&page))?;
        let (more, saved) = (page.more, session.store.saved);
        // However large the page, none of it may be committed ahead of its sync state, unless the feed only names rows.
        let follow = if feed == Feed::Log { pages::follow_log } else { pages::follow };
        follow(session, context, hints::of_feed(page, feed).into_iter().collect(), began)?;
        session.store.state(context.id).unacknowledged = count > 0 || !advance.is_empty();
        if !advance.is_empty() {
            session.store.change_sync_state(context.id, advance);
        }
        session.store.commit()?;
        acknowledge(session, context, &position)?;
        session.show_progress(context, Phase::Extract, count);
        if !more && !std::mem::take(&mut is_resumed) {
            session.store.state(context.id).failed_polls = 0;
            return Ok(());
        }
        // A feed may say again what it has said, and that must not end every slice.
        if more && session.store.saved != saved && session.yields() {
            return Ok(());
        }
    }
}

/// Tells the feed of a position that has been committed, unless it has been told.
pub fn acknowledge(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    position: &SyncState,
) -> Result<(), Stop> {
    if session.store.state(context.id).unacknowledged {
        rows::call_feed(session, context, |source, call| source.acknowledge(call, position))?;
        session.store.state(context.id).unacknowledged = false;
    }
    Ok(())
}

/// Whether the feed no longer speaks of something that it could not make sense of, which may have been a change.
pub fn has_unspoken_warning(session: &mut Session<'_>, context: ContextId) -> bool {
    session.store.state(context).has_feed_warned && session.report(context).warnings.count == 0
}
