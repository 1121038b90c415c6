//! Fetching the first page of several contexts at once, and the rows that it names, before each is extracted in its turn.

use super::pages;
use crate::connector::Listed;
use crate::connector::delta::{Feed, SyncState};
use crate::reconcile::read::hints::{self, ChangeHint};
use crate::reconcile::read::weight;
use crate::record::RowId;
use crate::session::client::SyncContext;
use crate::session::error::Error;
use crate::session::fetch::ahead;
use crate::session::fetch::question::{Answer, Question};
use crate::session::state::Session;

/// How a context is to be read.
pub enum Way {
    /// From this position, unless it is known to have no change.
    Feed(Feed, Option<SyncState>),
    Scan {
        has_feed: bool,
    },
}

/// In each round every context is asked what follows from its last answer: after a position the listing, and after a page its rows.
pub fn take(session: &mut Session<'_>, ways: &[(SyncContext<'_>, Option<Way>)]) -> Result<(), Error> {
    let mut ways = Vec::from_iter(ways.iter().filter_map(|(context, way)| Some((*context, way.as_ref()?))));
    let mut questions = Vec::new();
    ways.retain(|(context, way)| {
        first_question(session, *context, way).map(|it| questions.push((context.client, it))).is_some()
    });
    while questions.len() > 1 {
        ahead::ask(session, std::mem::take(&mut questions))?;
        let mut named = Vec::new();
        for &(context, way) in &ways {
            let is_first_scan = session.store.state(context.id).last_scan.is_none();
            match (ahead::last(session, context.client), way) {
                (Some(Answer::Position(_)), _) => questions.push((context.client, Question::List(None))),
                (Some(Answer::Changes(page)), Way::Feed(feed, _)) => {
                    named.push((context, Vec::from_iter(hints::of_feed(page.clone(), *feed))));
                }
                // A later scan passes by most of what it lists.
                (Some(Answer::Page(page)), _) if is_first_scan => {
                    let hint = |listed: &Listed| (listed.id().clone(), ChangeHint::Listed(listed.clone()));
                    named.push((context, page.rows.iter().take(weight::SAMPLE).map(hint).collect()));
                }
                _ => {}
            }
        }
        named.retain(|(_, hints)| hints.iter().any(lacks_row));
        if questions.len() + named.len() > 1 {
            for (context, hints) in named {
                let mut ids = pages::to_read(session, context, hints)?;
                ids.truncate(context.capabilities.batch_size.max(1));
                questions.extend((!ids.is_empty()).then_some((context.client, Question::Read(ids))));
            }
        }
        ways.retain(|(context, _)| questions.iter().any(|(client, _)| client.id == context.id));
    }
    Ok(())
}

/// `None` for a context that has something else to do first.
fn first_question(session: &mut Session<'_>, context: SyncContext<'_>, way: &Way) -> Option<Question> {
    let state = session.store.state(context.id);
    match way {
        Way::Feed(_, position) => position.clone().filter(|_| !state.unacknowledged).map(Question::Poll),
        Way::Scan { .. } if state.bookmark.is_some() => None,
        Way::Scan { has_feed: true } => Some(Question::Position),
        Way::Scan { has_feed: false } => Some(Question::List(None)),
    }
}

fn lacks_row((_, hint): &(RowId, ChangeHint)) -> bool {
    !matches!(hint, ChangeHint::Listed(Listed::Row(_)) | ChangeHint::Partial { .. })
}
