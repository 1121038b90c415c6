//! Properties and components that have no field.

use super::names::part;
use super::property::{Property, escape, read_uri, write_uri};
use super::rule::Rule;
use super::times;
use super::tree::{Child, Node, enclose, is_component_name};
use crate::formats::lines::{Escaping, LineEnd, decode_base64, is_name, unify_line_breaks};
use crate::formats::shared::{Commas, NEUTRAL, Refusal, add_parameters, recode, text};
use crate::record::encode_base64;
use crate::{Bytes, Record, Value};

enum Shape {
    Text,
    Uri,
    /// Pieces between separators. Unknown properties may be, so they are kept as such.
    Compound,
}

fn shape(property: &Property) -> Shape {
    match property.name.as_str() {
        _ if property.is_encoded() || property.parameters.has("value", "uri") => Shape::Uri,
        "ATTACH" | "ATTENDEE" | "ORGANIZER" | "URL" | "TZURL" | "SOURCE" | "CONFERENCE" | "IMAGE" => {
            Shape::Uri
        }
        "SUMMARY" | "DESCRIPTION" | "LOCATION" | "COMMENT" | "CONTACT" | "UID" | "RELATED-TO" | "NAME"
        | "TZID" | "TZNAME" | "X-ALT-DESC" => Shape::Text,
        _ => Shape::Compound,
    }
}

fn commas(property: &Property) -> Commas {
    match property.name.as_str() {
        "CATEGORIES" | "RESOURCES" | "EXDATE" | "RDATE" => Commas::AlwaysSeparate,
        _ => Commas::Punctuate,
    }
}

/// One spelling for the values that servers respell.
fn tidy(property: &Property) -> Option<String> {
    match property.name.as_str() {
        "RRULE" | "EXRULE" => Rule::parse(&property.value).map(|rule| rule.to_text()),
        "TZOFFSETFROM" | "TZOFFSETTO" => times::read_offset(&property.value).map(times::write_offset),
        _ => None,
    }
}

pub(super) fn read(property: &Property) -> Value {
    let mut parameters = property.parameters.clone();
    let value: Value = match (tidy(property), shape(property)) {
        _ if property.is_encoded()
            && let Some(bytes) = decode_base64(property.value.as_bytes()) =>
        {
            parameters.take("encoding");
            parameters.take("value");
            Bytes::from(bytes).into()
        }
        (Some(text), _) => text.into(),
        (None, Shape::Text) => property.text().into(),
        (None, Shape::Uri) => read_uri(&property.value).into(),
        (None, Shape::Compound) => {
            recode(&property.value, commas(property), Escaping::Full, NEUTRAL).as_ref().into()
        }
    };
    let mut extra = Record::new().with(part::NAME, property.name.as_str()).with(part::VALUE, value);
    parameters.to_value().and_then(|parameters| extra.insert(part::PARAMETERS, parameters));
    extra.into()
}

pub(super) fn name_of(extra: &Value) -> Option<&str> {
    extra.as_structure()?.text(part::NAME)
}

/// The text of an extra that is a whole component.
pub(super) fn definition_of(extra: &Value) -> Option<&str> {
    extra.as_structure()?.text(part::DEFINITION)
}

pub(super) fn write(extra: &Value) -> Result<Property, Refusal> {
    let parts = extra.as_structure().ok_or("an element is not a structure of `name` and `value`")?;
    if !parts.iter().all(|(name, _)| [part::NAME, part::VALUE, part::PARAMETERS].contains(&name.as_str())) {
        return Err("an element has a part that is none of name, value and parameters");
    }
    let name = parts.text(part::NAME).unwrap_or_default().to_ascii_uppercase();
    if !name.split('.').all(is_name) || matches!(name.as_str(), "BEGIN" | "END") {
        return Err("an element's `name` is not one that a property can have");
    }
    let mut property = Property::new(&name, "");
    add_parameters(&mut property.parameters, parts.get(part::PARAMETERS))?;
    property.value = match (parts.get(part::VALUE), shape(&property)) {
        (None, _) => String::new(),
        (Some(Value::Bytes(bytes)), _) => {
            property.parameters.add("encoding", "b");
            property.parameters.add("value", "binary");
            encode_base64(bytes)
        }
        (Some(value), Shape::Text) => escape(&text(value)?),
        (Some(value), Shape::Uri) => write_uri(&text(value)?),
        (Some(value), Shape::Compound) => {
            recode(&unify_line_breaks(&text(value)?), commas(&property), NEUTRAL, Escaping::Full).into_owned()
        }
    };
    Ok(property)
}

/// A component as text, in one order and spelling.
pub(super) fn define(node: &Node<'_>) -> String {
    String::from_utf8_lossy(&spell(node, LineEnd(b"\n"))).into_owned()
}

fn spell(node: &Node<'_>, end: LineEnd) -> Vec<u8> {
    let mut properties: Vec<&Property> = node.properties().collect();
    properties.sort_by_key(|property| &property.name);
    let line = |property: &Property| match tidy(property) {
        Some(value) => Property { value, ..property.clone() }.encode(end),
        None => property.encode(end),
    };
    let mut nodes: Vec<_> = node.nodes().map(|node| spell(node, end)).collect();
    nodes.sort();
    enclose(&node.name, &properties.into_iter().map(line).chain(nodes).collect::<Vec<_>>().concat(), end)
}

/// The component that a record defines. It is taken apart and written anew, so it cannot reach outside itself.
pub(super) fn write_definition(definition: &str, end: LineEnd) -> Result<Vec<u8>, Refusal> {
    fn is_sound(node: &Node<'_>) -> bool {
        is_component_name(&node.name)
            && node.children.iter().all(|child| match child {
                Child::Line(bytes, property) => property.is_some() || bytes.trim_ascii().is_empty(),
                Child::Node(node) => is_sound(node),
            })
    }
    let definition = definition.trim().as_bytes();
    let node = Node::parse(definition);
    let is_whole = node.bytes.len() == definition.len() && is_sound(&node);
    is_whole.then(|| spell(&node, end)).ok_or("a `definition` is not one whole component")
}

pub(super) fn read_component(name: &str, node: &Node<'_>) -> Value {
    Record::new().with(part::NAME, name).with(part::DEFINITION, define(node)).into()
}
