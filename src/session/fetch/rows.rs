//! Listing, reading and polling, with a check of what the connector answers.

use foldhash::HashSet;

use super::question::{self, Answer, Question};
use super::{ahead, calls};
use crate::connector::delta::{DeltaPage, DeltaSource, Feed, SyncState};
use crate::connector::{AdapterError, Call, ErrorKind, Listed, Page, Read};
use crate::record::{PageToken, RowId, Timestamp};
use crate::session::client::SyncContext;
use crate::session::error::Stop;
use crate::session::state::Session;

/// A listing or a feed that goes on for this many pages with nothing in them is taken to be endless.
const MOST_EMPTY_PAGES: usize = 10_000;

/// Notices pages that never end.
#[derive(Default)]
pub struct PageCheck {
    empty: usize,
    tokens: HashSet<PageToken>,
}

impl PageCheck {
    pub fn count(&mut self, is_empty: bool) -> Result<(), Stop> {
        self.empty = if is_empty { self.empty + 1 } else { 0 };
        match self.empty > MOST_EMPTY_PAGES {
            true => Err(Stop::breach(format_args!("it gave {MOST_EMPTY_PAGES} empty pages in a row"))),
            false => Ok(()),
        }
    }

    pub fn next(&mut self, token: Option<PageToken>) -> Result<Option<PageToken>, Stop> {
        match token {
            Some(token) if !self.tokens.insert(token.clone()) => {
                Err(Stop::breach("its listing goes round in a circle"))
            }
            token => Ok(token),
        }
    }
}

pub fn list(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    page: Option<&PageToken>,
) -> Result<Page, Stop> {
    match ahead::take(session, context.client, || Question::List(page.cloned()))? {
        Some(Answer::Page(page)) => Ok(page),
        _ => calls::call(session, context.client, |connector, call| connector.list(call, page)),
    }
}

/// Gives `each` every page of a listing, and the time at which its call began.
pub fn list_all(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    mut each: impl FnMut(&mut Session<'_>, Vec<Listed>, Timestamp) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let (mut check, mut token) = (PageCheck::default(), None);
    loop {
        let began = ahead::began(session, context.client);
        let page = list(session, context, token.as_ref())?;
        check.count(page.rows.is_empty())?;
        each(session, page.rows, began)?;
        let Some(next) = check.next(page.next)? else { return Ok(()) };
        token = Some(next);
    }
}

/// One answer for each id.
pub fn read(session: &mut Session<'_>, context: SyncContext<'_>, ids: &[RowId]) -> Result<Vec<Read>, Stop> {
    let (reads, ended) = read_until_failure(session, context, ids);
    ended.map(|()| reads)
}

/// The answers for the first ids, and what kept the rest from being read.
pub fn read_until_failure(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    ids: &[RowId],
) -> (Vec<Read>, Result<(), Stop>) {
    let (mut reads, mut batches) =
        (Vec::with_capacity(ids.len()), ids.chunks(context.capabilities.batch_size.max(1)));
    let ended = batches.try_for_each(|batch| read_batch(session, context, batch, &mut reads));
    (reads, ended)
}

fn read_batch(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    ids: &[RowId],
    reads: &mut Vec<Read>,
) -> Result<(), Stop> {
    let answers =
        ahead::take(session, context.client, || Question::Read(ids.into())).and_then(|it| match it {
            Some(Answer::Rows(answers)) => Ok(answers),
            _ => calls::call(session, context.client, |connector, call| connector.read(call, ids)),
        });
    match answers {
        Ok(answers) if answers.len() != ids.len() => Err(Stop::breach(format_args!(
            "it gave {} answers to a read of {} rows",
            answers.len(),
            ids.len()
        ))),
        Ok(answers) => {
            let is_other =
                |(id, answer): &(&RowId, &Read)| matches!(answer, Read::Found(row) if row.id != **id);
            if let Some((id, _)) = ids.iter().zip(&answers).find(is_other) {
                return Err(Stop::breach(format_args!("it answered a read of {id:?} with another row")));
            }
            reads.extend(answers);
            Ok(())
        }
        Err(Stop::Context(error)) if error.kind() == ErrorKind::Rejected && ids.len() == 1 => {
            reads.push(Read::Unreadable(error.full_message()));
            Ok(())
        }
        // One row may be spoiling the batch: halve it until that row stands alone.
        Err(Stop::Context(error)) if error.kind() == ErrorKind::Rejected => {
            ids.chunks(ids.len().div_ceil(2)).try_for_each(|half| read_batch(session, context, half, reads))
        }
        Err(stop) => Err(stop),
    }
}

/// The kind of the context's feed, if it has one.
pub fn feed(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<Option<Feed>, Stop> {
    calls::call(session, context.client, |connector, call| {
        Ok(connector.delta_source(call).map(DeltaSource::feed))
    })
}

pub fn position(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<SyncState, Stop> {
    match ahead::take(session, context.client, || Question::Position)? {
        Some(Answer::Position(position)) => Ok(position),
        _ => call_feed(session, context, |source, call| source.position(call)),
    }
}

pub fn poll(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    position: &SyncState,
) -> Result<DeltaPage, Stop> {
    match ahead::take(session, context.client, || Question::Poll(position.clone()))? {
        Some(Answer::Changes(page)) => Ok(page),
        _ => call_feed(session, context, |source, call| source.poll(call, position)),
    }
}

pub fn call_feed<T>(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    make: impl Fn(&dyn DeltaSource, &Call<'_>) -> Result<T, AdapterError>,
) -> Result<T, Stop> {
    calls::call(session, context.client, |connector, call| make(question::feed_of(connector, call)?, call))
}
