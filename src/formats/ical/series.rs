//! A whole item: its series, its exceptions, its zones, and the calendar around them.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, VecDeque};

use super::layout::{Layout, Single, VOLATILE};
use super::names::{Set, field, part};
use super::property::Property;
use super::tree::{Child, Node, VCALENDAR, VTIMEZONE, enclose};
use super::write::refuse;
use super::zones::{self, Clock, Zones};
use super::{Component, Error, edit, extras, read, times};
use crate::formats::lines::LineEnd;
use crate::formats::shared::{extension, text};
use crate::{Record, Value};

/// The PRODID of a record that has none.
const PRODUCT: &str = "-//hubsync//hubsync//EN";

/// The most zones of one item that are looked up in the tables to be defined.
const MOST_GENERATED: usize = 1000;

/// A change to one of these is a new revision of a component, which attendees must hear of.
const SIGNIFICANT: [&str; 8] = [
    "status",
    field::START,
    field::END,
    field::DUE,
    field::DURATION,
    field::RECURRENCE,
    "excluded_dates",
    "added_dates",
];

fn is_exception(node: &Node<'_>) -> bool {
    node.property("RECURRENCE-ID").is_some()
}

pub(super) fn zone_name(node: &Node<'_>) -> Option<String> {
    node.property("TZID").filter(|_| node.name == VTIMEZONE).map(|name| name.text().trim().to_owned())
}

fn members<'a>(calendar: &'a Node<'a>, kind: Component) -> impl Iterator<Item = &'a Node<'a>> {
    calendar.nodes().filter(move |node| node.name == kind.name())
}

fn used_zones<'a>(calendar: &'a Node<'a>, kind: Component) -> BTreeSet<&'a str> {
    members(calendar, kind).flat_map(Node::zones).collect()
}

fn is_volatile(name: &str) -> bool {
    VOLATILE.iter().flat_map(Single::fields).any(|field| field == name)
}

fn put_set(record: &mut Record, name: &str, elements: Vec<Value>) {
    if !elements.is_empty() {
        record.insert(name, read::sorted(elements));
    }
}

/// What an item says.
pub(super) fn record(calendar: &Node<'_>, kind: Component) -> Record {
    let mut around = zone_fields(calendar, kind);
    let product = calendar.property("PRODID").map(Property::text);
    product
        .filter(|name| name != PRODUCT && !name.trim().is_empty())
        .and_then(|name| around.insert(field::PRODUCT, name));
    let others =
        calendar.properties().filter(|property| !matches!(property.name.as_str(), "VERSION" | "PRODID"));
    put_set(&mut around, field::CALENDAR, others.map(extras::read).collect());

    let zones = Zones::of(&around);
    let series = members(calendar, kind).find(|node| !is_exception(node));
    let start = series.and_then(|node| {
        let starts = node
            .properties()
            .filter(|it| it.name == "DTSTART" && it.parameters.get(extension::REPEAT).is_empty());
        starts.filter_map(|start| times::read(&start.value, start.zone())).next()
    });
    let clock = Clock::new(&zones, start.as_ref());
    let mut record = series.map(|node| read::fields(node, Layout::Series(kind), &clock)).unwrap_or_default();
    let (mut exceptions, mut stamps) = (Vec::new(), Vec::new());
    for node in members(calendar, kind).filter(|node| is_exception(node)) {
        let mut fields = read::fields(node, Layout::Exception(kind), &clock);
        if let Some(uid) = fields.remove(field::UID).filter(|_| series.is_none()) {
            record.insert(field::UID, uid);
        }
        let mut own: Record = fields.iter().filter(|(name, _)| is_volatile(name.as_str())).collect();
        if !own.is_empty() {
            fields.get(field::RECURRENCE_ID).and_then(|id| own.insert(field::RECURRENCE_ID, id));
            stamps.push(own.into());
        }
        fields.retain(|name, _| !is_volatile(name.as_str()));
        exceptions.push(fields.into());
    }
    put_set(&mut record, field::EXCEPTIONS, exceptions);
    put_set(&mut record, field::STAMPS, stamps);
    record.iter().chain(around.iter()).collect()
}

fn zone_fields(calendar: &Node<'_>, kind: Component) -> Record {
    let mut used = used_zones(calendar, kind);
    let (mut known, mut custom) = (Vec::new(), Vec::new());
    for node in calendar.nodes() {
        if let Some(name) =
            zone_name(node).filter(|name| used.remove(name.as_str()) && !zones::is_generated(node))
        {
            let definitions = if zones::is_known(&name) { &mut known } else { &mut custom };
            definitions.push(extras::read_component(&name, node));
        }
    }
    let mut fields = Record::new();
    put_set(&mut fields, field::KNOWN_ZONES, known);
    put_set(&mut fields, field::TIME_ZONES, custom);
    fields
}

/// A calendar with no component yet, and with what a record says of the calendar around it.
pub(super) fn empty_calendar(record: &Record) -> Result<Vec<u8>, Error> {
    let product = record.get(field::PRODUCT).filter(|name| !name.is_blank()).map(text).transpose();
    let product = product.map_err(refuse(field::PRODUCT))?;
    let mut lines = vec![
        Property::new("VERSION", "2.0"),
        Property::of_text("PRODID", product.as_deref().unwrap_or(PRODUCT)),
    ];
    for extra in record.elements(field::CALENDAR) {
        let property = extras::write(extra).map_err(refuse(field::CALENDAR))?;
        // METHOD makes a calendar a message, which CalDAV servers must refuse.
        if !matches!(property.name.as_str(), "METHOD" | "VERSION" | "PRODID") {
            lines.push(property);
        }
    }
    let lines: Vec<u8> = lines.iter().flat_map(|line| line.encode(LineEnd::CRLF)).collect();
    Ok(enclose(VCALENDAR, &lines, LineEnd::CRLF))
}

/// Gives `new` a sequence number that builds on that of `old`.
fn follow_sequence(old: &Record, new: &mut Record) {
    let number = |record: &Record| record.get(field::SEQUENCE).and_then(Value::as_integer);
    let set = |record: &Record, name| read::sorted(record.elements(name).to_vec());
    let is_revised = SIGNIFICANT.iter().any(|name| set(old, name) != set(new, name));
    let least = if is_revised { Some(number(old).unwrap_or(0).saturating_add(1)) } else { number(old) };
    least.max(number(new)).and_then(|sequence| new.insert(field::SEQUENCE, sequence));
}

/// A changed exception whose own stamps have not moved on takes those of its series.
fn restamped(mut fields: Record, held: &Record, series: &Record) -> Record {
    for name in [field::STAMP, "revision"] {
        let time = |fields: &Record| fields.get(name).and_then(Value::approximate_instant);
        let is_stale = time(held).is_some() && time(&fields) <= time(held);
        let mut later = [series.get(name), series.get(field::STAMP)].into_iter().flatten();
        if let Some(later) = later.find(|it| is_stale && it.approximate_instant() > time(held)) {
            fields.insert(name, later);
        }
    }
    fields
}

struct Writer<'a> {
    kind: Component,
    clock: Clock<'a>,
    end: LineEnd,
}

impl Writer<'_> {
    fn component(
        &self,
        old: Option<&Node<'_>>,
        layout: Layout,
        mut fields: Record,
    ) -> Result<Vec<u8>, Error> {
        let Some(node) = old else { return edit::rewrite(None, layout, &fields, &self.clock, self.end) };
        let held = read::fields(node, layout, &self.clock);
        if held == fields {
            return Ok(node.bytes.to_vec());
        }
        // Only what the lines come to say shows whether they were revised.
        let mut bytes = edit::rewrite(old, layout, &fields, &self.clock, self.end)?;
        let mut written = read::fields(&Node::parse(&bytes), layout, &self.clock);
        let before = written.get(field::SEQUENCE).cloned();
        follow_sequence(&held, &mut written);
        if let Some(sequence) = written.get(field::SEQUENCE).filter(|now| Some(*now) != before.as_ref()) {
            fields.insert(field::SEQUENCE, sequence);
            bytes = edit::rewrite(old, layout, &fields, &self.clock, self.end)?;
        }
        Ok(bytes)
    }

    /// The fields of each exception's component.
    fn exceptions(&self, record: &Record) -> Result<Vec<Record>, Error> {
        let id = |fields: &Record| fields.get(field::RECURRENCE_ID).map(|id| self.clock.align(id));
        let stamps = record.elements(field::STAMPS).iter().filter_map(Value::as_structure);
        let stamps: HashMap<_, _> = stamps.map(|stamps| (id(stamps), stamps)).collect();
        let exception = |element: &Value| {
            let mut fields = element.as_structure().ok_or("an exception is not a structure")?.clone();
            let is_id = |extra: &Value| extras::name_of(extra) == Some("RECURRENCE-ID");
            let id = id(&fields);
            if id.as_ref().is_none_or(Value::is_blank)
                && !fields.elements(Set::Extras.field()).iter().any(is_id)
            {
                return Err("an exception has no `recurrence_id`");
            }
            if let Some(stamps) = stamps.get(&id) {
                fields = stamps.iter().chain(fields.iter()).collect();
            }
            fields.put(&field::RECURRENCE_ID.into(), id.as_ref());
            fields.put(&field::UID.into(), record.get(field::UID));
            Ok(fields)
        };
        let elements = record.elements(field::EXCEPTIONS).iter().filter(|element| !element.is_blank());
        elements.map(exception).collect::<Result<_, _>>().map_err(refuse(field::EXCEPTIONS))
    }

    /// Puts each exception in the place of what it was, and returns the new ones.
    fn place_exceptions(
        &self,
        calendar: &Node<'_>,
        record: &Record,
        least_sequence: Option<i64>,
        places: &mut [Cow<'_, [u8]>],
    ) -> Result<Vec<u8>, Error> {
        let layout = Layout::Exception(self.kind);
        let content = |fields: &Record| -> Record {
            fields.iter().filter(|(name, _)| !is_volatile(name.as_str())).collect()
        };
        let mut wanted: Vec<Option<Record>> = self.exceptions(record)?.into_iter().map(Some).collect();
        let mut by_content: HashMap<Record, VecDeque<usize>> = HashMap::new();
        let mut by_id: HashMap<Option<Value>, VecDeque<usize>> = HashMap::new();
        for (at, fields) in wanted.iter().flatten().enumerate() {
            by_content.entry(content(fields)).or_default().push_back(at);
            by_id.entry(fields.get(field::RECURRENCE_ID).cloned()).or_default().push_back(at);
        }
        let mut changed = Vec::new();
        for (child, place) in calendar.children.iter().zip(places) {
            let Some(node) = child.as_node().filter(|node| node.name == layout.name() && is_exception(node))
            else {
                continue;
            };
            let held = read::fields(node, layout, &self.clock);
            // One that says the same keeps its own stamps too.
            match by_content.get_mut(&content(&held)).and_then(VecDeque::pop_front) {
                Some(at) => drop(wanted.get_mut(at).and_then(Option::take)),
                None => changed.push((node, held, place)),
            }
        }
        for (node, held, place) in changed {
            let mut same_id = by_id.get_mut(&held.get(field::RECURRENCE_ID).cloned());
            let fields = std::iter::from_fn(|| same_id.as_mut()?.pop_front())
                .find_map(|at| wanted.get_mut(at)?.take());
            let own_stamps = held.iter().filter(|(name, _)| is_volatile(name.as_str()));
            let own_stamps: Record = own_stamps.collect();
            let fields =
                fields.map(|it| restamped(own_stamps.iter().chain(it.iter()).collect(), &held, record));
            *place = fields
                .map(|fields| self.component(Some(node), layout, fields))
                .transpose()?
                .unwrap_or_default()
                .into();
        }
        let is_update =
            calendar.children.iter().filter_map(Child::as_node).any(|node| node.name == layout.name());
        let mut new = Vec::new();
        for mut fields in wanted.into_iter().flatten() {
            let given = fields.get(field::SEQUENCE).and_then(Value::as_integer);
            given.max(least_sequence).and_then(|sequence| fields.insert(field::SEQUENCE, sequence));
            if is_update && fields.get(field::STAMP).is_none() {
                fields.put(&field::STAMP.into(), record.get(field::STAMP));
            }
            new.extend(self.component(None, layout, fields)?);
        }
        Ok(new)
    }
}

/// The bytes of `calendar`, which says `held`, once its item holds `record`.
pub(super) fn rewrite(
    calendar: &Node<'_>,
    kind: Component,
    held: &Record,
    record: &Record,
) -> Result<Vec<u8>, Error> {
    let zones = Zones::of(record).or(held);
    let clock = Clock::new(&zones, record.get(field::START));
    let writer = Writer { kind, clock, end: LineEnd::of(calendar.bytes) };
    let mut places: Vec<Cow<'_, [u8]>> = calendar.children.iter().map(|child| child.bytes().into()).collect();
    let least_sequence = held.get(field::SEQUENCE).and_then(Value::as_integer);
    let mut new = writer.place_exceptions(calendar, record, least_sequence, &mut places)?;

    let is_series = |child: &Child<'_>| {
        child.as_node().is_some_and(|node| node.name == kind.name() && !is_exception(node))
    };
    let mut fields = record.clone();
    fields.retain(|name, _| !field::OF_ITEMS.contains(&name.as_str()));
    // Someone who is invited to single occurrences has only the exceptions.
    let is_wanted = record.elements(field::EXCEPTIONS).iter().all(Value::is_blank)
        || fields.iter().any(|(name, _)| name != field::UID && !is_volatile(name.as_str()));
    match calendar.children.iter().zip(&mut places).find(|(child, _)| is_series(child)) {
        Some((child, place)) => {
            *place = writer.component(child.as_node(), Layout::Series(kind), fields)?.into()
        }
        None if is_wanted => new = [writer.component(None, Layout::Series(kind), fields)?, new].concat(),
        None => {}
    }
    let is_member = |child: &Child<'_>| child.as_node().is_some_and(|node| node.name == kind.name());
    places.insert(
        calendar.children.iter().rposition(is_member).map_or(places.len(), |last| last + 1),
        new.into(),
    );
    let bytes = [calendar.begin, &places.concat(), calendar.end].concat();
    with_zones(&Node::parse(&bytes), kind, &used_zones(calendar, kind), record)
}

/// Defines the zones that are newly used, and brings up to date those that only the record can define.
fn with_zones(
    calendar: &Node<'_>,
    kind: Component,
    used_before: &BTreeSet<&str>,
    record: &Record,
) -> Result<Vec<u8>, Error> {
    let end = LineEnd::of(calendar.bytes);
    let mut given = HashMap::new();
    for name in [field::KNOWN_ZONES, field::TIME_ZONES] {
        for zone in record.elements(name).iter().filter_map(Value::as_structure) {
            given.extend(zone.text(part::NAME).zip(zone.text(part::DEFINITION).map(|text| (name, text))));
        }
    }
    let write = |zone: &str, (name, definition): (&str, &str)| {
        let bytes = extras::write_definition(definition, end).map_err(refuse(name))?;
        let is_it = zone_name(&Node::parse(&bytes)).is_some_and(|own| own == zone);
        if is_it { Ok(bytes) } else { Err(refuse(name)("a `definition` is not the VTIMEZONE of its `name`")) }
    };
    let mut undefined = used_zones(calendar, kind);
    let mut places: Vec<Cow<'_, [u8]>> = Vec::new();
    for child in &calendar.children {
        let zone = child.as_node().and_then(|node| Some((zone_name(node)?, node)));
        places.push(match zone.filter(|(name, _)| undefined.remove(name.as_str())) {
            Some((name, node))
                if let Some(new @ (field::TIME_ZONES, definition)) = given.get(name.as_str())
                    && *definition != extras::define(node) =>
            {
                write(&name, *new)?.into()
            }
            _ => child.bytes().into(),
        });
    }
    let mut new = Vec::new();
    for (count, name) in undefined.into_iter().enumerate() {
        match given.get(name) {
            Some(zone @ (field::TIME_ZONES, _)) => new.extend(write(name, *zone)?),
            _ if used_before.contains(name) => {}
            Some(zone) => new.extend(write(name, *zone)?),
            None if count < MOST_GENERATED => new.extend(zones::generate(name, end).unwrap_or_default()),
            None => {}
        }
    }
    places.insert(
        calendar.children.iter().position(|child| child.as_node().is_some()).unwrap_or(0),
        new.into(),
    );
    Ok([calendar.begin, &places.concat(), calendar.end].concat())
}
