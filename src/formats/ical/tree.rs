//! Components within one another, with the bytes of each line.

use std::collections::BTreeSet;

use super::property::Property;
use crate::formats::lines::{Charset, Evidence, Folding, Head, LineEnd, MAX_DEPTH, Marker, Scanner, is_name};

pub(super) const VCALENDAR: &str = "VCALENDAR";
pub(super) const VTIMEZONE: &str = "VTIMEZONE";

/// Whether a line opens or closes a component, and its name.
pub(super) fn boundary(head: &Head<'_>) -> Option<(Marker, String)> {
    let is = |word: &str| head.group.is_none() && head.name.eq_ignore_ascii_case(word);
    let marker = if is("BEGIN") { Marker::Begin } else { is("END").then_some(Marker::End)? };
    Some((marker, String::from_utf8_lossy(head.value.trim_ascii()).to_ascii_uppercase()))
}

pub(super) fn is_component_name(name: &str) -> bool {
    is_name(name) && name.len() <= 100 && !name.contains(VCALENDAR)
}

#[derive(Debug, Default)]
pub(super) struct Node<'a> {
    /// In upper case.
    pub name: String,
    pub bytes: &'a [u8],
    pub begin: &'a [u8],
    pub children: Vec<Child<'a>>,
    pub end: &'a [u8],
}

#[derive(Debug)]
pub(super) enum Child<'a> {
    /// A blank line has no property, nor has one that cannot be read.
    Line(&'a [u8], Option<Property>),
    Node(Node<'a>),
}

impl<'a> Child<'a> {
    pub fn bytes(&self) -> &'a [u8] {
        match self {
            Self::Line(bytes, _) | Self::Node(Node { bytes, .. }) => bytes,
        }
    }

    pub fn as_node(&self) -> Option<&Node<'a>> {
        if let Self::Node(node) = self { Some(node) } else { None }
    }

    pub fn as_property(&self) -> Option<&Property> {
        if let Self::Line(_, property) = self { property.as_ref() } else { None }
    }
}

/// The character set of the text that declares none and is not UTF-8, if there is any.
pub(super) fn fallback(bytes: &[u8]) -> Option<Charset> {
    let may_be_encoded = || bytes.windows(7).any(|word| word.eq_ignore_ascii_case(b"QUOTED-"));
    if str::from_utf8(bytes).is_ok() && !may_be_encoded() {
        return None;
    }
    let mut evidence = Evidence::default();
    for line in Scanner::new(bytes, VCALENDAR) {
        let text = line.unfold(Folding::Anywhere);
        evidence.add(&text, Head::parse(&text).ok().as_ref());
    }
    evidence.charset()
}

impl<'a> Node<'a> {
    /// The component that `bytes` begin with. It has no name if that does not end.
    pub fn parse(bytes: &'a [u8]) -> Self {
        let fallback = fallback(bytes).unwrap_or(Charset::WESTERN);
        let mut open: Vec<(usize, Self)> = Vec::new();
        let mut offset = 0;
        for line in Scanner::new(bytes, VCALENDAR) {
            let text = line.unfold(Folding::Anywhere);
            let head = Head::parse(&text).ok();
            let marker = line.marker.map(|marker| (marker, VCALENDAR.to_owned()));
            let start = offset;
            offset += line.bytes.len();
            let child = match marker.or_else(|| boundary(head.as_ref()?)) {
                Some((Marker::Begin, name)) if open.len() <= MAX_DEPTH => {
                    open.push((start, Self { name, begin: line.bytes, ..Self::default() }));
                    continue;
                }
                Some((Marker::End, name))
                    if let Some((start, node)) = open.pop_if(|(_, node)| node.name == name) =>
                {
                    let node =
                        Self { bytes: bytes.get(start..offset).unwrap_or_default(), end: line.bytes, ..node };
                    if open.is_empty() {
                        return node;
                    }
                    Child::Node(node)
                }
                Some(_) => Child::Line(line.bytes, None),
                None => Child::Line(line.bytes, head.map(|head| Property::decode(&head, fallback))),
            };
            let Some((_, parent)) = open.last_mut() else { break };
            parent.children.push(child);
        }
        Self::default()
    }

    pub fn properties(&self) -> impl Iterator<Item = &Property> {
        self.children.iter().filter_map(Child::as_property)
    }

    pub fn property(&self, name: &str) -> Option<&Property> {
        self.properties().find(|property| property.name == name)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter_map(Child::as_node)
    }

    /// The names of the zones that its times are in.
    pub fn zones(&self) -> BTreeSet<&str> {
        let own = self.properties().filter_map(Property::zone);
        own.chain(self.nodes().flat_map(Self::zones)).collect()
    }

    /// Its bytes, with the properties that `picks` accepts written anew in UTF-8.
    pub fn respelt(&self, picks: &impl Fn(&[u8], &Property) -> bool, end: LineEnd) -> Vec<u8> {
        let mut bytes = self.begin.to_vec();
        for child in &self.children {
            match child {
                Child::Line(line, Some(property)) if picks(line, property) => {
                    bytes.extend(property.encode(end))
                }
                Child::Line(line, _) => bytes.extend_from_slice(line),
                Child::Node(node) => bytes.extend(node.respelt(picks, end)),
            }
        }
        bytes.extend_from_slice(self.end);
        bytes
    }
}

/// A component of these lines.
pub(super) fn enclose(name: &str, lines: &[u8], end: LineEnd) -> Vec<u8> {
    [b"BEGIN:", name.as_bytes(), end.0, lines, b"END:", name.as_bytes(), end.0].concat()
}
