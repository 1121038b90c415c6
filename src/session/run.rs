//! The order of a session's steps.

use super::client::Layout;
use super::error::Error;
use super::schedule::{agenda, rewind};
use super::state::{DeleteTurn, Session};
use super::steps::following::{removal, survey};
use super::steps::{
    arrivals, extract, finish, groups, import, join, moves, prepare, push, settle, slices, sweep,
};
use crate::config::Operations;
use crate::reconcile::rules::context::CollectionRules;
use crate::report::Report;

/// Work that one step finds for an earlier one is done in a further round, up to this many.
const MOST_ROUNDS: usize = 12;

pub fn sync(session: &mut Session<'_>) -> Result<Report, Error> {
    if !session.user.enabled {
        sweep::tidy(session)?;
        return Err(Error::Disabled(session.user.id.clone()));
    }
    import::begin(session)?;
    let mut clients = prepare::clients(session)?;
    rewind::contexts(session);
    agenda::draw_up(session, &clients)?;
    if survey::survey(session, &clients)? {
        clients = prepare::clients(session)?;
        // A collection that has a new folder is due, whichever made this session start.
        session.agenda.skipped.clear();
    }
    let capabilities = prepare::ask_capabilities(session, &mut clients)?;
    let mut layout = prepare::lay_out(session, clients, capabilities)?;
    rewind::records(session, &layout)?;
    slices::take_over(session, &layout)?;
    let mut has_changed = session.slice.is_resumed;
    let mut start = 0;
    // A domain's collections are all read before any is written to, since rows move among them.
    for count in
        Vec::from_iter(layout.collections.chunk_by(|a, b| a.domain.name == b.domain.name).map(<[_]>::len))
    {
        let domain = start..start + count;
        start = domain.end;
        domain.clone().try_for_each(|at| read(session, &mut layout, at))?;
        moves::follow(session, &layout, &layout.collections[domain.clone()])?;
        for collection in &layout.collections[domain] {
            has_changed |= rounds(session, &layout, &[collection])?;
        }
    }
    // A later collection may have made the rows that an earlier one refers to.
    if has_changed && layout.collections.len() > 1 && layout.collections.iter().any(|it| it.is_referred_to) {
        rounds(session, &layout, &Vec::from_iter(&layout.collections))?;
    }
    for turn in [DeleteTurn::Released, DeleteTurn::Any] {
        if std::mem::take(&mut session.has_put_off_deletes) {
            session.delete_turn = turn;
            rounds(session, &layout, &Vec::from_iter(layout.collections.iter().rev()))?;
        }
    }
    removal::finish(session, &layout)?;
    finish::finish(session, &layout)
}

/// Extracts the contexts of one collection.
fn read(session: &mut Session<'_>, layout: &mut Layout<'_>, at: usize) -> Result<(), Error> {
    let contexts = Vec::from_iter(layout.contexts(&layout.collections[at]));
    contexts
        .chunks(session.options.width())
        .try_for_each(|group| extract::extract(session, group, &contexts))?;
    // Only its rows show which form of a group a context uses.
    prepare::bring_up_to_date(session, &mut layout.collections[at])
}

/// Joins, settles and pushes until that changes nothing. Returns whether it ever did.
fn rounds(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    collections: &[&CollectionRules],
) -> Result<bool, Error> {
    let start = session.store.saved;
    for _ in 0..MOST_ROUNDS {
        let before = session.store.saved;
        collections.iter().try_for_each(|collection| round(session, layout, collection))?;
        if session.store.saved == before {
            return Ok(session.store.saved != start);
        }
    }
    for context in collections.iter().filter_map(|collection| collection.contexts.first()) {
        session.warn(
            context.id,
            format!("records were still changing after {MOST_ROUNDS} rounds; the next sync goes on"),
        );
    }
    Ok(true)
}

fn round(session: &mut Session<'_>, layout: &Layout<'_>, collection: &CollectionRules) -> Result<(), Error> {
    if session.slice.has_yielded {
        return Ok(());
    }
    let extracted =
        Vec::from_iter(layout.contexts(collection).filter(|it| session.progress(it.id).is_extracted));
    // Rows that can only join must wait for the records that others make.
    let mut makers_first = extracted.clone();
    makers_first.sort_by_key(|context| !context.gives.contains(Operations::CREATE));
    let before = session.store.saved;
    for &context in &makers_first {
        join::find_copies(session, context)?;
        // In a shared system a new row may be one that a teammate has added in place of the create.
        if context.is_shared() && session.progress(context.id).expects_copies {
            join::join(session, context)?;
        }
        push::repeat_creates(session, context)?;
        join::join(session, context)?;
    }
    for context in makers_first {
        join::retry_held(session, context, session.store.saved != before)?;
    }
    layout.contexts(collection).try_for_each(|context| arrivals::announce(session, layout, context))?;
    settle::settle(session, &extracted)?;
    layout.contexts(collection).try_for_each(|context| removal::delete_records(session, context))?;
    extracted.first().map_or(Ok(()), |context| groups::bridge(session, *context))?;
    extracted.chunks(session.options.width()).try_for_each(|group| push::push(session, group))
}
