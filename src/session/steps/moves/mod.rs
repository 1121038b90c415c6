//! Finding the rows that have moved among a domain's collections, and moving their records and other rows after them.
//!
//! This comes after the extracts and before any join or delete. The rows of a move that has to wait
//! stay as they were read, and the next session finds it again.

mod carrying;
mod doubts;
mod finding;
mod halves;
mod new_rows;
mod passage;
mod readiness;

use self::new_rows::Arrivals;
use crate::reconcile::rules::context::CollectionRules;
use crate::session::client::{Layout, SyncContext};
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::Mark;

pub fn follow(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    collections: &[CollectionRules],
) -> Result<(), Error> {
    let all = Vec::from_iter(collections.iter().flat_map(|it| layout.contexts(it)));
    // In a shared system a row that leaves is withdrawn from a team, and no one user's to move.
    if collections.len() < 2 || session.slice.has_yielded || all.iter().any(|it| it.is_shared()) {
        return Ok(());
    }
    carry_out(session, &all)?;
    halves::hold_back(session, &all)
}

fn carry_out(session: &mut Session<'_>, all: &[SyncContext<'_>]) -> Result<(), Error> {
    let mut sources = Vec::new();
    for &context in all {
        for mark in [Mark::Gone, Mark::HeldDelete] {
            if session.progress(context.id).is_extracted && session.store.has(context.id, mark)? {
                sources.push((context, mark));
            }
        }
    }

    if sources.is_empty() && doubts::records_in_doubt(session, all).is_empty() {
        return Ok(());
    }
    let mut arrivals = Arrivals::load(session, all)?;
    let leaders = doubts::leaders(session, all, &arrivals)?;
    for (source, mark) in sources {
        let mut walk = Walk::marked(source.id, mark);
        while !arrivals.is_empty() && !walk.is_done() {
            let mut found = Vec::new();
            for record in session.next_page(&mut walk)? {
                if leaders.get(&record.id).is_none_or(|leader| *leader == Some(source.id)) {
                    found.extend(finding::examine(session, all, source, record, &mut arrivals)?);
                }
            }
            doubts::note(session, &found)?;
            carrying::move_rows(session, &mut found)?;
            doubts::forget(session, all, &Vec::from_iter(found.iter().map(|it| it.record.id)));
            found.into_iter().try_for_each(|it| carrying::move_record(session, it))?;
            session.store.commit()?;
        }
    }
    doubts::take_back(session, all, &mut arrivals)
}
