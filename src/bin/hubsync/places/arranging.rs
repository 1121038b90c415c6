//! Whether the places sync one collection or many, and which kinds each has.

use super::contents::Contents;
use super::member::{Layout, Member};
use crate::Failure;
use crate::kinds::{self, Holding, Kind, Kinds};
use crate::place::Place;
use crate::wishes::Way;

/// Gives each member its layout and its kinds. Returns what the user should know of that.
pub fn arrange(members: &mut [Member], contents: &[Contents]) -> Result<Vec<String>, Failure> {
    let having = |is_it: fn(Layout) -> bool| {
        members
            .iter()
            .zip(contents)
            .filter(move |(_, it)| it.layout.is_some_and(is_it))
            .map(|(member, _)| member)
    };
    let single = having(|it| it == Layout::Single).next().map(|member| member.place.clone());
    // An account that is new can stand for its only collection.
    let many = having(|it| it != Layout::Single)
        .find(|it| single.is_none() || !it.is_new || it.place.path().is_some());
    let mut notes = match (single, many) {
        (Some(single), Some(many)) => {
            return Err(Failure::new(format_args!(
                "{} holds many collections, and {single} is only one. Sync that with one of them, under a state of its own, or take it in once with `hubsync import`",
                many.place
            )));
        }
        (None, Some(_)) => {
            arrange_many(members, contents);
            Vec::new()
        }
        (single, None) => arrange_one(members, contents, single)?,
    };
    for member in members.iter_mut().filter(|member| member.way == Way::Busy) {
        if member.layout != Layout::Single {
            return Err(Failure::new(
                "--busy is for one calendar, since the names of many would show. Name that calendar's URL or folder",
            ));
        }
        member.kinds.retain(|kind| *kind == Kind::Events);
        if member.kinds.is_empty() {
            return Err(Failure::new(format_args!("--busy is for a calendar, and {} is none", member.place)));
        }
    }
    for path in members
        .iter()
        .zip(contents)
        .filter(|(member, it)| member.is_new || it.has_no_items)
        .flat_map(|(_, it)| &it.passed_over)
    {
        notes.push(format!("the items in {} are not synced. To sync them, name a folder that has only such folders, with a new state.", path.display()));
    }
    let strays = contents.iter().flat_map(|it| &it.strays);
    notes.extend(strays.map(|it| {
        format!(
            "the items directly in {} are not synced. Move them into a collection's folder.",
            it.display()
        )
    }));
    let foreign = contents.iter().flat_map(|it| &it.foreign);
    notes.extend(foreign.map(|it| {
        format!(
            "{} has items of another kind than the collections beside it, which are not synced.",
            it.display()
        )
    }));
    members.iter().try_for_each(|member| check_outside(members, &member.place))?;
    notes.extend(check_partners(members)?);
    Ok(notes)
}

fn arrange_one(
    members: &mut [Member],
    contents: &[Contents],
    single: Option<Place>,
) -> Result<Vec<String>, Failure> {
    let (mut holdings, mut notes) = (Vec::new(), Vec::new());
    for (member, contents) in members.iter().zip(contents) {
        let kinds = contents.kinds_of_one(member, single.as_ref().unwrap_or(&member.place))?;
        holdings.push(Holding { kinds, is_open: matches!(member.place, Place::Folder(_)) });
        if let Some(single) = single.as_ref().filter(|_| contents.layout == Some(Layout::Many)) {
            notes.push(match &member.place {
                place @ Place::Service(_) => {
                    format!("{single} is one collection, so only the default ones of {place} are synced.")
                }
                place => format!(
                    "{single} is one collection, so any that are added to {place} later are not synced."
                ),
            });
        }
    }
    members.iter_mut().zip(kinds::share(&holdings)).for_each(|(member, kinds)| member.kinds = kinds);
    Ok(notes)
}

/// A folder that does not show its kinds takes those that no other folder has, or else all.
fn arrange_many(members: &mut [Member], contents: &[Contents]) {
    members.iter_mut().zip(contents).for_each(|(member, contents)| member.kinds = contents.kinds_of_many());
    let kinds_of = |is_it: fn(&Member) -> bool| {
        Kinds::from_iter(members.iter().filter(|it| is_it(it)).flat_map(|it| &it.kinds).copied())
    };
    let (all, in_folders) = (kinds_of(|_| true), kinds_of(|it| it.place.path().is_some()));
    let spare =
        [&all - &in_folders, all, Kind::ALL.into()].into_iter().find(|it| !it.is_empty()).unwrap_or_default();
    for (member, contents) in members.iter_mut().zip(contents) {
        let is_mixed = spare.contains(&Kind::Contacts) && spare.len() > 1 && member.way != Way::Busy;
        member.layout = contents.layout.unwrap_or(if is_mixed && member.kinds.is_empty() {
            Layout::Sorted
        } else {
            Layout::Many
        });
        if member.kinds.is_empty() {
            member.kinds.clone_from(&spare);
        }
    }
}

/// Refuses a place that is within a folder of folders, which would sync it a second time.
pub fn check_outside(members: &[Member], place: &Place) -> Result<(), Failure> {
    let holds = |member: &&Member| {
        let paths = member.place.path().zip(place.path()).filter(|_| member.layout != Layout::Single);
        paths.is_some_and(|(outer, inner)| inner != outer && inner.starts_with(outer))
    };
    match members.iter().find(holds) {
        Some(outer) => {
            Err(Failure::new(format_args!("{place} is within {}, which is synced already", outer.place)))
        }
        None => Ok(()),
    }
}

/// The kinds that two places or more have.
pub fn shared_kinds(members: &[Member]) -> Kinds {
    Kind::ALL
        .into_iter()
        .filter(|kind| members.iter().filter(|member| member.kinds.contains(kind)).count() > 1)
        .collect()
}

/// Refuses a place that has nothing to sync with, and notes the kinds that a new one has no partner for.
fn check_partners(members: &[Member]) -> Result<Vec<String>, Failure> {
    let shared = shared_kinds(members);
    let is_alone = |kind: &&Kind| !shared.contains(kind);
    let mut notes = Vec::new();
    for Member { place, kinds, .. } in members {
        let alone: Vec<_> =
            kinds.iter().filter(is_alone).map(|kind| kind.domain().name().to_string()).collect();
        if alone.len() == kinds.len() {
            return Err(Failure::new(format_args!(
                "{place} holds {}, which no other place does",
                alone.join(", ")
            )));
        }
        if !alone.is_empty() && members.iter().any(|member| member.is_new) {
            notes.push(format!("no other place takes {}, so any in {place} stay there.", alone.join(" or ")));
        }
    }
    Ok(notes)
}
