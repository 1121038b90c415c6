//! Reading a context by a full scan.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::bookmark::ScanProgress;
use super::pages::RowPage;
use super::{bookmark, initial_load, pages, polling};
use crate::connector::{ErrorKind, Listed, Page};
use crate::reconcile::read::hints::ChangeHint;
use crate::reconcile::read::{scan, weight};
use crate::record::{RowId, Timestamp, Version};
use crate::report::Phase;
use crate::session::client::SyncContext;
use crate::session::error::{Error, Stop};
use crate::session::fetch::question::Question;
use crate::session::fetch::rows::PageCheck;
use crate::session::fetch::{ahead, calls, rows};
use crate::session::state::Session;
use crate::store::{ContextId, Scan, Stage};

/// Rows that the hub believes to exist, each with the version under which it may be passed by.
type Known = BTreeMap<RowId, Option<Version>>;

/// `peers` are the contexts of its collection. The session may yield after any page.
pub fn scan(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    peers: &[SyncContext<'_>],
    has_feed: bool,
) -> Result<(), Stop> {
    let now = ahead::began(session, context.client);
    let mut progress = match bookmark::resume(session, context, has_feed)? {
        Some(progress) => progress,
        None => {
            let position = has_feed.then(|| rows::position(session, context));
            bookmark::start(session, context.id, now, position.transpose()?)
        }
    };
    // Rows that this scan takes in are ahead of the old position, so a scan that is cut short must be repeated.
    let state = session.store.state(context.id);
    state.scan = state.scan.max(Scan::Moved);
    let mut unlisted = known_rows(session, context.id)?;
    unlisted.retain(|row, _| !progress.was_done(row));
    list_pages(session, context, peers, &mut progress, &mut unlisted)?;
    if !session.slice.has_yielded {
        check_unlisted(session, context, &mut progress, unlisted)?;
    }
    if session.slice.has_yielded { Ok(()) } else { complete(session, context, progress) }
}

/// Takes in the listed rows that have changed, and takes all listed ones out of `unlisted`.
fn list_pages(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    peers: &[SyncContext<'_>],
    progress: &mut ScanProgress,
    unlisted: &mut Known,
) -> Result<(), Stop> {
    let trusts_versions = scan::trusts_versions(&context, session.store.state(context.id));
    let mut check = PageCheck::default();
    while progress.stage != Stage::Unlisted {
        let began = ahead::began(session, context.client);
        let page = next_page(session, context, progress)?;
        let (count, mut hints) = (page.rows.len(), IndexMap::new());
        check.count(count == 0)?;
        if progress.stage == Stage::FirstPage {
            initial_load::consider(session, context, peers, count)?;
        }
        for listed in page.rows {
            if progress.was_done(listed.id()) {
                continue;
            }
            let known = unlisted.remove(listed.id()).flatten();
            if trusts_versions && known.is_some() && known.as_ref() == listed.version() {
                progress.note_done(listed.id());
            } else {
                hints.insert(listed.id().clone(), ChangeHint::Listed(listed));
            }
        }
        let last = follow(session, context, hints, began, progress)?;
        if session.slice.has_yielded {
            break;
        }
        // A token may serve only once, so a page that is fetched ahead is also taken in before the session yields.
        let next = page
            .next
            .clone()
            .filter(|_| last.is_some() && session.options.width() > 1 && !session.is_due_to_yield());
        let (may_pause, next) = (next.is_none(), next.map(|token| Question::List(Some(token))));
        ahead::ask_during(session, context.client, next, |session| {
            last.map_or(Ok(()), |last| pages::decide(session, context, last))?;
            session.store.commit()
        })?;
        session.show_progress(context, Phase::Extract, count);
        progress.stage = check.next(page.next)?.map_or(Stage::Unlisted, Stage::Page);
        if may_pause
            && progress.stage != Stage::Unlisted
            && bookmark::pause_if_due(session, context, progress)?
        {
            break;
        }
    }
    Ok(())
}

/// If an earlier session's token has expired, the listing starts again, and passes by the rows that are done.
fn next_page(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    progress: &mut ScanProgress,
) -> Result<Page, Stop> {
    let Stage::Page(token) = &progress.stage else { return rows::list(session, context, None) };
    match (rows::list(session, context, Some(token)), std::mem::take(&mut progress.is_token_old)) {
        (Err(Stop::Context(error)), true) if error.kind() != ErrorKind::SignIn && error.wait().is_none() => {
            progress.stage = Stage::FirstPage;
            rows::list(session, context, None)
        }
        (answer, _) => answer,
    }
}

/// A listing may leave rows out, so only a read shows that one has gone.
fn check_unlisted(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    progress: &mut ScanProgress,
    mut unlisted: Known,
) -> Result<(), Stop> {
    if !unlisted.is_empty() {
        let missing = Vec::from_iter(unlisted.keys().cloned());
        let moves = calls::call(session, context.client, |connector, call| connector.moved(call, &missing))?;
        for [from, to] in
            pages::follow_moves(session, context, &Vec::from_iter(moves.iter().map(|(from, to)| [from, to])))?
        {
            unlisted.remove(from);
            unlisted.insert(to.clone(), None);
        }
    }
    let hints = unlisted.into_keys().map(|row| (row, ChangeHint::Check));
    let last = follow(session, context, hints, session.now(), progress)?;
    Ok(last.map_or(Ok(()), |last| pages::decide(session, context, last))?)
}

/// Takes in any number of rows, but for the last page of them, which it only fetches.
fn follow(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    hints: impl IntoIterator<Item = (RowId, ChangeHint)>,
    began: Timestamp,
    progress: &mut ScanProgress,
) -> Result<Option<RowPage>, Stop> {
    let mut hints = hints.into_iter().peekable();
    while hints.peek().is_some() {
        // Until some have been read, nothing is known of what the rows weigh.
        let is_blind = !session.progress(context.id).is_weighed
            && matches!(hints.peek(), Some((_, ChangeHint::Listed(Listed::Id(..)))));
        let size =
            session.store.page_size_in(context.id).min(if is_blind { weight::SAMPLE } else { usize::MAX });
        session.progress(context.id).is_weighed = true;
        let page = hints.by_ref().take(size).inspect(|(row, _)| progress.note_done(row));
        let page = pages::fetch(session, context, page.collect(), began)?;
        if hints.peek().is_none() {
            return Ok(Some(page));
        }
        pages::decide(session, context, page)?;
        session.store.commit()?;
        session.checkpoint()?;
        if bookmark::pause_if_due(session, context, progress)? {
            break;
        }
    }
    Ok(None)
}

fn complete(session: &mut Session<'_>, context: SyncContext<'_>, progress: ScanProgress) -> Result<(), Stop> {
    session.slice.is_resumed |= progress.is_resumed();
    session.progress(context.id).risks.is_stale = progress.is_resumed();
    bookmark::discard(session, context.id)?;
    scan::complete(session.store.state(context.id), progress.started, progress.position.is_some());
    let position = progress.position.unwrap_or_default();
    let advance = session.store.sync_state(context.id)?.diff(&position);
    if !advance.is_empty() {
        session.store.change_sync_state(context.id, advance);
    }
    session.store.commit()?;
    session.progress(context.id).scanned_from = Some(progress.started);
    polling::acknowledge(session, context, &position)
}

/// Unlike a scan, this reads no known row, and does not yield.
pub fn new_rows(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<(), Stop> {
    let known = known_rows(session, context.id)?;
    rows::list_all(session, context, |session, page, began| {
        let new = page.into_iter().filter(|listed| !known.contains_key(listed.id()));
        let mut hints: IndexMap<_, _> =
            new.map(|listed| (listed.id().clone(), ChangeHint::Listed(listed))).collect();
        while !hints.is_empty() {
            let size = hints.len().min(session.store.page_size_in(context.id));
            pages::follow(session, context, hints.drain(..size).collect(), began)?;
            session.store.commit()?;
        }
        Ok(())
    })
}

fn known_rows(session: &Session<'_>, context: ContextId) -> Result<Known, Error> {
    let (mut known, limit) =
        (Vec::<(RowId, Option<Version>)>::new(), session.setup.settings.page_size.saturating_mul(10));
    loop {
        let page = session.store.rows(context, known.last().map(|(row, _)| row), limit)?;
        let is_last = page.len() < limit;
        known.extend(page);
        if is_last {
            // They are in order, so the map is built without a search.
            return Ok(known.into_iter().collect());
        }
    }
}
