//! From fields to properties. Every name that reaches a line is checked.

use super::layout::{Form, Layout, Single};
use super::names::{Set, field, part};
use super::outline::FORMAT;
use super::property::{Property, escape, write_uri};
use super::read::{self, NO_STAMP, Share};
use super::rule::Rule;
use super::zones::Clock;
use super::{Error, extras, people, times};
use crate::formats::lines::LineEnd;
use crate::formats::shared::{Refusal, add_parameters, extension, fingerprint, text, write_foreign};
use crate::{Record, Value};

pub(super) fn refuse(field: &str) -> impl Fn(Refusal) -> Error {
    move |why| Error::unwritable(&FORMAT, field, why)
}

/// The fields of a record that one single holds: none, if it has no value.
pub(super) fn fields_of(single: &Single, record: &Record) -> Record {
    let is_empty = |value: &Value| match (single.form, value) {
        (Form::Prose, Value::Text(text)) => text.is_empty(),
        _ => value.is_blank(),
    };
    if record.get(single.field).is_none_or(is_empty) {
        return Record::new();
    }
    single.fields().filter_map(|name| Some((name, record.get(name)?))).collect()
}

pub(super) fn single(
    single: &Single,
    value: &Value,
    record: &Record,
    clock: &Clock<'_>,
) -> Result<Property, Error> {
    let details = record.get(single.details).and_then(Value::as_structure);
    let mut property = property(single, value, details, clock).map_err(refuse(single.field))?;
    if let Some(flag) =
        single.flag.as_ref().filter(|flag| record.get(flag.field) == Some(&Value::Boolean(true)))
    {
        property.parameters.add(flag.parameter, flag.value);
    }
    if let Some(details) =
        record.get(single.details).filter(|it| it.as_structure().is_some() || !it.is_blank())
    {
        let refuse = refuse(single.details);
        let details = details.as_structure().ok_or_else(|| refuse("it is not a structure"))?;
        add_parameters(&mut property.parameters, details.get(part::PARAMETERS)).map_err(refuse)?;
        if details.get(part::DESCRIBES).is_some_and(|text| *text != read::describes(value)) {
            property.parameters.take("altrep");
        }
    }
    Ok(property)
}

fn property(
    single: &Single,
    value: &Value,
    details: Option<&Record>,
    clock: &Clock<'_>,
) -> Result<Property, Refusal> {
    let mut property = Property::new(single.property, "");
    property.value = match (single.form, value) {
        (Form::Prose, _) => escape(&text(value)?),
        (Form::Identifier, _) => escape(text(value)?.trim()),
        (Form::Parent, _) => {
            property.parameters.add("reltype", "PARENT");
            escape(text(value)?.trim())
        }
        (Form::Word, _) => escape(&text(value)?.trim().to_ascii_uppercase()),
        (Form::Uri, _) => write_uri(&text(value)?),
        (Form::Number, _) => {
            let number = text(value)?.trim().parse::<i64>();
            number.map_err(|_| "it holds something else where a whole number belongs")?.to_string()
        }
        (Form::Trigger, Value::DateTime(_)) => {
            property.parameters.add("value", "date-time");
            times::write(&clock.in_utc(value), &mut property.parameters)?
        }
        (Form::Time | Form::Occurrence, _) | (Form::Trigger, Value::Date(_)) => {
            times::write(value, &mut property.parameters)?
        }
        (Form::Duration | Form::Trigger, _) => times::write_duration(value, details)?,
        (Form::Rule, _) => Rule::from_value(value, |until| clock.in_utc(until))?.to_text(),
        (Form::Person, _) => return people::write(single.property, value),
    };
    Ok(property)
}

/// The line for a single that a component must have, though its record has no value for it.
pub(super) fn stand_in(single: &Single, layout: Layout, record: &Record) -> Option<Property> {
    let action = record.text("action").unwrap_or("display").to_ascii_lowercase();
    let text = match (layout, single.field, action.as_str()) {
        (_, field::STAMP, _) => return Some(Property::new(single.property, NO_STAMP)),
        (Layout::Alarm, "action", _) => "DISPLAY",
        (Layout::Alarm, "note", "display" | "email") | (Layout::Alarm, "title", "email") => "Reminder",
        _ => return None,
    };
    let mut property = Property::new(single.property, text);
    property.parameters.add(extension::STAND_IN, &fingerprint(text.as_bytes()));
    Some(property)
}

pub(super) fn foreign(name: &str, value: &Value) -> Result<Property, Error> {
    let (parameters, text) = write_foreign(name, value).map_err(refuse(name))?;
    Ok(Property { parameters, ..Property::of_text(extension::FIELD, &text) })
}

/// The lines for some elements of a set other than the alarms.
pub(super) fn elements(set: Set, elements: &[Value], end: LineEnd) -> Result<Vec<u8>, Refusal> {
    let lines: Vec<Property> = match set {
        Set::Categories => {
            let names = elements.iter().map(|name| Ok(escape(text(name)?.trim())));
            let names = names.collect::<Result<Vec<_>, Refusal>>()?;
            names.chunks(1000).map(|names| Property::new("CATEGORIES", names.join(","))).collect()
        }
        Set::ExcludedDates | Set::AddedDates => {
            // Some programs read only the first date of a line.
            let name = if set == Set::AddedDates { "RDATE" } else { "EXDATE" };
            elements.iter().map(|date| times::write_line(name, date)).collect::<Result<_, _>>()?
        }
        _ => elements.iter().map(|person| people::write("ATTENDEE", person)).collect::<Result<_, _>>()?,
    };
    Ok(lines.iter().flat_map(|line| line.encode(end)).collect())
}

/// The property of an extra, marked if it would otherwise fill a field that `record` leaves empty.
pub(super) fn extra(
    extra: &Value,
    layout: Layout,
    record: &Record,
    clock: &Clock<'_>,
) -> Result<Property, Refusal> {
    let mut property = extras::write(extra)?;
    if matches!(layout, Layout::Series(_)) && property.name == "RECURRENCE-ID" {
        return Err("only an exception can have a RECURRENCE-ID");
    }
    match read::share(&property, layout, clock) {
        Share::Single(single, _) if !fields_of(single, record).is_empty() => {}
        Share::Single(..) | Share::Blank(_) => property.parameters.add(extension::REPEAT, "1"),
        _ => {}
    }
    Ok(property)
}
