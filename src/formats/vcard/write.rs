//! From a record to the entries of a card. Every name that reaches a line is checked here.

use super::decode::holds_bytes;
use super::entry::{Entry, Group};
use super::groups;
use super::layout::{self, SETS, SINGLES, Set, Single, Slot, part};
use super::property::{Property, Shape, push_piece};
use super::read::{Item, is_known_part, photo_fingerprint, suits_types};
use super::syntax::FORMAT;
use crate::formats::lines::{is_name, split_unescaped};
use crate::formats::shared::dates::{self, Notation};
use crate::formats::shared::{
    Commas, Error, NEUTRAL, Refusal, add_foreign_parts, add_parameters, borrow_text, extension, fingerprint,
    text, write_foreign,
};
use crate::{Record, Value};

/// The items of a record, in the order of a new card. `placeholder` gives the text for a single that
/// must be written though it has no value.
pub(super) fn items(record: &Record, placeholder: impl Fn(&Single) -> Option<Value>) -> Vec<Item> {
    let mut items = Vec::with_capacity(2 * record.len());
    items.extend(SINGLES.iter().filter_map(|single| single_item(single, record, &placeholder)));
    for set in &SETS {
        items.extend(elements(record, set.field).map(|value| Item { slot: Slot::Set(set), value }));
    }
    items.extend(last_items(record));
    items
}

fn single_item(
    single: &'static Single,
    record: &Record,
    placeholder: impl Fn(&Single) -> Option<Value>,
) -> Option<Item> {
    let mut fields = Vec::new();
    for name in single.fields {
        if let Some((name, value)) = record.field(name).filter(|(_, value)| !value.is_blank()) {
            fields.push((name.clone(), value.clone()));
        }
    }
    let value = if fields.is_empty() {
        placeholder(single)?
    } else {
        if let Some((name, details)) = record.field(single.details) {
            fields.push((name.clone(), details.clone()));
        }
        Record::from_fields(fields).into()
    };
    Some(Item { slot: Slot::Single(single), value })
}

fn elements<'a>(record: &'a Record, field: &'static str) -> impl Iterator<Item = Value> + 'a {
    record.elements(field).iter().filter(|element| !element.is_blank()).cloned()
}

/// The categories, the members, the extras, and the fields that vCard does not know.
fn last_items(record: &Record) -> impl Iterator<Item = Item> {
    let categories: Vec<Value> = elements(record, layout::CATEGORIES).collect();
    let categories =
        (!categories.is_empty()).then(|| Item { slot: Slot::Categories, value: categories.into() });
    let extras = elements(record, layout::EXTRAS).map(|value| Item { slot: Slot::Extra, value });
    let foreign = record.iter().filter(|(name, _)| !layout::is_known_field(name.as_str()));
    let foreign = foreign
        .map(|(name, value)| Item { slot: Slot::Foreign, value: Record::new().with(name, value).into() });
    let members = elements(record, layout::MEMBERS).map(|value| Item { slot: Slot::Member, value });
    categories.into_iter().chain(members).chain(extras).chain(foreign)
}

/// What to show for a record that has no `full_name`.
pub(super) fn stand_in_name(record: &Record) -> Value {
    let words = |texts: &mut dyn Iterator<Item = &str>| {
        Some(texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "))
            .filter(|name| !name.is_empty())
    };
    let names: [&[&str]; 3] =
        [&["given_name", "middle_name", "family_name"], &["nickname"], &["organization"]];
    let name =
        names.iter().find_map(|fields| words(&mut fields.iter().filter_map(|field| record.text(field))));
    // The least, because the order of a set means nothing.
    let least =
        |field| record.elements(field).iter().filter_map(|element| element.unlabelled().as_text()).min();
    name.or_else(|| words(&mut least("emails").or(least("phones")).into_iter())).unwrap_or_default().into()
}

pub(super) fn entry(item: &Item) -> Result<Entry, Error> {
    let value = &item.value;
    let (field, entry) = match (item.slot, value.as_structure()) {
        (Slot::Single(single), Some(fields)) => return single_entry(single, fields),
        (Slot::Single(single), None) => (single.property, Ok(placeholder(single, value))),
        (Slot::Set(set), _) => (set.field, element(set, value)),
        (Slot::Categories, _) => (layout::CATEGORIES, categories(value)),
        (Slot::Member, _) => (layout::MEMBERS, member(value)),
        (Slot::Foreign, fields) => match fields.and_then(|fields| fields.iter().next()) {
            Some((name, value)) => (name.as_str(), foreign_field(name.as_str(), value)),
            None => ("", Err("it has no name")),
        },
        (Slot::Extra, _) => (layout::EXTRAS, extra(value)),
    };
    entry.map_err(|why| Error::unwritable(&FORMAT, field, why))
}

fn placeholder(single: &Single, text: &Value) -> Entry {
    let mut property = Property::new(single.property, text);
    if !text.is_blank() {
        let mark = fingerprint(property.text().as_bytes());
        property.parameters.add(extension::STAND_IN, &mark);
    }
    Entry::new(property)
}

/// A value as the property of this name holds it.
fn value_for(name: &str, value: &Value) -> Result<Value, Refusal> {
    match value {
        Value::Text(_) => Ok(value.clone()),
        Value::Bytes(_) if holds_bytes(name) => Ok(value.clone()),
        Value::Date(_) | Value::DateTime(_) if Shape::of(name) == Shape::Date => {
            let written = dates::format(value, Notation::Extended);
            written
                .map(|_| value.clone())
                .ok_or("vCard has no form for a named zone, or for this year or offset")
        }
        _ => text(value).map(Value::from),
    }
}

/// The property whose components are the parts that have these names.
fn assemble(
    name: &'static str,
    names: &[&str],
    parts: &Record,
    details: &Record,
) -> Result<Property, Refusal> {
    let mut values = names.iter().map(|name| parts.get(name));
    if Shape::of(name) != Shape::Compound {
        let value = values.next().flatten().map_or_else(|| Ok("".into()), |value| value_for(name, value));
        return Ok(Property::new(name, value?));
    }
    let escaped = details.elements(part::ESCAPED);
    let as_read = |piece: &str| {
        let fits = |text: &&str| names.len() == 1 || split_unescaped(text, ';').count() == 1;
        escaped.iter().filter_map(Value::as_text).find(|text| NEUTRAL.unescape(text) == piece).filter(fits)
    };
    let (mut compound, mut filled) = (String::with_capacity(128), 0);
    for value in values.chain(details.elements(part::MORE_COMPONENTS).iter().map(Some)) {
        if let Some(piece) = value.map(borrow_text).transpose()?.filter(|piece| !piece.is_empty()) {
            match as_read(&piece) {
                Some(text) => compound.push_str(text),
                None => push_piece(&piece, Commas::of(name), &mut compound),
            }
            filled = compound.len();
        }
        compound.push(';');
    }
    compound.truncate(filled);
    Ok(Property::new(name, compound))
}

fn single_entry(single: &Single, fields: &Record) -> Result<Entry, Error> {
    let mut details = match fields.get(single.details) {
        Some(Value::Structure(details)) => details.clone(),
        Some(other) if !other.is_blank() => {
            return Err(Error::unwritable(&FORMAT, single.details, "it is not a structure"));
        }
        _ => Record::new(),
    };
    let property = assemble(single.property, single.fields, fields, &details).map_err(|why| {
        let is_bad = |name: &&&str| fields.get(name).is_some_and(|value| text(value).is_err());
        let first = single.fields.iter().find(is_bad).or(single.fields.first());
        Error::unwritable(&FORMAT, first.unwrap_or(&single.details), why)
    })?;
    if details.get(part::DESCRIBES).is_some_and(|photo| *photo != photo_fingerprint(&property.value)) {
        details = Record::new();
    }
    described(property, &details).map_err(|why| Error::unwritable(&FORMAT, single.details, why))
}

fn element(set: &Set, element: &Value) -> Result<Entry, Refusal> {
    let mut parts = match element {
        Value::Structure(parts) => parts.clone(),
        _ => Record::new().with(part::VALUE, element),
    };
    // An address given as one text is its street.
    if set.parts.contains(&"street") && set.parts.iter().all(|name| parts.get(name).is_none()) {
        parts.remove(part::VALUE).and_then(|text| parts.insert("street", text));
    }
    let mut property = assemble(set.property, set.parts, &parts, &parts)?;
    add_foreign_parts(&mut property.parameters, &parts, |name| is_known_part(set, name))?;
    add_parameters(&mut property.parameters, parts.get(part::PARAMETERS))?;
    let is_custom = parts.get(part::CUSTOM_LABEL) == Some(&Value::Boolean(true));
    match parts.get(part::LABEL) {
        Some(Value::Text(label)) if !is_custom && suits_types(label, &property.parameters) => {
            property.parameters.add("type", label);
            grouped(property, None, &parts)
        }
        label => grouped(property, label, &parts),
    }
}

fn categories(names: &Value) -> Result<Entry, Refusal> {
    let mut list = String::new();
    for (index, name) in names.elements().iter().enumerate() {
        list.push_str(if index == 0 { "" } else { "," });
        push_piece(borrow_text(name)?.trim(), Commas::AlwaysSeparate, &mut list);
    }
    Ok(Entry::new(Property::new("CATEGORIES", list)))
}

fn member(uid: &Value) -> Result<Entry, Refusal> {
    Ok(Entry::new(Property::new("MEMBER", groups::member_uri(borrow_text(uid)?.trim()))))
}

fn foreign_field(name: &str, value: &Value) -> Result<Entry, Refusal> {
    let (parameters, value) = write_foreign(name, value)?;
    Ok(Entry::new(Property { parameters, ..Property::new(extension::FIELD, value) }))
}

fn extra(element: &Value) -> Result<Entry, Refusal> {
    let (property, parts) = named_property(element)?;
    let is_known = |name| [part::NAME, part::VALUE].contains(&name) || part::OF_ELEMENTS.contains(&name);
    if !parts.iter().all(|(name, _)| is_known(name.as_str())) {
        return Err(
            "an element has a part that is none of name, value, parameters, label, group and companions",
        );
    }
    described(property, parts)
}

fn named_property(element: &Value) -> Result<(Property, &Record), Refusal> {
    let parts = element.as_structure().ok_or("an element is not a structure of `name` and `value`")?;
    let name = parts.text(part::NAME).unwrap_or_default().to_ascii_uppercase();
    let value = parts.get(part::VALUE).map_or(Ok("".into()), |value| value_for(&name, value))?;
    let property = Property::new(name.clone(), value);
    let is_marker =
        matches!(name.as_str(), "BEGIN" | "END") && property.text().to_uppercase().contains("VCARD");
    if !is_name(&name) || name == "VERSION" || is_marker {
        return Err("an element's `name` is not one that a property can have");
    }
    Ok((property, parts))
}

/// The entry of a property with the parameters, label, companions and group in `parts`.
fn described(mut property: Property, parts: &Record) -> Result<Entry, Refusal> {
    add_parameters(&mut property.parameters, parts.get(part::PARAMETERS))?;
    grouped(property, parts.get(part::LABEL), parts)
}

/// The entry of a property with this label, and the companions and group in `parts`.
fn grouped(property: Property, label: Option<&Value>, parts: &Record) -> Result<Entry, Refusal> {
    let label = label.filter(|label| !label.is_blank()).map(text).transpose()?;
    let mut companions = Vec::new();
    for companion in parts.elements(part::COMPANIONS) {
        let (mut property, parts) = named_property(companion)?;
        add_parameters(&mut property.parameters, parts.get(part::PARAMETERS))?;
        companions.push(property);
    }
    let group = match parts.get(part::GROUP) {
        Some(Value::Text(name)) if !name.split('.').all(is_name) => {
            return Err("`group` is not a possible name");
        }
        Some(Value::Text(name)) if !name.ends_with(|last: char| last.is_ascii_digit()) => {
            Group::Named(name.to_ascii_lowercase())
        }
        None if label.is_none() && companions.is_empty() => Group::None,
        _ => Group::Own,
    };
    Ok(Entry { property, group, label, companions })
}
