//! Gathers a property with the lines of its group that describe it.

use indexmap::IndexMap;

use super::decode::Line;
use super::layout::Slot;
use super::property::Property;
use crate::formats::shared::fingerprint;

pub(super) const LABEL: &str = "X-ABLABEL";

/// The group that an entry is in. A name that ends in a number, such as `item1`, means nothing
/// outside its card, so it is never kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Group {
    None,
    /// One that it shares with no other entry.
    Own,
    /// In lower case.
    Named(String),
    /// A numbered one that several entries share, named after their content.
    Shared(String),
}

/// A property, its custom label, and the other properties of its group that have no field.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub property: Property,
    pub group: Group,
    pub label: Option<String>,
    pub companions: Vec<Property>,
}

impl Entry {
    pub fn new(property: Property) -> Self {
        Self { property, group: Group::None, label: None, companions: Vec::new() }
    }

    /// Whether it is only a name and a value.
    pub fn is_bare(&self) -> bool {
        self.group == Group::None && self.property.parameters.is_empty()
    }

    /// Its properties, in the order that they are written in.
    pub fn into_properties(self) -> impl Iterator<Item = Property> {
        let label = self.label.map(|label| Property::new(LABEL, label));
        [self.property].into_iter().chain(label).chain(self.companions)
    }
}

/// An entry, the index of its property's line, and those of its other lines.
pub(super) type Placed = (Entry, usize, Vec<usize>);

type Member = (usize, Property);

/// The entries of a card, in order.
pub(super) fn gather(lines: Vec<Line<'_>>) -> Vec<Placed> {
    let mut entries = Vec::with_capacity(lines.len());
    let mut groups: IndexMap<String, Vec<Member>> = IndexMap::new();
    for (index, line) in lines.into_iter().enumerate() {
        match (line.property, line.group) {
            (Some(property), Some(group)) => {
                groups.entry(group.to_ascii_lowercase()).or_default().push((index, property));
            }
            (Some(property), None) => entries.push((Entry::new(property), index, Vec::new())),
            (None, _) => {}
        }
    }
    for (name, members) in groups {
        entries.extend(split(name, &members));
    }
    entries.sort_unstable_by_key(|(_, index, _)| *index);
    entries
}

/// Each property that has a field heads an entry, and the others go with the head before them.
fn split(name: String, members: &[Member]) -> Vec<Placed> {
    let mut heads: Vec<&Member> =
        members.iter().filter(|(_, property)| Slot::of(&property.name).is_some()).collect();
    if heads.is_empty() {
        heads.extend(members.iter().min_by_key(|(_, property)| (property.name == LABEL, &property.name)));
    }
    let group = match (name.ends_with(|last: char| last.is_ascii_digit()), heads.len()) {
        (false, _) => Group::Named(name),
        (true, 1) => Group::Own,
        (true, _) => {
            let mut content: Vec<_> =
                heads.iter().map(|(_, head)| [&*head.name, head.text()].join(":")).collect();
            content.sort();
            Group::Shared(format!("g-{}", fingerprint(content.join("\n").as_bytes())))
        }
    };
    let entry = |head: &Property| Entry { group: group.clone(), ..Entry::new(head.clone()) };
    let mut entries: Vec<Placed> =
        heads.iter().map(|(index, head)| (entry(head), *index, Vec::new())).collect();
    for (index, property) in members {
        let Err(after) = heads.binary_search_by_key(index, |(index, _)| *index) else { continue };
        let Some((entry, _, others)) = entries.get_mut(after.saturating_sub(1)) else { continue };
        others.push(*index);
        let is_label = property.name == LABEL && property.parameters.is_empty() && !property.value.is_blank();
        if is_label && entry.label.is_none() {
            entry.label = Some(property.text().to_owned());
        } else {
            entry.companions.push(property.clone());
        }
    }
    for (entry, ..) in &mut entries {
        entry.companions.sort_by(|a, b| a.name.cmp(&b.name));
    }
    entries
}
