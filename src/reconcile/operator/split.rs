//! Taking a wrongly joined row out of its record.

use super::by_hand;
use super::timeline::{self, Moment};
use crate::config::{Operations, Rule};
use crate::reconcile::{Effects, Scene, references, stray};
use crate::record::{ConnectorName, Record};
use crate::store::{Admission, Entry, Event, JournalEntry, Link, Origin, Standing};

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
fn unmix(scene: Scene<'_>, entry: &Entry, events: &[JournalEntry], at: usize) -> [Record; 2] {
    let (domain, join, later) = (scene.domain(), &events[at], &events[at + 1..]);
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
            let side = if edit.connector == join.connector { &mut theirs } else { &mut ours };
            timeline::force(domain, side, field, before.as_ref(), after.as_ref());
        }
    }
    [ours, theirs]
}

/// Moves the row in `scene`'s context from `entry` to `parted`, which is empty. `join` is the place of
/// its join among the record's events. Returns `None` if the row is not the record's, or a write is in doubt.
pub fn split(
    scene: Scene<'_>,
    (entry, effects): (&mut Entry, &mut Effects),
    (parted, parted_effects): (&mut Entry, &mut Effects),
    events: &[JournalEntry],
    join: Option<usize>,
) -> Option<()> {
    let (side, domain, current) = (scene.side, scene.domain(), entry.fields()?.clone());
    let row = entry.link(side.id).filter(|link| link.is_present() && link.intents.is_empty())?.row.clone()?;
    let [ours, mut theirs] =
        join.map_or_else(|| [current.clone(), current], |at| unmix(scene, entry, events, at));
    let mut link = entry.links.extract_if(.., |link| link.context == side.id).next()?;

    // Two records with one identity would be one to every other system.
    let view = |link: &Link| Some(scene.collection.side(link.context)?.translator.view(&link.seen));
    let others = Vec::from_iter(entry.links.iter().filter_map(view).chain([ours.clone()]));
    theirs.retain(|field, value| {
        let is_taken =
            *domain.rule(field) == Rule::Identity && others.iter().any(|it| it.get(field) == Some(value));
        side.gives_new(field) && !is_taken && !references::is_unresolved(value)
    });
    effects.record(&side.connector, Event::Split { row: row.clone() });
    by_hand::edit(domain, entry, ours, scene.now, effects);

    if side.gives.contains(Operations::CREATE) {
        let origin = Origin {
            connector: side.connector.clone(),
            at: scene.now,
            modified: link.modified,
            is_typed: false,
        };
        parted.record = Some(by_hand::new_record(theirs, origin));
        (link.behind, link.keys, link.arrived) = (true, None, scene.collection.is_referred_to);
        parted_effects.record(&side.connector, Event::Split { row: row.clone() });
        parted_effects.record(&side.connector, Event::Created { row });
    } else {
        link.standing = Standing::KeptOut(Admission::Ignored);
        stray::keep_out(scene.collection, side, &mut link, &theirs, scene.now);
    }
    parted.links.push(link);
    Some(())
}
