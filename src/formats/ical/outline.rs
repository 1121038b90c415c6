//! Cuts a file into its calendars and their components, so that a broken one takes no others with it.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::property::Property;
use super::tree::{VCALENDAR, VTIMEZONE, boundary, is_component_name};
use super::{Component, Error, ErrorKind};
use crate::formats::lines::{
    Charset, Fault, Folding, Head, MAX_BLOCK_BYTES, MAX_DEPTH, MAX_LINES, MAX_STRAY_LINES, Marker, RawLine,
    Scanner, has_lost_text, has_zero, is_aside, says_nothing,
};
use crate::formats::shared::{Breakage, Format, MAX_PIECES};

pub(super) const FORMAT: Format = Format { name: "iCalendar", block: "calendar", marker: VCALENDAR };
pub(super) const ITEM: Format = Format { block: "item", ..FORMAT };

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// BEGIN, or properties of the calendar that come before any component.
    Head,
    Zone(String),
    Member(Member),
    /// What no item needs, such as a VFREEBUSY.
    Other,
    End,
}

/// An event, task or journal: a whole series, or one exception to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Member {
    pub kind: Component,
    pub uid: Option<String>,
    pub is_exception: bool,
    /// It has a rule or added dates, or is an exception.
    pub recurs: bool,
    /// It has two UIDs, so if it is broken it may be two components run together.
    pub is_garbled: bool,
    pub zones: BTreeSet<String>,
}

/// A component of a calendar, or a run of its other lines.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub range: Range<usize>,
    pub line: usize,
    pub lines: usize,
    pub role: Role,
    /// The first thing wrong with it, and on which line.
    pub fault: Option<Box<(Error, usize)>>,
}

/// A calendar, or a run of text outside any.
#[derive(Debug)]
pub(super) struct Section {
    pub range: Range<usize>,
    pub line: usize,
    /// An error comes with its line.
    pub parts: Result<Vec<Part>, (Error, usize)>,
}

/// The sections of a file. There is only white space between them.
#[derive(Debug)]
pub(super) struct Sections<'a> {
    content: &'a [u8],
    scanner: Scanner<'a>,
}

impl<'a> Sections<'a> {
    pub fn new(content: &'a [u8]) -> Self {
        Self { content, scanner: Scanner::new(content, VCALENDAR) }
    }

    fn offset(&self) -> usize {
        self.content.len() - self.scanner.rest().len()
    }

    fn calendar(&mut self, first: RawLine<'a>, start: usize) -> Result<Vec<Part>, (Error, usize)> {
        let mut cutter = Cutter::default();
        cutter.start(Role::Head, start..self.offset(), first.number);
        // The exceptions of any series may have been in the lost end, so nothing before it can be trusted.
        let cut_short = || (Error::of(&FORMAT, Fault::Truncated), first.number);
        let mut refusal = None;
        while self.scanner.peek_marker() != Some(Marker::Begin) {
            let start = self.offset();
            let Some(line) = self.scanner.next() else { break };
            if line.marker == Some(Marker::End) {
                cutter.abandon();
                cutter.start(Role::End, start..self.offset(), line.number);
                return refusal.map_or_else(|| Ok(cutter.finish()), Err);
            }
            if refusal.is_none() {
                let taken = cutter.take(line, start..self.offset());
                let checked = taken.and_then(|()| Error::check_broken(&ITEM, cutter.broken));
                refusal = checked.err().map(|error| (error, line.number));
            }
            if refusal.is_some() || cutter.parts.last().is_some_and(|part| part.lines > MAX_LINES) {
                let skipped = self.scanner.skip_to_boundary();
                cutter.extend(&(start..self.offset()));
                refusal = refusal.or_else(|| Some((check_zeros(skipped).err()?, line.number)));
            }
        }
        Err(refusal.unwrap_or_else(cut_short))
    }
}

/// Zeros may be in the place of any series' exceptions or zones, so they spoil their whole calendar.
fn check_zeros(bytes: &[u8]) -> Result<(), Error> {
    if has_zero(bytes) && has_lost_text(bytes) { Err(Error::of(&FORMAT, Fault::Zeros)) } else { Ok(()) }
}

impl Section {
    /// Counts what is broken in it. It fails once too much of the file is.
    pub fn count(&self, breakage: &mut Breakage) -> Result<(), Error> {
        match &self.parts {
            Err((error, line)) => breakage.add(&ITEM, self.range.len(), error, *line),
            Ok(parts) => parts.iter().try_for_each(|part| match part.fault.as_deref() {
                Some((error, line)) => breakage.add(&ITEM, part.range.len(), error, *line),
                None => Ok(()),
            }),
        }
    }
}

impl Iterator for Sections<'_> {
    type Item = Section;

    fn next(&mut self) -> Option<Section> {
        self.scanner.skip_filler();
        let start = self.offset();
        let first = self.scanner.next()?;
        let parts = if first.marker == Some(Marker::Begin) {
            self.calendar(first, start)
        } else {
            self.scanner.skip_to_block();
            let fault = Fault::outside(slice(self.content, &(start..self.offset())));
            Err((Error::of(&FORMAT, fault), first.number))
        };
        Some(Section { range: start..self.offset(), line: first.number, parts })
    }
}

pub(super) fn slice<'a>(content: &'a [u8], range: &Range<usize>) -> &'a [u8] {
    content.get(range.clone()).unwrap_or_default()
}

/// Shares the lines of one calendar out among its parts.
#[derive(Default)]
struct Cutter {
    parts: Vec<Part>,
    /// The names of the components that have begun and not ended.
    open: Vec<String>,
    is_past_head: bool,
    broken: usize,
    /// The stray lines that were passed over since the last component began.
    strays: usize,
}

impl Cutter {
    /// A broken part that may have been any series' exception, or any zone, spoils all that could need it.
    fn finish(mut self) -> Vec<Part> {
        let is_unknown = |part: &&Part| match &part.role {
            Role::Member(member) => member.uid.is_none() || member.is_garbled,
            Role::Zone(name) => name.is_empty(),
            role => *role == Role::Other,
        };
        let Some(fault) = self.parts.iter().filter(is_unknown).find_map(|part| part.fault.clone()) else {
            return self.parts;
        };
        let zone = |part: &Part| if let Role::Zone(name) = &part.role { Some(name.clone()) } else { None };
        let defined: BTreeSet<String> = self.parts.iter().filter_map(zone).collect();
        for part in &mut self.parts {
            if matches!(&part.role, Role::Member(member) if member.recurs || !member.zones.is_subset(&defined))
            {
                part.fault.get_or_insert_with(|| fault.clone());
            }
        }
        self.parts
    }

    /// Whether a line that is no property can be passed over here.
    fn tolerates(&self, line: &[u8]) -> bool {
        match (self.open.is_empty(), self.parts.last().map(|part| &part.role)) {
            (true, _) => self.strays < MAX_STRAY_LINES && is_aside(line),
            // A component that is never synced, such as a VFREEBUSY.
            (false, Some(Role::Other)) => true,
            (false, _) => says_nothing(line),
        }
    }

    fn start(&mut self, role: Role, range: Range<usize>, line: usize) {
        self.parts.push(Part { range, line, lines: 1, role, fault: None });
    }

    fn extend(&mut self, range: &Range<usize>) {
        if let Some(part) = self.parts.last_mut() {
            (part.range.end, part.lines) = (range.end, part.lines + 1);
        }
    }

    fn fail(&mut self, error: impl FnOnce() -> Error, line: Option<usize>) {
        if let Some(part) = self.parts.last_mut().filter(|part| part.fault.is_none()) {
            part.fault = Some(Box::new((error(), line.unwrap_or(part.line))));
            self.broken += 1;
        }
    }

    /// Gives up on the components that are open.
    fn abandon(&mut self) {
        if let Some(name) = self.open.pop() {
            let message = format!("the component that begins here is cut short: it has no END:{name}");
            self.fail(|| Error::new(ErrorKind::Truncated, message), None);
            self.open.clear();
        }
    }

    /// Fails only if the whole calendar is unreadable.
    fn take(&mut self, line: RawLine<'_>, range: Range<usize>) -> Result<(), Error> {
        if line.bytes.trim_ascii().is_empty() {
            self.extend(&range);
            return Ok(());
        }
        check_zeros(line.bytes)?;
        let text =
            if range.len() > MAX_BLOCK_BYTES { Default::default() } else { line.unfold(Folding::Anywhere) };
        let head = match line.bytes.first() {
            _ if range.len() > MAX_BLOCK_BYTES => Err(Fault::TooLarge),
            _ if has_zero(line.bytes) => Err(Fault::Zeros),
            Some(first) if first.is_ascii_whitespace() => Err(Fault::NotAProperty),
            _ => Head::parse(&text),
        };
        let fault = match head.as_ref().map(|head| (head, boundary(head))) {
            Ok((_, Some((Marker::Begin, name)))) if is_component_name(&name) => {
                self.begin(name, range, line.number)
            }
            Ok((_, Some((Marker::End, name)))) if self.open.contains(&name) => {
                self.extend(&range);
                self.end(&name);
                None
            }
            Ok((head, None)) => {
                self.property(head, range, line.number)?;
                None
            }
            Err(Fault::NotAProperty) if self.tolerates(&text) => {
                self.strays += 1;
                if self.open.is_empty() {
                    self.start(Role::Other, range, line.number);
                } else {
                    self.extend(&range);
                }
                None
            }
            unreadable => {
                let is_in_fault =
                    self.parts.last().is_some_and(|part| part.role == Role::Other && part.fault.is_some());
                if self.open.is_empty() && !is_in_fault {
                    self.start(Role::Other, range, line.number);
                } else {
                    self.extend(&range);
                }
                if unreadable.is_ok() {
                    let message = "this BEGIN or END has no partner, or no possible name";
                    self.fail(|| Error::new(ErrorKind::Malformed, message), Some(line.number));
                }
                unreadable.err().copied()
            }
        };
        let size = self.parts.last().and_then(|part| past_limit(part.range.len(), part.lines));
        if let Some(fault) = fault.or(size) {
            self.fail(|| Error::of(&ITEM, fault), Some(line.number));
        }
        Ok(())
    }

    fn begin(&mut self, name: String, range: Range<usize>, line: usize) -> Option<Fault> {
        let role = match Component::named(&name) {
            Some(kind) => Role::Member(Member {
                kind,
                uid: None,
                is_exception: false,
                recurs: false,
                is_garbled: false,
                zones: BTreeSet::new(),
            }),
            None if name == VTIMEZONE => Role::Zone(String::new()),
            None => Role::Other,
        };
        if role != Role::Other {
            self.abandon();
        }
        if self.open.is_empty() {
            self.start(role, range, line);
        } else {
            self.extend(&range);
        }
        self.is_past_head = true;
        self.strays = 0;
        if self.open.len() == MAX_DEPTH {
            return Some(Fault::TooDeep);
        }
        self.open.push(name);
        None
    }

    fn end(&mut self, name: &str) {
        let at = self.open.iter().rposition(|open| open == name).unwrap_or_default();
        let outer = self.open.get(..at).unwrap_or_default().to_vec();
        if at + 1 < self.open.len() {
            self.abandon();
        }
        self.open = outer;
    }

    fn property(&mut self, head: &Head<'_>, range: Range<usize>, line: usize) -> Result<(), Error> {
        let is = |name: &str| head.group.is_none() && head.name.eq_ignore_ascii_case(name);
        if self.open.is_empty() {
            if is("VERSION") && head.value.trim_ascii() == b"1.0" {
                let message = "this is vCalendar 1.0; export it as iCalendar (VERSION:2.0)";
                return Err(Error::new(ErrorKind::Malformed, message));
            }
            let role = if self.is_past_head { Role::Other } else { Role::Head };
            // A head that is past a limit stays one part, so that it fails its items.
            let goes_on = |part: &Part| part.role == role && (part.fault.is_none() || role == Role::Head);
            if self.parts.last().is_some_and(goes_on) {
                self.extend(&range);
            } else {
                self.start(role, range, line);
            }
            return Ok(());
        }
        self.extend(&range);
        let (is_own, decode) = (self.open.len() == 1, || Property::decode(head, Charset::WESTERN));
        match self.parts.last_mut().map(|part| (&mut part.lines, &mut part.role)) {
            Some((_, Role::Zone(name))) if is_own && is("TZID") && name.is_empty() => {
                *name = decode().text().trim().to_owned();
            }
            Some((lines, Role::Member(member))) if *lines <= MAX_LINES => {
                // Each of these takes as much memory as a line, and a date is copied as one.
                if is("EXDATE") || is("RDATE") || is("CATEGORIES") {
                    let commas = decode().value.matches(',').count();
                    *lines += if commas < MAX_PIECES { commas } else { 0 };
                }
                member.is_exception |= is_own && is("RECURRENCE-ID");
                member.recurs |= member.is_exception || is("RRULE") || is("RDATE");
                member.is_garbled |= is_own && is("UID") && member.uid.is_some();
                if is_own && is("UID") && member.uid.is_none() {
                    member.uid = Some(decode().text().trim().to_owned()).filter(|uid| !uid.is_empty());
                }
                if head.parameters.iter().any(|parameter| parameter.is("TZID")) {
                    member.zones.extend(decode().zone().map(str::to_owned));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

pub(super) fn past_limit(bytes: usize, lines: usize) -> Option<Fault> {
    (bytes > MAX_BLOCK_BYTES)
        .then_some(Fault::TooLarge)
        .or((lines > MAX_LINES).then_some(Fault::TooManyLines))
}

/// The indexes of the parts of each item. A series that repeats a UID is another item, and an exception
/// goes with the latest that has its UID.
pub(super) fn items(parts: &[Part]) -> Vec<(Component, Vec<usize>)> {
    let mut items: Vec<(Component, Vec<usize>)> = Vec::new();
    let mut latest = HashMap::new();
    for (index, part) in parts.iter().enumerate() {
        let Role::Member(member) = &part.role else { continue };
        let (at, has_series) = latest.entry((member.kind, &member.uid)).or_insert((items.len(), false));
        // What is broken may have lost its RECURRENCE-ID, but with no UID it belongs to no other.
        let is_series = !member.is_exception && (part.fault.is_none() || member.uid.is_none());
        if *has_series && is_series {
            *at = items.len();
        }
        *has_series |= is_series;
        match items.get_mut(*at) {
            Some((_, members)) => members.push(index),
            None => items.push((member.kind, vec![index])),
        }
    }
    items
}
