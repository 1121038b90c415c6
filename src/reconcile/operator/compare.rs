//! How one context differs from a hub record, and why.

use std::collections::BTreeSet;

use crate::config::{Level, Operations};
use crate::connector::Row;
use crate::reconcile::filter::{self, Verdict};
use crate::reconcile::{Scene, elements, references, tidy};
use crate::record::{FieldName, Record, Timestamp, Value};
use crate::report::operator::{Cause, Difference};
use crate::store::{Admission, Entry, Link, Review, Standing, TroubleKind};

/// The differences that the hub knows of, as of the last session.
pub fn known(scene: Scene<'_>, entry: &Entry) -> Vec<Difference> {
    let link = entry.link(scene.side.id);
    let whole = link.and_then(trouble).into_iter().chain(standing(scene, entry, link));
    let mut differences = Vec::from_iter(whole.map(Difference::from));
    if differences.len() > 1 {
        differences.retain(|difference| difference.cause != Cause::Owed);
    }
    if let (Some(hub), Some(link)) = (entry.fields(), link.filter(|link| has_good_base(link))) {
        differences.extend(fields(scene, hub, link));
    }
    if let (Some(hub), Some(link)) = (entry.fields(), link)
        && let Some(suspect) = &link.suspect
        && let Review::Held(hold) = suspect.review
        && !suspect.held.is_empty()
    {
        let (cause, row) = (Cause::ChangeHeld { hold }, view(scene, link, &suspect.fields));
        differences.retain(|difference| difference.cause != cause);
        differences.extend(suspect.held.iter().map(|field| difference(field, hub, &row, cause.clone())));
    }
    differences
}

/// The differences of a row that has just been read.
pub fn found(scene: Scene<'_>, entry: &Entry, row: &Row) -> Vec<Difference> {
    let Some(link) = entry.link(scene.side.id).filter(|link| link.is_present()) else {
        return vec![Cause::Unknown.into()];
    };
    let mut differences = known(scene, entry);
    let Some(hub) = entry.fields().filter(|_| has_good_base(link)) else { return differences };
    let (domain, seen, held) =
        (scene.domain(), view(scene, link, &link.seen), view(scene, link, &row.fields));
    for field in elements::changed(domain, &seen, &held) {
        differences.retain(|difference| difference.field.as_ref() != Some(field));
        if !elements::same(domain, field, hub.get(field), held.get(field)) {
            differences.push(difference(field, hub, &held, Cause::Edited));
        }
    }
    differences
}

/// The differences of a row that a read has shown not to exist.
pub fn absent(scene: Scene<'_>, entry: &Entry) -> Vec<Difference> {
    match entry.link(scene.side.id) {
        _ if entry.fields().is_none() => Vec::new(),
        Some(link) if link.is_present() => vec![Cause::Missing.into()],
        _ => known(scene, entry),
    }
}

/// Whether `seen` is what the system held at the end of the last session.
fn has_good_base(link: &Link) -> bool {
    link.standing == Standing::Live && link.intents.is_empty() && link.terms > 0 && link.suspect.is_none()
}

fn view(scene: Scene<'_>, link: &Link, row: &Record) -> Record {
    references::resolve(scene.side, scene.side.translator.view(row), &link.targets)
}

fn difference(field: &FieldName, hub: &Record, held: &Record, cause: Cause) -> Difference {
    Difference {
        field: Some(field.clone()),
        hub: hub.get(field).cloned(),
        held: held.get(field).cloned(),
        cause,
    }
}

fn trouble(link: &Link) -> Option<Cause> {
    let trouble = link.trouble.as_ref()?;
    let message = trouble.message.clone();
    Some(match trouble.kind {
        TroubleKind::Unreadable => Cause::Unreadable { message },
        _ => Cause::Rejected { message, retry_at: trouble.retry_at },
    })
}

/// What is wrong with the row as a whole.
fn standing(scene: Scene<'_>, entry: &Entry, link: Option<&Link>) -> Option<Cause> {
    let side = scene.side;
    let owed_if = |operation| if side.receives.contains(operation) { Cause::Owed } else { Cause::OneWay };
    if let Some(link) = link {
        let in_doubt =
            Cause::InDoubt { until: link.intents.iter().filter_map(|it| it.in_doubt_until()).max() };
        match link.standing {
            _ if link.has_held_delete() => return Some(Cause::DeleteHeld),
            _ if let Some(Review::Held(hold)) = link.review() => return Some(Cause::ChangeHeld { hold }),
            _ if link.suspect.is_some() => return Some(Cause::Owed),
            Standing::Held(..) => return Some(Cause::JoinHeld),
            Standing::KeptOut(Admission::Outlived) => return Some(Cause::Outlived),
            Standing::KeptOut(_) => return link.trouble.is_none().then_some(Cause::KeptOut),
            Standing::Creating => return Some(in_doubt),
            Standing::Live if !link.intents.is_empty() => return Some(in_doubt),
            Standing::Unjoined(_) => return Some(Cause::Owed),
            _ => {}
        }
    }
    let Some(hub) = entry.fields() else {
        return link.filter(|link| link.is_present()).map(|_| owed_if(Operations::DELETE));
    };
    let filtered = |until: Option<Timestamp>| {
        let fails = |now| side.filters.iter().find(|it| filter::test(it, hub, now) == Some(false));
        let only = side.filters.first().filter(|_| side.filters.len() == 1);
        Cause::Filtered { filter: fails(None).or_else(|| fails(Some(scene.now))).or(only).cloned(), until }
    };
    let is_withdrawn = tidy::is_withdrawn(entry) && !link.is_some_and(|link| link.withdraws);
    match link.map(|link| (&link.standing, link.terms)) {
        Some((Standing::Live, 0) | (Standing::Gone, _)) => Some(Cause::Owed),
        Some((Standing::Live, _)) => None,
        _ if is_withdrawn => Some(Cause::Withdrawn),
        Some((Standing::Paused(_), _)) => Some(filtered(None)),
        Some((Standing::Removed, _)) => Some(Cause::OneWay),
        _ => match filter::admits(side, hub, scene.now) {
            Verdict::Fails(until) if side.level != Level::None => Some(filtered(until)),
            _ => Some(owed_if(Operations::CREATE)),
        },
    }
}

fn fields(scene: Scene<'_>, hub: &Record, link: &Link) -> Vec<Difference> {
    let (domain, held) = (scene.domain(), view(scene, link, &link.seen));
    let is_blank =
        |field: &FieldName| [hub, &held].iter().all(|it| it.get(field).is_none_or(Value::is_blank));
    let differing: BTreeSet<&FieldName> =
        elements::changed(domain, hub, &held).filter(|it| !is_blank(it)).collect();
    differing
        .into_iter()
        .map(|field| difference(field, hub, &held, cause(scene, hub, link, &held, field)))
        .collect()
}

fn cause(scene: Scene<'_>, hub: &Record, link: &Link, held: &Record, field: &FieldName) -> Cause {
    let (side, domain, translator) = (scene.side, scene.domain(), &scene.side.translator);
    let is_held = |value: Option<Value>| elements::same(domain, field, value.as_ref(), held.get(field));
    let written = translator.write(field, hub).into_iter().filter_map(|(name, value)| Some((name, value?)));
    let is_as_written = is_held(translator.read(field, &written.collect()));
    let is_new = !elements::same(domain, field, hub.get(field), link.agreed.get(field));
    let is_cut = hub.get(field).is_some_and(|value| is_held(translator.reduce(field, value)));
    match () {
        () if !translator.holds(field) => Cause::NotCarried,
        () if is_cut && !translator.is_computed(field) => Cause::CutShort,
        () if is_as_written => Cause::Mapped,
        () if side.receives_edit(field) && (is_new && link.behind || link.offers.contains(field)) => {
            Cause::Owed
        }
        () if link.is_unconfirmed(field) => Cause::Unconfirmed,
        () if !side.receives_edit(field) || link.strayed.contains(field) => Cause::OneWay,
        // What it refers to has no row there, or no record here.
        () if side.targets.contains_key(field) => Cause::NotCarried,
        () if side.may_damage(field) => Cause::Altered,
        () => Cause::Unexplained,
    }
}

/// Has a field sent again, although the hub has not changed it.
pub fn offer(link: &mut Link, field: &FieldName) {
    link.offers.insert(field.clone());
}
