//! Makes one component hold some fields, changing as few of its lines as it can.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use super::layout::{Layout, Single};
use super::names::{Set, field, part};
use super::read::{self, Share};
use super::tree::{Child, Node, VCALENDAR, enclose};
use super::write::{self, fields_of, refuse};
use super::zones::Clock;
use super::{Error, extras};
use crate::formats::lines::{LineEnd, concat_lines};
use crate::{Record, Value};

/// The bytes of `old`, or of a new component, once it holds `record`.
pub(super) fn rewrite(
    old: Option<&Node<'_>>,
    layout: Layout,
    record: &Record,
    clock: &Clock<'_>,
    end: LineEnd,
) -> Result<Vec<u8>, Error> {
    let shares = old.map(|node| read::shares(node, layout, clock)).unwrap_or_default();
    let children = old.map_or(&[][..], |node| &node.children);
    let mut record = record.clone();
    // iCalendar forbids both, so they stay together only where they were found so.
    let had =
        |name| shares.iter().any(|share| matches!(share, Share::Single(single, _) if single.field == name));
    if let Layout::Series(kind) | Layout::Exception(kind) = layout
        && kind
            .end_field()
            .is_some_and(|end| record.get(end).is_some() && !(had(end) && had(field::DURATION)))
    {
        record.remove(field::DURATION);
    }
    drop_stale_html(&read::record(&shares, layout), &mut record);
    let places = children.iter().map(|child| child.bytes().into()).collect();
    let (lines, nodes) = (Vec::new(), Vec::new());
    let mut draft =
        Draft { children, shares: &shares, layout, record: &record, clock, end, places, lines, nodes };
    for single in layout.singles() {
        draft.single(single, old.is_none())?;
    }
    draft.foreign_fields()?;
    for set in layout.sets() {
        draft.set(*set)?;
    }
    let body = draft.finish();
    Ok(old.map_or_else(|| enclose(layout.name(), &body, end), |node| [node.begin, &body, node.end].concat()))
}

/// Outlook shows a description's HTML in the place of its text, so HTML that stayed as it was while the
/// words changed would hide the edit.
fn drop_stale_html(held: &Record, record: &mut Record) {
    let words = |record: &Record| -> String {
        record.text(field::NOTE).unwrap_or_default().split_whitespace().collect()
    };
    let field = Set::Extras.field();
    let is_stale = |extra: &Value| {
        matches!(extras::name_of(extra), Some("X-ALT-DESC" | "STYLED-DESCRIPTION"))
            && held.elements(field).contains(extra)
    };
    // With no text beside it, the HTML is the only copy of its words.
    if record.elements(field).iter().any(is_stale) && !words(held).is_empty() && words(held) != words(record)
    {
        let kept = Value::list(record.elements(field).iter().filter(|extra| !is_stale(extra)));
        record.insert(field, kept);
    }
}

struct Draft<'a> {
    children: &'a [Child<'a>],
    shares: &'a [Share],
    layout: Layout,
    record: &'a Record,
    clock: &'a Clock<'a>,
    end: LineEnd,
    /// What stands in the place of each old child.
    places: Vec<Cow<'a, [u8]>>,
    /// New properties, and new inner components.
    lines: Vec<u8>,
    nodes: Vec<u8>,
}

impl Draft<'_> {
    fn put(&mut self, at: Option<usize>, bytes: Vec<u8>) {
        match at.and_then(|at| self.places.get_mut(at)) {
            Some(place) => *place = bytes.into(),
            None if bytes.starts_with(b"BEGIN:") => self.nodes.extend(bytes),
            None => self.lines.extend(bytes),
        }
    }

    fn single(&mut self, single: &'static Single, is_new: bool) -> Result<(), Error> {
        let wanted = fields_of(single, self.record);
        let held = self.shares.iter().enumerate().find_map(|(at, share)| match share {
            Share::Single(own, fields) if own.property == single.property => Some((at, fields)),
            _ => None,
        });
        if held.map_or(wanted.is_empty() && !is_new, |(_, fields)| *fields == wanted) {
            return Ok(());
        }
        let property = match wanted.get(single.field) {
            Some(value) => Some(write::single(single, value, &wanted, self.clock)?),
            None => write::stand_in(single, self.layout, self.record),
        };
        let is_as_held = |property| match read::share(property, self.layout, self.clock) {
            Share::Single(_, fields) => held.is_some_and(|(_, held)| *held == fields),
            _ => false,
        };
        if held.is_none() || !property.as_ref().is_some_and(is_as_held) {
            let blank =
                || self.shares.iter().position(|share| matches!(share, Share::Blank(own) if *own == single));
            let at = held.map(|(at, _)| at).or_else(blank);
            self.put(at, property.map(|property| property.encode(self.end)).unwrap_or_default());
        }
        Ok(())
    }

    fn foreign_fields(&mut self) -> Result<(), Error> {
        let mut held = HashMap::new();
        for (at, share) in self.shares.iter().enumerate() {
            if let Share::Foreign(name, value) = share {
                held.insert(name, (at, value));
            }
        }
        let layout = self.layout;
        for (name, value) in self.record.iter().filter(|(name, _)| !layout.is_known(name.as_str())) {
            let old = held.remove(name);
            if old.is_none_or(|(_, old)| old != value) {
                self.put(old.map(|(at, _)| at), write::foreign(name.as_str(), value)?.encode(self.end));
            }
        }
        held.into_values().for_each(|(at, _)| self.put(Some(at), Vec::new()));
        Ok(())
    }

    fn set(&mut self, set: Set) -> Result<(), Error> {
        let given = self.record.elements(set.field()).iter().filter(|element| !element.is_blank());
        let wanted: Vec<Value> =
            given.map(|it| if set.is_listed() { self.clock.align(it) } else { it.clone() }).collect();
        let mut missing: HashMap<&Value, usize> = HashMap::new();
        for element in &wanted {
            let count = missing.entry(element).or_default();
            *count = if set.is_listed() { 1 } else { *count + 1 };
        }
        let mut vacated = Vec::new();
        for (at, share) in self.shares.iter().enumerate() {
            let is_orphan =
                matches!(share, Share::RunnerUp(single, _) if fields_of(single, self.record).is_empty());
            let stays = |element: &&Value| match missing.get_mut(*element) {
                Some(count) if set.is_listed() || *count > 0 && !is_orphan => {
                    *count = count.saturating_sub(1);
                    true
                }
                _ => false,
            };
            let held = share.elements(set);
            let kept: Vec<Value> = held.iter().filter(stays).cloned().collect();
            if kept.len() < held.len() {
                self.put(Some(at), write::elements(set, &kept, self.end).map_err(refuse(set.field()))?);
                vacated.extend(held.first().map(|element| (at, element)));
            }
        }
        let is_missing = |element: &&Value| {
            missing.get_mut(*element).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
        };
        let added: Vec<Value> = wanted.iter().filter(is_missing).cloned().collect();
        if set.is_listed() { self.add_listed(set, &added, &wanted) } else { self.add(set, &added, &vacated) }
    }

    /// New dates follow the old. New categories join a lone line, for many programs read only one.
    fn add_listed(&mut self, set: Set, added: &[Value], wanted: &[Value]) -> Result<(), Error> {
        if added.is_empty() {
            return Ok(());
        }
        let mut lines = (0..self.shares.len())
            .filter(|at| self.shares.get(*at).is_some_and(|it| !it.elements(set).is_empty()));
        let (last, is_lone) = (lines.next_back(), lines.next().is_none());
        let is_whole = set == Set::Categories && is_lone;
        let new = write::elements(set, if is_whole { wanted } else { added }, self.end)
            .map_err(refuse(set.field()))?;
        let old = last.filter(|_| !is_whole).and_then(|at| self.places.get(at));
        self.put(last, [old.map_or(&[][..], |old| old), &new].concat());
        Ok(())
    }

    /// An edited element takes the place of what it was.
    fn add(&mut self, set: Set, added: &[Value], vacated: &[(usize, &Value)]) -> Result<(), Error> {
        let key = match set {
            Set::Alarms => "trigger",
            Set::Extras => part::NAME,
            _ => part::VALUE,
        };
        let identity = |element: &Value| element.as_structure()?.get(key).cloned();
        let mut free: HashMap<_, VecDeque<usize>> = HashMap::new();
        vacated.iter().for_each(|(at, element)| free.entry(identity(element)).or_default().push_back(*at));
        for element in added {
            let at = match (added, vacated) {
                ([_], [(at, _)]) => Some(*at),
                _ => free.get_mut(&identity(element)).and_then(VecDeque::pop_front),
            };
            let old = at.and_then(|at| self.children.get(at)?.as_node());
            let refuse = refuse(set.field());
            match (set, extras::definition_of(element)) {
                (Set::Alarms, _) => {
                    let fields =
                        element.as_structure().ok_or_else(|| refuse("an alarm is not a structure"))?;
                    self.put(at, rewrite(old, Layout::Alarm, fields, self.clock, self.end)?);
                }
                (Set::Extras, Some(definition)) => {
                    self.put(old.and(at), extras::write_definition(definition, self.end).map_err(refuse)?);
                }
                (Set::Extras, None) => {
                    let property =
                        write::extra(element, self.layout, self.record, self.clock).map_err(refuse)?;
                    // Only the end is sure to be after the line that fills a field.
                    let at = at.filter(|_| old.is_none() && self.layout.single(&property.name).is_none());
                    self.put(at, property.encode(self.end));
                }
                _ => self
                    .put(at, write::elements(set, std::slice::from_ref(element), self.end).map_err(refuse)?),
            }
        }
        Ok(())
    }

    /// New properties follow the old ones, and so come before the inner components.
    fn finish(mut self) -> Vec<u8> {
        let at =
            self.children.iter().rposition(|child| child.as_property().is_some()).map_or(0, |last| last + 1);
        self.places.insert(at, self.lines.into());
        self.places.push(self.nodes.into());
        concat_lines(self.places.iter().map(|place| &**place), VCALENDAR)
    }
}
