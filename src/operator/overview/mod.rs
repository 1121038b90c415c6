//! Gathering how each context stands.

pub mod result;

use super::place::Place;
use crate::config::Level;
use crate::report::{SkipReason, Skipped};
use crate::session::client::{Layout, SyncContext};
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::session::steps::following::removal;
use crate::session::steps::{finish, join, prepare};
use crate::store::{Mark, Presence};
use result::{ContextOverview, Overview};

/// For a shadow only: it joins, to learn what each held row may be.
pub fn overview(session: &mut Session<'_>) -> Result<Overview, Error> {
    let layout = prepare::known_layout(session)?;
    let shown = Vec::from_iter(layout.all_contexts().filter(|it| !removal::is_over(session, *it)));
    let contexts = shown
        .into_iter()
        .map(|context| context_overview(session, &layout, context))
        .collect::<Result<_, _>>()?;
    let mut skipped = finish::skipped(session, &layout);
    let failed = session
        .store
        .ledger
        .accounts
        .iter()
        .filter(|it| it.following.as_ref().is_some_and(|it| it.error.is_some()));
    let followers = failed.filter(|it| {
        session
            .user
            .accounts
            .iter()
            .any(|own| own.follow.is_some() && (&own.connector, &own.id) == (&it.connector, &it.account))
    });
    skipped.extend(followers.map(|it| Skipped {
        connector: session.user.name_of(&it.connector, &it.account),
        domain: None,
        reason: SkipReason::FoldersFailed,
    }));
    Ok(Overview { user: session.user.id.clone(), contexts, skipped })
}

fn context_overview(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    context: SyncContext<'_>,
) -> Result<ContextOverview, Error> {
    let (state, due) = (session.store.state(context.id).clone(), count_due(session, context)?);
    let records = session.store.count(context.id, Mark::Linked)?;
    // Rows that have yet to be joined would make records, which the next context would then show.
    if session.store.has(context.id, Mark::Contested)? && !session.store.has(context.id, Mark::Unjoined)? {
        join::join(session, context)?;
    }
    let due = due + session.store.count(context.id, Mark::Unjoined)?;
    let report = finish::context_report(session, layout, context, session.now())?;
    Ok(ContextOverview {
        place: Place::of(context),
        is_off: !context.client.registered.settings.enabled || context.level == Level::None,
        records,
        last_sync: state.last_sync,
        last_good_sync: state.last_good_sync,
        error: state.error,
        retry_at: state.retry_at.filter(|time| *time > session.now()),
        is_parked: session.store.account(context.client).parked.is_some(),
        is_unfinished: matches!(context.client.presence, Presence::Approved | Presence::Wanted)
            || state.has_feed_warned
            || state.bookmark.is_some()
            || session.slice.handover.is_some(),
        due,
        pending_deletes: session.store.count(context.id, Mark::Gone)?,
        pending_changes: session.store.count(context.id, Mark::Suspect)?,
        owed: report.owed,
        in_doubt: report.in_doubt,
        holds: report.holds,
        held_deletes: report.held_deletes,
        held_joins: report.held_joins,
        failures: report.failures,
    })
}

fn count_due(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<u64, Error> {
    let (mut walk, mut count) = (Walk::due(context.id, session.now()), 0);
    while let Some(page) = session.store.next_page(&mut walk)? {
        session.checkpoint()?;
        count += page.iter().filter(|draft| draft.trouble(context.id).is_none()).count() as u64;
    }
    Ok(count)
}
