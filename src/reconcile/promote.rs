//! Making a record of a new row that matches none.

use std::collections::HashSet;

use super::filter;
use super::keys::{self};
use super::references::{self, Directory};
use super::{Effects, Note, Scene, Side, elements, stray};
use crate::config::{Operations, Rule};
use crate::record::Record;
use crate::store::{Admission, Entry, Event, HubRecord, Key, Link, Maker, Origin, Standing};

/// Whether a context's rows can become records as they are read. A reference may name a row that comes later.
pub fn can_found(side: &Side) -> bool {
    side.gives.contains(Operations::CREATE) && side.targets.is_empty()
}

/// Makes a record of a new row that has nothing to join, unless `taken` has one of its identities.
pub fn found_record(scene: Scene<'_>, entry: &mut Entry, taken: &mut HashSet<Key>, effects: &mut Effects) {
    let is_new = |link: &&Link| link.standing == Standing::Unjoined(Admission::Open);
    let Some(link) = entry.links.first().filter(is_new) else { return };
    let view = scene.side.translator.view(&link.seen);
    let identities = keys::identities(scene.collection, &view);
    if !identities.iter().any(|identity| taken.contains(identity)) {
        promote_as(scene, entry, view, &Directory::default(), false, effects);
        taken.extend(identities.into_iter().filter(|_| entry.record.is_some()));
    }
}

/// A row that matches nothing becomes a record where it stands, or else is kept out.
pub fn promote(
    scene: Scene<'_>,
    entry: &mut Entry,
    directory: &Directory,
    is_twin: bool,
    effects: &mut Effects,
) {
    if let Some(view) = entry.links.first().map(|link| scene.side.translator.view(&link.seen)) {
        promote_as(scene, entry, view, directory, is_twin, effects);
    }
}

fn promote_as(
    scene: Scene<'_>,
    entry: &mut Entry,
    view: Record,
    directory: &Directory,
    is_twin: bool,
    effects: &mut Effects,
) {
    let (side, Some(link)) = (scene.side, entry.links.first_mut()) else { return };
    let Some(row) = link.row.clone() else { return };
    let is_barred = stray::admission(link) == Admission::Outlived || !side.gives.contains(Operations::CREATE);
    if is_barred || filter::admits(side, &view, scene.now) != filter::Verdict::Passes {
        return stray::keep_out(scene.collection, side, link, &view, scene.now);
    }
    link.targets = directory.targets(side, &view, &link.targets);
    let mut fields = references::resolve(side, view, &link.targets);
    references::hide_unresolved(side, &mut Record::new(), &mut fields);
    for (field, _) in
        fields.iter().filter(|(field, _)| !side.gives_new(field) && elements::counts(scene.domain(), field))
    {
        match side.mirrors(field) {
            true => _ = link.offers.insert(field.clone()),
            false => _ = link.strayed.insert(field.clone()),
        }
    }
    // Two records with one identity would be one to every other system.
    fields.retain(|field, _| {
        side.gives_new(field) && !(is_twin && *scene.domain().rule(field) == Rule::Identity)
    });
    let others = scene
        .collection
        .sides
        .iter()
        .filter(|other| other.id != side.id && other.receives.contains(Operations::CREATE));
    let unwilling =
        others.filter(|other| filter::admits(other, &fields, scene.now) != filter::Verdict::Passes);
    effects.notes.extend(unwilling.map(|other| Note::KeptFrom(other.id)));
    link.stand(Standing::Live);
    (link.agreed, link.terms, link.maker) = (fields.clone(), side.terms.revision, Maker::User);
    (link.behind, link.create_key, link.arrived) = (false, None, scene.collection.is_referred_to);
    let origin =
        Origin { connector: side.connector.clone(), at: scene.now, modified: link.modified, is_typed: false };
    entry.record = Some(HubRecord {
        fields,
        origin,
        origins: Default::default(),
        deleted: None,
        keys: None,
        references: Vec::new(),
    });
    effects.record(&side.connector, Event::Created { row });
    effects.notes.push(Note::Created);
}
