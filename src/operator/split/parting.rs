//! Taking a wrongly joined row out of its record.

use crate::config::{Operations, Rule};
use crate::operator::timeline::Moment;
use crate::operator::{by_hand, timeline};
use crate::reconcile::effects::Effects;
use crate::reconcile::read::unmatched;
use crate::reconcile::references;
use crate::reconcile::rules::context::Env;
use crate::record::{ConnectorName, Record};
use crate::store::{Admission, Body, Entry, Event, HubRecord, JournalEntry, Link, RecordEntry};

/// The place of the last join, in this system or in any, that has not been split.
pub fn last_join(events: &[JournalEntry], connector: Option<&ConnectorName>) -> Option<usize> {
    let is_split = |at: usize| {
        let later = events[at..].iter().filter(|later| later.connector == events[at].connector);
        later.into_iter().any(|later| matches!(later.event, Event::Split { .. }))
    };
    (0..events.len()).rev().find(|at| {
        matches!(events[*at].event, Event::Joined { .. })
            && connector.is_none_or(|connector| events[*at].connector == *connector)
            && !is_split(*at)
    })
}

/// What the record and the row would hold had they never been joined. Each keeps the edits made on its side.
fn unmix(env: Env<'_>, entry: &Entry, events: &[JournalEntry], at: usize) -> [Record; 2] {
    let (domain, join, later) = (env.domain(), &events[at], &events[at + 1..]);
    let joined = Moment::of(entry).before(domain, later.iter());
    let merged = events[..=at].iter().zip(timeline::of_joins(&events[..=at])).filter(|(event, of_join)| {
        *of_join && event.session == join.session && event.connector == join.connector
    });
    let mut ours = joined.before(domain, merged.map(|(event, _)| event)).fields;
    let mut theirs = joined.fields;
    if let Event::Joined { own, .. } = &join.event {
        theirs.apply(own);
    }
    for edit in later {
        if let Event::Changed { field, before, after } = &edit.event {
            let fields = if edit.connector == join.connector { &mut theirs } else { &mut ours };
            timeline::force(domain, fields, field, before.as_ref(), after.as_ref());
        }
    }
    [ours, theirs]
}

/// Moves the row in `env`'s context from `entry` to `parted`, which is empty. `join` is the place of
/// its join among the record's events. Returns `None` if the row is not the record's, or a write is in doubt.
pub fn split(
    env: Env<'_>,
    (entry, effects): (&mut Entry, &mut Effects),
    (parted, parted_effects): (&mut Entry, &mut Effects),
    events: &[JournalEntry],
    join: Option<usize>,
) -> Option<()> {
    let (context, domain, current) = (env.context, env.domain(), entry.fields()?.clone());
    let row = entry.link(context.id).filter(|link| link.intents.is_empty())?.row()?.id.clone();
    let [ours, mut theirs] =
        join.map_or_else(|| [current.clone(), current], |at| unmix(env, entry, events, at));
    let mut link =
        entry.body.record_mut()?.links_mut().extract_if(.., |link| link.context == context.id).next()?;

    // Two records with one identity would be one to every other system.
    let view = |link: &Link| Some(env.collection.context(link.context)?.translator.view(&link.bases.seen));
    let others = Vec::from_iter(entry.record_links().iter().filter_map(view).chain([ours.clone()]));
    theirs.retain(|field, value| {
        let is_taken =
            *domain.rule(field) == Rule::Identity && others.iter().any(|it| it.get(field) == Some(value));
        context.gives_new(field) && !is_taken && !references::is_unresolved(value)
    });
    effects.record(&context.connector, Event::Split { row: row.clone() });
    by_hand::edit(domain, entry, ours, env.now, effects);

    parted.body = if context.gives.contains(Operations::CREATE) {
        let mut record = HubRecord::new(theirs, context.origin(env.now, link.modified));
        record.distinct_from.push(entry.id);
        link.owes_write = true;
        link.keys = None;
        link.is_unannounced = env.collection.is_referred_to;
        parted_effects.record(&context.connector, Event::Split { row: row.clone() });
        parted_effects.record(&context.connector, Event::Created { row });
        Body::from(RecordEntry::new(record, vec![link]))
    } else {
        unmatched::leave_behind(env, &link, Admission::Ignored, &theirs)?.into()
    };
    Some(())
}
