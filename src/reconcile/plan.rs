//! What is owed to a context, derived from a link's bases.

use std::collections::BTreeSet;

use super::filter::{self, Verdict};
use super::merge_set::pair_seen;
use super::references::{self, Directory, Targets};
use super::{Scene, Side, contested, doubt, elements, tidy};
use crate::config::{ElementKey, Operations, Rule};
use crate::record::{FieldName, Patch, Record, Value};
use crate::store::{Entry, Intent, Link, Maker, Removal, Standing, TroubleKind};

pub enum Plan {
    /// Nothing can be done now.
    Wait,
    /// Nothing that the context may be sent is owed.
    CatchUp,
    /// The record no longer passes the filter.
    Pause,
    Create {
        row: Record,
        targets: Targets,
    },
    /// Send the create in doubt again, just as it was.
    Repeat,
    Update(Box<Edit>),
    Delete,
}

impl Plan {
    pub fn is_write(&self) -> bool {
        !matches!(self, Self::Wait | Self::CatchUp | Self::Pause)
    }
}

pub struct Edit {
    pub changes: Patch,
    /// The hub's names for what it sends.
    pub fields: BTreeSet<FieldName>,
    pub targets: Targets,
}

/// Whether a due link can be dealt with only after its row has been read.
pub fn must_read(link: &Link) -> bool {
    link.row.is_some()
        && match link.standing {
            _ if link.may_be_back() => true,
            Standing::Live => !link.intents.is_empty() || link.has_trouble(TroubleKind::Unreadable),
            Standing::Absent => link.intents.iter().any(|intent| intent.in_doubt_until().is_some()),
            Standing::Paused(_) | Standing::KeptOut(_) | Standing::Held(..) => true,
            _ => false,
        }
}

/// Whether the system will refuse a write to this row if a user got there first.
pub fn is_guarded(side: &Side, link: &Link) -> bool {
    side.capabilities.versions.are_checked() && link.version.is_some()
}

pub fn plan(scene: Scene<'_>, entry: &Entry, directory: &Directory) -> Plan {
    let side = scene.side;
    let (Some(record), Some(link)) = (&entry.record, entry.link(side.id)) else { return Plan::Wait };
    let (hub, is_deleted) = (&record.fields, record.deleted.is_some());
    if link
        .trouble
        .as_ref()
        .is_some_and(|trouble| trouble.kind == TroubleKind::Unreadable || trouble.retry_at > scene.now)
    {
        return Plan::Wait;
    }
    match link.standing {
        Standing::Live if link.unseen_write().is_some() => Plan::Wait,
        Standing::Live if is_deleted && side.receives.contains(Operations::DELETE) => Plan::Delete,
        Standing::Live if is_deleted && link.behind => Plan::CatchUp,
        Standing::Live if is_deleted => Plan::Wait,
        Standing::Live
            if !filter::follows(side, hub) || link.maker == Maker::Hub && tidy::is_withdrawn(entry) =>
        {
            Plan::Pause
        }
        Standing::Live => {
            edit(scene, hub, link, directory).map_or(Plan::CatchUp, |edit| Plan::Update(Box::new(edit)))
        }
        Standing::Paused(_) if link.removal == Some(Removal::Approved) && !is_deleted => Plan::Delete,
        Standing::Creating if doubt::can_repeat(scene, entry) => Plan::Repeat,
        // The earlier create may yet bring the row back.
        Standing::Absent | Standing::Removed
            if link.create_in_doubt().and_then(Intent::in_doubt_until) > Some(scene.now) =>
        {
            Plan::Wait
        }
        Standing::Absent | Standing::Removed if !is_deleted => {
            let is_owed = link.standing == Standing::Absent
                || elements::changed(scene.domain(), &link.agreed, hub).any(|f| side.receives_new(f));
            let may_create = side.receives.contains(Operations::CREATE) && !tidy::is_withdrawn(entry);
            match is_owed && may_create && filter::admits(side, hub, scene.now) == Verdict::Passes {
                true => create(scene, hub, directory),
                false => Plan::CatchUp,
            }
        }
        _ => Plan::Wait,
    }
}

fn create(scene: Scene<'_>, hub: &Record, directory: &Directory) -> Plan {
    let (side, mut targets, mut fields) = (scene.side, Targets::new(), hub.clone());
    for field in side.targets.keys() {
        fields
            .put(field, in_row_ids(scene, field, hub.get(field), directory, &mut targets).flatten().as_ref());
    }
    if side.translator.is_transparent() {
        return Plan::Create { row: fields, targets };
    }
    let names: BTreeSet<&FieldName> =
        hub.iter().map(|(field, _)| field).chain(side.translator.implicit_fields()).collect();
    let written = names
        .into_iter()
        .filter(|field| side.receives_new(field))
        .flat_map(|field| side.translator.write(field, &fields));
    Plan::Create { row: written.filter_map(|(theirs, value)| Some((theirs, value?))).collect(), targets }
}

/// A value with its references as the system's ids. A set leaves out those that have no row there
/// yet; for a single there is then no answer.
fn in_row_ids(
    scene: Scene<'_>,
    field: &FieldName,
    value: Option<&Value>,
    directory: &Directory,
    targets: &mut Targets,
) -> Option<Option<Value>> {
    let (Some(context), Some(value)) = (scene.side.targets.get(field), value) else {
        return Some(value.cloned());
    };
    match scene.domain().rule(field) {
        Rule::Set(_) => Some(elements::to_value(
            value.elements().iter().filter_map(|e| directory.to_rows(*context, e, targets)),
        )),
        _ => directory.to_rows(*context, value, targets).map(Some),
    }
}

/// The fields to compare with what the system holds. A group goes whole.
fn owed(scene: Scene<'_>, hub: &Record, link: &Link) -> BTreeSet<FieldName> {
    let (side, domain, translator) = (scene.side, scene.domain(), &scene.side.translator);
    // A change that the system could not show, as in the cut end of a text, is no reason to write.
    let shows = |field: &&FieldName| {
        matches!(domain.rule(field), Rule::Set(_)) && !translator.is_computed(field)
            || translator.write(field, hub) != translator.write(field, &link.agreed)
    };
    let computed = translator.implicit_fields().filter(|field| translator.is_computed(field));
    let changed = elements::changed(domain, &link.agreed, hub).chain(computed).filter(shows);
    // An offer is no reason to write over a value that may be a user's.
    let offers = link
        .offers
        .iter()
        .filter(|field| !contested::is_left_alone(side, link, field, None) || side.mirrors(field));
    let wanted = changed.chain(offers).filter(|field| side.receives_edit(field));
    wanted.flat_map(|field| domain.unit(field)).filter(|field| side.receives_edit(field)).collect()
}

fn edit(scene: Scene<'_>, hub: &Record, link: &Link, directory: &Directory) -> Option<Edit> {
    let (side, domain, translator) = (scene.side, scene.domain(), &scene.side.translator);
    let owed = owed(scene, hub, link);
    if owed.is_empty() {
        return None;
    }
    let held = translator.view(&link.seen);
    let seen = references::resolve(side, held.clone(), &link.targets);
    let (mut changes, mut targets, mut sent) = (Vec::new(), Targets::new(), BTreeSet::new());
    for field in &owed {
        let value = match domain.rule(field) {
            Rule::Set(rule) => elements::to_value(set_to_send(
                side,
                link,
                field,
                rule,
                hub.elements(field),
                seen.elements(field),
            )),
            // No row will ever come for it, and the reference that it replaced must not stay.
            _ if hub
                .get(field)
                .is_some_and(|it| directory.is_dangling(it) && seen.get(field) != Some(it))
                && side.targets.contains_key(field) =>
            {
                None
            }
            _ => hub.get(field).cloned(),
        };
        let Some(value) = in_row_ids(scene, field, value.as_ref(), directory, &mut targets) else { continue };
        let (mut source, mut row) = (hub.clone(), link.seen.clone());
        source.put(field, value.as_ref());
        let mut written = translator.write(field, &source);
        written.retain(|(theirs, value)| link.seen.get(theirs) != value.as_ref());
        written.iter().for_each(|(theirs, value)| row.put(theirs, value.as_ref()));
        if !elements::same(domain, field, translator.read(field, &row).as_ref(), held.get(field)) {
            changes.extend(written);
            sent.extend(domain.unit(field));
        }
    }
    if changes.is_empty() {
        return None;
    }
    // Even the members that the row has already: a write that lands late must not leave half a group.
    let members =
        sent.iter().filter(|field| matches!(domain.rule(field), Rule::Group(_)) && side.receives_edit(field));
    changes.extend(
        members
            .filter(|field| !side.targets.contains_key(*field))
            .flat_map(|field| translator.write(field, hub)),
    );
    for (field, _) in
        hub.iter().filter(|(field, _)| *domain.rule(field) == Rule::Volatile && side.receives_edit(field))
    {
        changes.extend(
            translator
                .write(field, hub)
                .into_iter()
                .filter(|(theirs, value)| link.seen.get(theirs) != value.as_ref()),
        );
    }
    Some(Edit { changes: changes.into_iter().collect(), fields: sent, targets })
}

/// The hub's elements, with those that the system holds first and in its order, so that one with few
/// slots keeps what it has.
fn set_to_send(
    side: &Side,
    link: &Link,
    field: &FieldName,
    rule: &ElementKey,
    hub: &[Value],
    seen: &[Value],
) -> Vec<Value> {
    let stands = match link.offers.contains(field) {
        true => link.is_unconfirmed(field) && !side.mirrors(field),
        false => link.is_unconfirmed(field) || link.strayed.contains(field),
    };
    if stands {
        return only_changes(side, link, field, rule, hub, seen);
    }
    let pairs = pair_seen(link, field, rule, seen, hub);
    // A reference that the hub cannot resolve yet is not the hub's to remove.
    let kept = seen
        .iter()
        .zip(&pairs)
        .filter_map(|(own, pair)| pair.map(|at| &hub[at]).or(references::is_unresolved(own).then_some(own)));
    kept.chain(elements::unpaired(&pairs, hub.len()).into_iter().map(|at| &hub[at])).cloned().collect()
}

/// The system's own elements with just the hub's changes made to them, so that its user's edits stand.
fn only_changes(
    side: &Side,
    link: &Link,
    field: &FieldName,
    rule: &ElementKey,
    hub: &[Value],
    seen: &[Value],
) -> Vec<Value> {
    let agreed = link.agreed.elements(field);
    let (to_agreed, to_hub) = (pair_seen(link, field, rule, seen, agreed), elements::pair(rule, agreed, hub));
    // An offer covers every difference but what was left as found.
    let is_offered = |element: &Value| {
        link.offers.contains(field)
            && !contested::is_left_alone(side, link, field, Some(elements::key(rule, element)))
            && !references::is_unresolved(element)
    };
    let is_owed = |base: usize| {
        let held = to_agreed.iter().position(|it| *it == Some(base)).map(|at| &seen[at]);
        is_offered(&agreed[base]) && held.is_none_or(|held| *held != agreed[base] && is_offered(held))
    };
    let is_unchanged = |base: usize| to_hub[base].is_some_and(|at| hub[at] == agreed[base]) && !is_owed(base);
    let unchanged: elements::Pairs =
        (0..agreed.len()).map(|base| to_hub[base].filter(|_| is_unchanged(base))).collect();
    let news: Vec<Value> =
        elements::unpaired(&unchanged, hub.len()).into_iter().map(|at| hub[at].clone()).collect();
    let own: Vec<Value> =
        seen.iter().zip(&to_agreed).filter(|(_, base)| base.is_none()).map(|(own, _)| own.clone()).collect();
    let untouched =
        seen.iter().zip(&to_agreed).filter(|(_, base)| base.is_some_and(is_unchanged)).map(|(own, _)| own);
    let unreplaced = own
        .iter()
        .zip(pair_seen(link, field, rule, &own, &news))
        .filter(|(own, new)| new.is_none() && !is_offered(own))
        .map(|(own, _)| own);
    untouched.chain(unreplaced).chain(&news).cloned().collect()
}
