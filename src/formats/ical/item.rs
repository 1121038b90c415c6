//! One series with its exceptions.

use std::borrow::Cow;

use super::outline::{self, ITEM, Part, Role, Sections, past_limit, slice};
use super::tree::{Node, fallback};
use super::{Component, Error, ErrorKind, series};
use crate::formats::lines::{Envelope, LineEnd};
use crate::{Bytes, Patch, Record};

/// A whole, readable event, task or journal: one VCALENDAR with a series, its exceptions and the
/// VTIMEZONEs that they use, with its bytes as they were written. It is cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    bytes: Bytes,
    kind: Component,
}

impl Item {
    /// Reads bytes that hold exactly one item. Use a [`Calendar`](super::Calendar) for any number, or
    /// to keep a file's byte order mark and UTF-16.
    ///
    /// It fails if they hold anything else, or if the item is broken or past a limit.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let stray = |message| Error::new(ErrorKind::Stray, message);
        Error::check_file(bytes.len())?;
        let (_, content) = Envelope::open(bytes);
        let mut sections = Sections::new(&content);
        let first = sections.next().ok_or_else(|| stray("there is no calendar"))?;
        let bytes = slice(&content, &first.range);
        let parts = first.parts.map_err(|(error, line)| error.at(line, bytes))?;
        check(parts.iter()).map_err(|(error, line)| error.at(line, bytes))?;
        if let Some(more) = sections.next() {
            return Err(
                stray("expected nothing after the calendar").at(more.line, slice(&content, &more.range))
            );
        }
        match outline::items(&parts).as_slice() {
            [(kind, _)] => Ok(Self::new(bytes, *kind)),
            [] => Err(stray("the calendar has no event, task or journal").at(first.line, bytes)),
            [_, (_, second), ..] => {
                let line = second.first().and_then(|at| parts.get(*at)).map_or(first.line, |part| part.line);
                Err(stray("expected one item in the calendar, but another begins here").at(line, bytes))
            }
        }
    }

    pub(super) fn new(bytes: &[u8], kind: Component) -> Self {
        Self { bytes: bytes.into(), kind }
    }

    /// A new item in UTF-8 with CR LF line ends. It has a PRODID, a DTSTAMP and its VTIMEZONEs even if
    /// the record has none, but a UID only if the record has.
    ///
    /// It fails if a field holds what its property cannot, such as text for `start`, or if the item
    /// would be past a limit. Fields that iCalendar does not know are written as extensions.
    pub fn from_record(record: &Record, kind: Component) -> Result<Self, Error> {
        let empty = series::empty_calendar(record)?;
        Self::checked(&series::rewrite(&Node::parse(&empty), kind, &Record::new(), record)?)
    }

    /// Everything that the item says.
    pub fn to_record(&self) -> Record {
        series::record(&Node::parse(&self.bytes), self.kind)
    }

    /// Sets and clears fields, and keeps the bytes of every line that still says the same. On an error
    /// the item is unchanged. To make it hold a whole record, apply `item.to_record().diff(&record)`.
    ///
    /// SEQUENCE never falls, and rises when the times or the status change. The calendar's own properties, such as
    /// PRODID, stay as they are.
    pub fn apply(&mut self, patch: &Patch) -> Result<(), Error> {
        let calendar = Node::parse(&self.bytes);
        let held = series::record(&calendar, self.kind);
        let mut record = held.clone();
        record.apply(patch);
        let mut bytes = series::rewrite(&calendar, self.kind, &held, &record)?;
        // The edit may have removed what told the character set of other lines.
        if fallback(&bytes).is_some_and(|now| Some(now) != fallback(&self.bytes)) {
            let is_at_risk =
                |line: &[u8], it: &super::property::Property| !line.is_ascii() || !it.value.is_ascii();
            let unicode = calendar.respelt(&is_at_risk, LineEnd::of(&self.bytes));
            bytes = series::rewrite(&Node::parse(&unicode), self.kind, &held, &record)?;
        }
        *self = Self::checked(&bytes)?;
        Ok(())
    }

    /// The item from `BEGIN:VCALENDAR` to the end of its last line. One from a UTF-16 file is in UTF-8.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether it is an event, a task or a journal.
    pub fn kind(&self) -> Component {
        self.kind
    }

    /// The `uid` of its record, for less work than the whole record.
    pub fn uid(&self) -> Option<String> {
        let calendar = Node::parse(&self.bytes);
        let member = calendar.nodes().find(|node| node.name == self.kind.name())?;
        let uids = member.properties().filter(|property| property.name == "UID");
        uids.map(|uid| uid.text().trim().to_owned()).find(|uid| !uid.is_empty())
    }

    /// Never hands out an item that could not be read again.
    fn checked(bytes: &[u8]) -> Result<Self, Error> {
        Self::parse(bytes).map_err(Error::unplaced)
    }

    /// The item with any raw 8-bit lines in UTF-8.
    pub(super) fn in_unicode(&self) -> Cow<'_, [u8]> {
        if Envelope::can_widen(&self.bytes) {
            return self.as_bytes().into();
        }
        let is_raw = |line: &[u8], _: &_| str::from_utf8(line).is_err();
        Node::parse(&self.bytes).respelt(&is_raw, LineEnd::of(&self.bytes)).into()
    }
}

/// The first thing wrong with the parts of an item, and on which line.
pub(super) fn check<'a>(parts: impl Iterator<Item = &'a Part>) -> Result<(), (Error, usize)> {
    let (mut bytes, mut lines, mut first) = (0, 0, None);
    for part in parts {
        if let Some(fault) = &part.fault {
            return Err((**fault).clone());
        }
        (bytes, lines) = (bytes + part.range.len(), lines + part.lines);
        first = first.or(matches!(part.role, Role::Member(_)).then_some(part.line));
    }
    past_limit(bytes, lines).map_or(Ok(()), |fault| Err((Error::of(&ITEM, fault), first.unwrap_or(1))))
}
