//! How one context differs from a hub record, and why.

use std::collections::BTreeSet;

use super::difference::{Cause, Difference};
use crate::config::{Domain, Level, Operations, Rule};
use crate::connector::Row;
use crate::reconcile::groups::forms;
use crate::reconcile::groups::forms::CATEGORIES;
use crate::reconcile::references;
use crate::reconcile::rules::context::{Env, GroupForm};
use crate::reconcile::rules::filter;
use crate::reconcile::rules::filter::FilterResult;
use crate::reconcile::values::{damage, elements};
use crate::record::{FieldName, Record, Timestamp, Value};
use crate::store::{
    Entry, Link, LinkState, RecordEntry, Review, Trouble, TroubleKind, UnmatchedRow, UnmatchedState,
};

/// The differences that the hub knows of, as of the last session.
pub fn known(env: Env<'_>, entry: &Entry) -> Vec<Difference> {
    let link = entry.link(env.context.id);
    let whole = entry.trouble(env.context.id).map(trouble).into_iter().chain(of_row(env, entry, link));
    let mut differences = Vec::from_iter(whole.map(Difference::from));
    if differences.len() > 1 {
        differences.retain(|difference| difference.cause != Cause::Owed);
    }
    if let (Some(hub), Some(link)) = (entry.fields(), link.filter(|link| has_good_base(link))) {
        differences.extend(fields(env, hub, link));
    }
    if let (Some(hub), Some(link)) = (entry.fields(), link)
        && let Some(suspect) = link.suspect()
        && let Review::Held(hold) = suspect.review
        && !suspect.held.is_empty()
    {
        let (cause, row) = (Cause::ChangeHeld { hold }, view(env, link, &suspect.fields));
        differences.retain(|difference| difference.cause != cause);
        differences.extend(suspect.held.iter().map(|field| difference(field, hub, &row, cause.clone())));
    }
    differences
}

/// The differences of a row that has just been read.
pub fn found(env: Env<'_>, entry: &Entry, row: &Row) -> Vec<Difference> {
    if !is_present(env, entry) {
        return vec![Cause::Unknown.into()];
    }
    let mut differences = known(env, entry);
    let Some((hub, link)) = entry.fields().zip(entry.link(env.context.id).filter(|link| has_good_base(link)))
    else {
        return differences;
    };
    let (domain, seen, held) =
        (env.domain(), view(env, link, &link.bases.seen), view(env, link, &row.fields));
    for field in elements::changed(domain, &seen, &held) {
        differences.retain(|difference| difference.field.as_ref() != Some(field));
        if !elements::same(domain, field, hub.get(field), held.get(field)) {
            differences.push(difference(field, hub, &held, Cause::Edited));
        }
    }
    differences
}

/// The differences of a row that a read has shown not to exist.
pub fn absent(env: Env<'_>, entry: &Entry) -> Vec<Difference> {
    match entry.fields() {
        None => Vec::new(),
        Some(_) if is_present(env, entry) => vec![Cause::Missing.into()],
        Some(_) => known(env, entry),
    }
}

fn is_present(env: Env<'_>, entry: &Entry) -> bool {
    entry.index(env.context.id).is_some_and(|link| link.present)
}

/// Whether `seen` is what the system held at the end of the last session.
fn has_good_base(link: &Link) -> bool {
    link.is_live()
        && link.intents.is_empty()
        && link.bases.are_known()
        && link.suspect().is_none()
        && !link.bases.is_faded
}

fn view(env: Env<'_>, link: &Link, row: &Record) -> Record {
    references::view(env.context, row, &link.bases.targets)
}

fn difference(field: &FieldName, hub: &Record, held: &Record, cause: Cause) -> Difference {
    Difference {
        field: Some(field.clone()),
        hub: hub.get(field).cloned(),
        held: held.get(field).cloned(),
        cause,
    }
}

fn trouble(trouble: &Trouble) -> Cause {
    let message = trouble.message.clone();
    match trouble.kind {
        TroubleKind::Unreadable => Cause::Unreadable { message },
        _ => Cause::Rejected { message, retry_at: trouble.retry_at },
    }
}

fn of_review(review: Review) -> Cause {
    if let Review::Held(hold) = review { Cause::ChangeHeld { hold } } else { Cause::Owed }
}

fn of_unmatched(row: &UnmatchedRow) -> Option<Cause> {
    match row.state {
        UnmatchedState::New(_, review) => Some(review.map_or(Cause::Owed, of_review)),
        UnmatchedState::Held(..) => Some(Cause::JoinHeld),
        UnmatchedState::KeptOut(_) if row.admission.is_outlived() => Some(Cause::Outlived),
        UnmatchedState::KeptOut(_) => row.trouble.is_none().then_some(Cause::KeptOut),
    }
}

/// What is wrong with the row as a whole.
fn of_row(env: Env<'_>, entry: &Entry, link: Option<&Link>) -> Option<Cause> {
    let context = env.context;
    let owed_if = |operation| if context.receives.contains(operation) { Cause::Owed } else { Cause::OneWay };
    match link {
        _ if let Some(row) = entry.body.unmatched().filter(|row| row.context == context.id) => {
            return of_unmatched(row);
        }
        Some(link) if link.has_held_delete() => return Some(Cause::DeleteHeld),
        Some(link) if let Some(suspect) = link.suspect() => return Some(of_review(suspect.review)),
        Some(link) if link.is_creating() || link.is_live() && !link.intents.is_empty() => {
            return Some(Cause::InDoubt { until: link.doubts().max() });
        }
        _ => {}
    }
    let Some(hub) = entry.fields() else {
        let cause =
            |(record, link)| if context.receives_delete(record, link) { Cause::Owed } else { Cause::OneWay };
        return entry.record().zip(link.filter(|link| link.is_present())).map(cause);
    };
    let filtered = |until: Option<Timestamp>| {
        let fails = |now| context.filters.iter().find(|it| filter::test(it, hub, now) == Some(false));
        let only = context.filters.first().filter(|_| context.filters.len() == 1);
        Cause::Filtered { filter: fails(None).or_else(|| fails(Some(env.now))).or(only).cloned(), until }
    };
    let is_withdrawn = entry.body.record().is_some_and(RecordEntry::is_withdrawn)
        && !link.is_some_and(|link| link.withdraws);
    match link.map(|link| (link.state(), link.bases.are_known())) {
        Some((LinkState::Live(_), false) | (LinkState::Gone { .. }, _)) => Some(Cause::Owed),
        Some((LinkState::Live(_), true)) => None,
        _ if is_withdrawn => Some(Cause::Withdrawn),
        Some((LinkState::Paused(..), _)) => Some(filtered(None)),
        Some((LinkState::Removed { .. }, _)) => Some(Cause::OneWay),
        _ if forms::is_unwanted(context, hub) => Some(if context.group_form == GroupForm::Categories {
            Cause::Spelling
        } else {
            Cause::NotCarried
        }),
        _ => match filter::check(context, hub, env.now) {
            FilterResult::Fails(until) if context.level != Level::None => Some(filtered(until)),
            _ => Some(owed_if(Operations::CREATE)),
        },
    }
}

fn fields(env: Env<'_>, hub: &Record, link: &Link) -> Vec<Difference> {
    let (domain, held) = (env.domain(), view(env, link, &link.bases.seen));
    let is_blank =
        |field: &FieldName| [hub, &held].iter().all(|it| it.get(field).is_none_or(Value::is_blank));
    let differing: BTreeSet<&FieldName> =
        elements::changed(domain, hub, &held).filter(|it| !is_blank(it)).collect();
    differing
        .into_iter()
        .map(|field| difference(field, hub, &held, cause(env, hub, link, &held, field)))
        .collect()
}

fn cause(env: Env<'_>, hub: &Record, link: &Link, held: &Record, field: &FieldName) -> Cause {
    let (context, domain, translator) = (env.context, env.domain(), &env.context.translator);
    let is_held = |value: Option<Value>| elements::same(domain, field, value.as_ref(), held.get(field));
    let written = translator.write(field, hub).into_iter().filter_map(|(name, value)| Some((name, value?)));
    let is_as_written = is_held(translator.read(field, &written.collect()));
    let is_new = !elements::same(domain, field, hub.get(field), link.bases.agreed.get(field));
    let is_cut = hub.get(field).is_some_and(|value| is_held(translator.reduce(field, value)));
    match () {
        () if !translator.holds(field) => Cause::NotCarried,
        () if is_cut && !translator.is_computed(field) => Cause::CutShort,
        () if is_as_written => Cause::Mapped,
        () if context.receives_edit(field)
            && (is_new && link.owes_write || link.bases.resend.contains(field)) =>
        {
            Cause::Owed
        }
        () if link.bases.is_unconfirmed(field) => Cause::Unconfirmed,
        () if is_respelt(domain, field, hub, held) => Cause::Spelling,
        () if context.group_form == GroupForm::Cards && field == CATEGORIES => Cause::Spelling,
        () if !context.receives_edit(field) || link.bases.local_edits.contains(field) => Cause::OneWay,
        // What it refers to has no row there, or no record here.
        () if context.reference_fields.contains_key(field) => Cause::NotCarried,
        () if context.may_damage(field) || translator.is_extension(field) => Cause::Altered,
        () => Cause::Unexplained,
    }
}

fn is_respelt(domain: &Domain, field: &FieldName, hub: &Record, held: &Record) -> bool {
    let Rule::Set(rule) = domain.rule(field) else {
        return crate::reconcile::meaning::compare::are_respelt(domain, field, hub, held);
    };
    let (ours, theirs) = (hub.elements(field), held.elements(field));
    let is_ours = |(own, at): (&Value, Option<usize>)| {
        at.is_some_and(|at| damage::respell(rule, &ours[at], own) == ours[at])
    };
    damage::has_spellings(rule)
        && ours.len() == theirs.len()
        && theirs.iter().zip(elements::pair(rule, theirs, ours)).all(is_ours)
}
