//! From one component to its fields.

use std::collections::HashSet;

use super::layout::{Form, Layout, Single, VALARM};
use super::names::{Set, field, part};
use super::property::{Property, read_uri};
use super::rule::Rule;
use super::times::Length;
use super::tree::{Child, Node};
use super::zones::Clock;
use super::{extras, people, times};
use crate::formats::lines::Escaping;
use crate::formats::shared::{
    MAX_PIECES, Parameters, composed, extension, fingerprint, read_foreign, read_names, take_stand_in,
};
use crate::{FieldName, Record, Value};

/// The DTSTAMP of a record that has no time to give for it.
pub(super) const NO_STAMP: &str = "19700101T000000Z";

/// What one line or inner component adds to a record.
#[derive(Debug)]
pub(super) enum Share {
    Nothing,
    /// A single that is empty or only stands in.
    Blank(&'static Single),
    Single(&'static Single, Record),
    /// An extra that would fill this single if no earlier line did.
    RunnerUp(&'static Single, Value),
    Elements(Set, Vec<Value>),
    Foreign(FieldName, Value),
}

/// One share for each child.
pub(super) fn shares(node: &Node<'_>, layout: Layout, clock: &Clock<'_>) -> Vec<Share> {
    let (mut filled, mut foreign) = (Vec::new(), HashSet::new());
    let share = |child: &Child<'_>| match child {
        Child::Line(_, None) => Share::Nothing,
        Child::Line(_, Some(property)) => match share(property, layout, clock) {
            Share::Single(single, _) if filled.contains(&single.property) => {
                Share::RunnerUp(single, extras::read(property))
            }
            Share::Foreign(name, _) if !foreign.insert(name.clone()) => extra(property),
            share => {
                filled.extend(if let Share::Single(single, _) = share {
                    Some(single.property)
                } else {
                    None
                });
                share
            }
        },
        Child::Node(inner) if inner.name == VALARM && layout != Layout::Alarm => {
            let alarm = fields(inner, Layout::Alarm, clock);
            if alarm.is_empty() { Share::Nothing } else { Share::Elements(Set::Alarms, vec![alarm.into()]) }
        }
        Child::Node(inner) => Share::Elements(Set::Extras, vec![extras::read_component(&inner.name, inner)]),
    };
    node.children.iter().map(share).collect()
}

pub(super) fn fields(node: &Node<'_>, layout: Layout, clock: &Clock<'_>) -> Record {
    record(&shares(node, layout, clock), layout)
}

pub(super) fn record(shares: &[Share], layout: Layout) -> Record {
    let mut fields: Vec<(FieldName, Value)> = Vec::new();
    for share in shares {
        match share {
            Share::Single(_, own) => {
                fields.extend(own.iter().map(|(name, value)| (name.clone(), value.clone())))
            }
            Share::Foreign(name, value) => fields.push((name.clone(), value.clone())),
            _ => {}
        }
    }
    for set in layout.sets() {
        let mut elements = sorted(shares.iter().flat_map(|share| share.elements(*set)).cloned().collect());
        if set.is_listed() {
            elements.dedup();
        }
        fields.extend((!elements.is_empty()).then(|| (set.field().into(), elements.into())));
    }
    fields.into_iter().collect()
}

impl Share {
    pub fn elements(&self, set: Set) -> &[Value] {
        match self {
            Self::Elements(own, elements) if *own == set => elements,
            Self::RunnerUp(_, extra) if set == Set::Extras => std::slice::from_ref(extra),
            _ => &[],
        }
    }
}

/// Servers reorder lines, and a list within an exception is compared as it stands.
pub(super) fn sorted(mut elements: Vec<Value>) -> Vec<Value> {
    let json = |value: &Value| serde_json::to_string(value).unwrap_or_default();
    let time = |element: &Value| element.as_structure()?.get(field::RECURRENCE_ID).map(json);
    elements.sort_by_cached_key(|element| (time(element), json(element)));
    elements
}

fn extra(property: &Property) -> Share {
    Share::Elements(Set::Extras, vec![extras::read(property)])
}

/// What a property would add if it were the first of its name.
pub(super) fn share(property: &Property, layout: Layout, clock: &Clock<'_>) -> Share {
    if let Some(single) = layout.single(&property.name) {
        let mut property = property.clone();
        if !property.parameters.take(extension::REPEAT).is_empty() || property.is_encoded() {
            return extra(&property);
        }
        let is_stand_in = take_stand_in(&mut property.parameters, &property.value);
        if is_stand_in
            || property.value.is_empty()
            || single.field == field::STAMP && property.value == NO_STAMP
        {
            return Share::Blank(single);
        }
        return single_fields(single, &property, clock)
            .map_or_else(|| extra(&property), |it| Share::Single(single, it));
    }
    let in_set = |set, elements: Option<Vec<Value>>| {
        elements.filter(|_| layout.sets().contains(&set)).map(|elements| Share::Elements(set, elements))
    };
    let found = match property.name.as_str() {
        _ if property.is_encoded() => None,
        "ATTENDEE" => in_set(Set::Attendees, people::read(property).map(|person| vec![person])),
        "CATEGORIES" | "EXDATE" | "RDATE" if property.value.is_empty() => Some(Share::Nothing),
        "CATEGORIES" if property.parameters.is_empty() => {
            in_set(Set::Categories, read_names(&property.value, Escaping::Full))
        }
        "EXDATE" => in_set(Set::ExcludedDates, dates(property, clock)),
        "RDATE" => in_set(Set::AddedDates, dates(property, clock)),
        extension::FIELD => read_foreign(&property.parameters, &property.text().into())
            .filter(|(name, _)| !layout.is_known(name))
            .map(|(name, value)| Share::Foreign(name.into(), value)),
        _ => None,
    };
    found.unwrap_or_else(|| extra(property))
}

fn dates(property: &Property, clock: &Clock<'_>) -> Option<Vec<Value>> {
    let is_plain = property.parameters.iter().all(|(name, _)| matches!(name, "tzid" | "value"));
    let pieces = || property.value.split(',').filter(|piece| !piece.trim().is_empty());
    if !is_plain || pieces().nth(MAX_PIECES).is_some() {
        return None;
    }
    let dates = pieces().map(|piece| Some(clock.align(&times::read_period(piece, property.zone())?)));
    dates.collect::<Option<Vec<_>>>().filter(|dates| !dates.is_empty())
}

fn single_fields(single: &Single, property: &Property, clock: &Clock<'_>) -> Option<Record> {
    let mut parameters = property.parameters.clone();
    let time = || times::read(&property.value, property.zone());
    let length = matches!(single.form, Form::Duration | Form::Trigger)
        .then(|| Length::parse(&property.value))
        .flatten();
    let duration = || length.map(|length| Value::from(length.total()));
    let filled = |text: String| (!text.is_empty()).then(|| Value::from(text));
    let value = match single.form {
        Form::Prose => composed(property.text().into()),
        Form::Identifier => filled(property.text().trim().to_owned())?,
        Form::Parent => {
            parameters.take_if("reltype", |kind| kind.eq_ignore_ascii_case("PARENT"));
            let is_uid = parameters.get("reltype").is_empty() && !parameters.has("value", "uri");
            filled(property.text().trim().to_owned()).filter(|_| is_uid)?
        }
        Form::Word => filled(property.text().trim().to_ascii_lowercase())?,
        Form::Uri => filled(read_uri(&property.value))?,
        Form::Number => property.value.trim().parse::<i64>().ok()?.into(),
        Form::Time => time()?,
        Form::Occurrence => clock.align(&time()?),
        Form::Duration => duration()?,
        Form::Trigger => duration().or_else(time)?,
        Form::Rule => Rule::parse(&property.value)?.to_value(),
        Form::Person => {
            parameters = Parameters::default();
            people::read(property)?
        }
    };
    // The value itself shows these.
    parameters.take("value");
    if matches!(value, Value::Date(_) | Value::DateTime(_)) {
        parameters.take("tzid");
    }
    let mut fields = Record::new();
    if let Some(flag) = &single.flag {
        parameters.take_if("related", |word| word.eq_ignore_ascii_case("START"));
        if !parameters.take_if(flag.parameter, |word| word.eq_ignore_ascii_case(flag.value)).is_empty() {
            fields.insert(flag.field, true);
        }
    }
    let mut details = length.map(Length::details).unwrap_or_default();
    parameters.to_value().and_then(|rest| details.insert(part::PARAMETERS, rest));
    if !parameters.get("altrep").is_empty() {
        details.insert(part::DESCRIBES, describes(&value));
    }
    if !details.is_empty() {
        fields.insert(single.details, details);
    }
    Some(fields.with(single.field, value))
}

/// Ties another form of a text, such as its HTML, to that text.
pub(super) fn describes(value: &Value) -> Value {
    match value {
        Value::Integer(_) => value.clone(),
        _ => fingerprint(value.as_text().unwrap_or_default().as_bytes()).into(),
    }
}
