//! From a card's entries to its record.

use std::collections::HashSet;

use super::decode::Line;
use super::entry::{Entry, Group, gather};
use super::groups;
use super::layout::{self, FULL_NAME, NAME, SETS, SINGLES, Set, Single, Slot, part};
use super::property::{Property, Shape, components};
use crate::formats::lines::split_unescaped;
use crate::formats::shared::{
    Commas, MAX_PIECES, NEUTRAL, Parameters, composed, extension, fingerprint, read_foreign, read_names,
    take_foreign_parts, take_stand_in,
};
use crate::{FieldName, Record, Value};

/// The share of a record that one entry holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Item {
    pub slot: Slot,
    /// A structure of fields for a single or a foreign field, a list for categories, text for a
    /// name that only stands in, and otherwise an element.
    pub value: Value,
}

/// An item, and where it is in its card.
#[derive(Debug)]
pub(super) struct Unit {
    pub item: Item,
    pub group: Group,
    pub line: usize,
    pub other_lines: Vec<usize>,
    /// It would fill a single field if no earlier line did.
    pub is_runner_up: bool,
}

/// What people type. Its accents are composed, so that it compares equal whichever system wrote it.
const PROSE: [&str; 8] = ["FN", "N", "NICKNAME", "ORG", "TITLE", "ROLE", "NOTE", "ADR"];

type Parts = Vec<(FieldName, Value)>;

fn record_of(mut parts: Parts) -> Record {
    parts.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Record::from_fields(parts)
}

fn structure(parts: Parts) -> Value {
    record_of(parts).into()
}

pub(super) fn units(lines: Vec<Line<'_>>) -> Vec<Unit> {
    let mut filled: Vec<&str> = Vec::with_capacity(SINGLES.len());
    let mut foreign = HashSet::new();
    let mut placeholders = Vec::new();
    let mut units = Vec::with_capacity(lines.len());
    for (mut entry, line, other_lines) in gather(lines) {
        let mut is_runner_up = false;
        let found = match Slot::of(&entry.property.name) {
            Some(slot @ Slot::Single(single)) => {
                let is_repeat = !entry.property.parameters.take(extension::REPEAT).is_empty();
                if !is_repeat && is_placeholder(&mut entry) {
                    placeholders.push((units.len(), single, entry.property.value.clone()));
                    None
                } else {
                    let fields = if is_repeat { None } else { single_fields(single, &entry) };
                    is_runner_up = fields.is_some() && filled.contains(&single.property);
                    let fields = fields.filter(|_| !is_runner_up);
                    filled.extend(fields.is_some().then_some(single.property));
                    fields.map(|fields| (slot, fields))
                }
            }
            Some(slot @ Slot::Set(set)) => element(set, &mut entry).map(|element| (slot, element)),
            _ if entry.property.name == "CATEGORIES" => {
                categories(&entry).map(|list| (Slot::Categories, list))
            }
            _ if entry.property.name == "MEMBER" => member(&entry).map(|uri| (Slot::Member, uri)),
            _ => foreign_field(&entry)
                .filter(|(name, _)| foreign.insert(name.to_string()))
                .map(|(name, value)| (Slot::Foreign, Record::new().with(name, value).into())),
        };
        let (slot, value) = found.unwrap_or_else(|| (Slot::Extra, extra(&entry)));
        units.push(Unit { item: Item { slot, value }, group: entry.group, line, other_lines, is_runner_up });
    }
    for (index, single, value) in placeholders {
        if let Some(unit) = units.get_mut(index).filter(|_| !filled.contains(&single.property)) {
            filled.push(single.property);
            unit.item = Item { slot: Slot::Single(single), value };
        }
    }
    units
}

pub(super) fn record(items: impl ExactSizeIterator<Item = Item>) -> Record {
    let mut fields = Parts::with_capacity(items.len() + NAME.fields.len());
    let mut sets = SETS.each_ref().map(|set| (set, Vec::new()));
    let (mut extras, mut categories, mut members) = (Vec::new(), Vec::new(), Vec::new());
    for Item { slot, value } in items {
        match (slot, value) {
            (Slot::Single(_) | Slot::Foreign, Value::Structure(own)) => fields.append(&mut own.into_fields()),
            // A name that only stands in.
            (Slot::Single(_) | Slot::Foreign, _) => {}
            (Slot::Set(set), element) => {
                if let Some((_, elements)) = sets.iter_mut().find(|(own, _)| *own == set) {
                    elements.push(element);
                }
            }
            (Slot::Categories, names) => categories.extend_from_slice(names.elements()),
            (Slot::Member, member) => members.push(member),
            (Slot::Extra, extra) => extras.push(extra),
        }
    }
    extras.sort_by(|a, b| name_of(a).cmp(&name_of(b)));
    let lists = sets.into_iter().map(|(set, elements)| (set.field, elements));
    for (field, elements) in
        lists.chain([(layout::EXTRAS, extras), (layout::CATEGORIES, categories), (layout::MEMBERS, members)])
    {
        if !elements.is_empty() {
            fields.push((field.into(), elements.into()));
        }
    }
    record_of(fields)
}

/// The property name of an extra.
pub(super) fn name_of(extra: &Value) -> Option<&str> {
    extra.as_structure()?.text(part::NAME)
}

/// Whether this is an FN or N that is there only because a card must have one.
fn is_placeholder(entry: &mut Entry) -> bool {
    let property = &mut entry.property;
    let is_ours = take_stand_in(&mut property.parameters, property.value.as_text().unwrap_or_default());
    let is_name = [FULL_NAME.property, NAME.property].contains(&property.name.as_ref());
    is_name && (is_ours || property.value.is_blank() && entry.is_bare())
}

/// The components that are not blank under these names, and those beyond them. None if all are blank.
fn named(property: &Property, names: &[&str]) -> Option<(Parts, Option<Value>)> {
    if property.is_damaged() {
        return None;
    }
    let is_prose = PROSE.contains(&property.name.as_ref());
    // Room for a label too.
    let (mut parts, mut more) = (Parts::with_capacity(names.len() + 1), Vec::new());
    let mut add = |index: usize, value: Value| {
        let value = if is_prose { composed(value) } else { value };
        match names.get(index) {
            Some(_) if value.is_blank() => {}
            Some(name) => parts.push(((*name).into(), value)),
            None => more.push(value),
        }
    };
    match property.shape() {
        Shape::Compound if has_too_many_components(property.text()) => return None,
        Shape::Compound if names.len() == 1 => add(0, NEUTRAL.unescape(property.text()).as_ref().into()),
        Shape::Compound => {
            for (index, text) in components(property.text()).enumerate() {
                if !text.is_empty() || index >= names.len() {
                    add(index, text.as_ref().into());
                }
            }
        }
        _ => add(0, property.value.clone()),
    }
    while more.pop_if(|last| last.is_blank()).is_some() {}
    (!parts.is_empty()).then(|| (parts, (!more.is_empty()).then(|| more.into())))
}

fn has_too_many_components(text: &str) -> bool {
    text.len() >= MAX_PIECES && split_unescaped(text, ';').nth(MAX_PIECES).is_some()
}

/// Ties details to one photo.
pub(super) fn photo_fingerprint(photo: &Value) -> Value {
    match photo {
        Value::Bytes(bytes) => fingerprint(bytes).into(),
        _ => fingerprint(photo.as_text().unwrap_or_default().as_bytes()).into(),
    }
}

fn single_fields(single: &Single, entry: &Entry) -> Option<Value> {
    let (mut fields, more) = named(&entry.property, single.fields)?;
    let mut details = Parts::new();
    if let Some(more) = more {
        details.push((part::MORE_COMPONENTS.into(), more));
    }
    if let Some(names) = escaped_names(&entry.property) {
        details.push((part::ESCAPED.into(), names));
    }
    describe(entry, &mut details);
    if !details.is_empty() {
        if entry.property.shape() == Shape::Media {
            details.push((part::DESCRIBES.into(), photo_fingerprint(&entry.property.value)));
        }
        fields.push((single.details.into(), structure(details)));
    }
    Some(structure(fields))
}

/// A field's text cannot tell the one name `Mary\,Ann` from the two names `Mary,Ann`.
fn escaped_names(property: &Property) -> Option<Value> {
    let has_escaped_comma = |text: &&str| split_unescaped(text, ',').any(|name| name.contains("\\,"));
    let text = Some(property.text())
        .filter(|text| Commas::of(&property.name) == Commas::Separate && text.contains('\\'))?;
    // A nickname is one field, whatever semicolons it has.
    let components = match property.name == NAME.property {
        true => split_unescaped(text, ';').collect(),
        false => vec![text],
    };
    let names: Vec<Value> =
        components.into_iter().filter(has_escaped_comma).map(|it| composed(it.into())).collect();
    (!names.is_empty()).then(|| names.into())
}

/// Leaves the entry as it was if it is no element.
fn element(set: &Set, entry: &mut Entry) -> Option<Value> {
    let (mut parts, more) = named(&entry.property, set.parts)?;
    if let Some(more) = more {
        parts.push((part::MORE_COMPONENTS.into(), more));
    }
    let parameters = &mut entry.property.parameters;
    let foreign = take_foreign_parts(parameters, |name| is_known_part(set, name));
    match &entry.label {
        None => {
            let words = parameters.take_if("type", layout::is_label_word);
            match words.as_slice() {
                [] => {}
                [word] => parts.push((part::LABEL.into(), word.as_str().into())),
                _ => parts.push((part::LABEL.into(), words.join(",").into())),
            }
        }
        Some(label) if suits_types(label, parameters) => parts.push((part::CUSTOM_LABEL.into(), true.into())),
        Some(_) => {}
    }
    describe(entry, &mut parts);
    let mut element = record_of(parts);
    for (name, value) in foreign.iter().flat_map(Record::iter) {
        element.insert(name, value);
    }
    Some(element.into())
}

/// Whether a label, added to these parameters as types, would read back the same.
pub(super) fn suits_types(label: &str, parameters: &Parameters) -> bool {
    layout::is_types(label) && !parameters.get("type").iter().any(|word| layout::is_label_word(word))
}

pub(super) fn is_known_part(set: &Set, name: &str) -> bool {
    set.parts.contains(&name) || part::OF_ELEMENTS.contains(&name)
}

fn categories(entry: &Entry) -> Option<Value> {
    entry.is_bare().then(|| read_names(entry.property.text(), NEUTRAL))?.map(Value::from)
}

/// One with parameters is an extra, so that they are kept.
fn member(entry: &Entry) -> Option<Value> {
    let uri = entry.property.text().trim();
    (entry.is_bare() && !uri.is_empty()).then(|| groups::member_uri(uri).into())
}

fn foreign_field(entry: &Entry) -> Option<(&str, Value)> {
    let Property { name, parameters, value } = &entry.property;
    if name != extension::FIELD || entry.group != Group::None {
        return None;
    }
    read_foreign(parameters, value).filter(|(field, _)| !layout::is_known_field(field))
}

fn extra(entry: &Entry) -> Value {
    let mut parts = name_and_value(&entry.property);
    describe(entry, &mut parts);
    structure(parts)
}

fn name_and_value(property: &Property) -> Parts {
    vec![(part::NAME.into(), property.name.as_ref().into()), (part::VALUE.into(), property.value.clone())]
}

fn parameters(property: &Property) -> Option<(FieldName, Value)> {
    Some((part::PARAMETERS.into(), property.parameters.to_value()?))
}

/// Adds the parts for everything in an entry but its name and value.
fn describe(entry: &Entry, parts: &mut Parts) {
    if entry.is_bare() {
        return;
    }
    parts.extend(parameters(&entry.property));
    parts.extend(entry.label.as_deref().map(|label| (part::LABEL.into(), label.into())));
    if !entry.companions.is_empty() {
        let companion = |one| structure(name_and_value(one).into_iter().chain(parameters(one)).collect());
        parts.push((part::COMPANIONS.into(), Value::list(entry.companions.iter().map(companion))));
    }
    match &entry.group {
        Group::Own if entry.label.is_none() && entry.companions.is_empty() => {
            parts.push((part::GROUP.into(), true.into()))
        }
        Group::Named(name) | Group::Shared(name) => parts.push((part::GROUP.into(), name.as_str().into())),
        Group::None | Group::Own => {}
    }
}
