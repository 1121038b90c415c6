//! A card being edited, line by line.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::decode::{Decoded, Line};
use super::encode::encode;
use super::entry::{Entry, Group};
use super::layout::Slot;
use super::property::Property;
use super::read::Unit;
use super::syntax::VCARD;
use crate::formats::lines::concat_lines;

/// The line that a new one goes before: END, or a blank or repeat of the same single, because many
/// programs read only the first.
fn new_place(card: &Decoded<'_>, slot: Slot) -> usize {
    let end = card.lines.len().saturating_sub(1);
    let Slot::Single(single) = slot else { return end };
    let is_same = |property: &Property| property.name == single.property;
    card.lines.iter().position(|line| line.property.as_ref().is_some_and(is_same)).unwrap_or(end)
}

/// One line of the new card.
struct Piece<'a> {
    bytes: Cow<'a, [u8]>,
    /// The old line, where a changed guess of the character set could make it say something else.
    original: Option<&'a Line<'a>>,
}

/// The new card: what stands in the place of each old line, and what is added.
pub(super) struct Draft<'a> {
    card: &'a Decoded<'a>,
    places: Vec<Vec<Piece<'a>>>,
    /// New lines by the index of the old one that they come before.
    added: Vec<Vec<Piece<'a>>>,
    groups: HashSet<String>,
    last_number: usize,
}

impl<'a> Draft<'a> {
    /// New groups avoid the card's own names and those in `reserved`.
    pub fn new<'b>(card: &'a Decoded<'a>, reserved: impl Iterator<Item = &'b str>) -> Self {
        let places = card
            .lines
            .iter()
            .map(|line| vec![Piece { bytes: line.bytes.into(), original: card.is_guessed.then_some(line) }]);
        let groups = card.lines.iter().filter_map(|line| line.group.as_deref());
        let groups =
            groups.map(str::to_ascii_lowercase).chain(reserved.map(str::to_ascii_lowercase)).collect();
        let added = card.lines.iter().map(|_| Vec::new()).collect();
        Self { card, places: places.collect(), added, groups, last_number: 0 }
    }

    pub fn remove(&mut self, unit: &Unit) {
        for index in unit.other_lines.iter().chain([&unit.line]) {
            self.places.get_mut(*index).map(std::mem::take);
        }
    }

    fn new_group(&mut self) -> String {
        loop {
            self.last_number += 1;
            let name = format!("item{}", self.last_number);
            if !self.groups.contains(&name) {
                return name;
            }
        }
    }

    /// Writes an entry in the place of a unit, or else as new lines.
    pub fn write(&mut self, entry: Entry, slot: Slot, unit: Option<&Unit>) {
        let card = self.card;
        let had = unit.and_then(|unit| card.lines.get(unit.line)?.group.clone());
        let group = match (&entry.group, unit.map(|unit| &unit.group)) {
            (Group::None, _) => None,
            (Group::Own, Some(Group::Own)) => had.clone(),
            (Group::Own, _) => Some(self.new_group()),
            (new, Some(old)) if new == old => had.clone(),
            (Group::Named(name) | Group::Shared(name), _) => Some(name.clone()),
        };
        let mut spare: HashMap<&Property, Vec<usize>> = HashMap::new();
        for index in unit.iter().flat_map(|unit| unit.other_lines.iter().chain([&unit.line])) {
            match card.lines.get(*index).and_then(|line| line.property.as_ref()) {
                Some(property) if group == had => spare.entry(property).or_default().push(*index),
                _ => drop(self.places.get_mut(*index).map(std::mem::take)),
            }
        }
        let place = match unit {
            Some(unit) => self.places.get_mut(unit.line),
            None => self.added.get_mut(new_place(card, slot)),
        };
        let Some(place) = place else { return };
        for property in entry.into_properties() {
            if spare.get_mut(&property).and_then(Vec::pop).is_none() {
                let bytes = encode(property, group.as_deref(), card.version, card.end);
                place.push(Piece { bytes: bytes.into(), original: None });
            }
        }
        // An old line is first in its place, before any that were just added.
        for index in spare.into_values().flatten() {
            if let Some(place) = self.places.get_mut(index).filter(|place| !place.is_empty()) {
                place.remove(0);
            }
        }
    }

    pub fn finish(self) -> Vec<u8> {
        let mut pieces =
            Vec::with_capacity(self.places.len() + self.added.iter().map(Vec::len).sum::<usize>());
        for (mut added, mut place) in self.added.into_iter().zip(self.places) {
            pieces.append(&mut added);
            pieces.append(&mut place);
        }
        let join = |pieces: &[Piece<'_>]| concat_lines(pieces.iter().map(|piece| &*piece.bytes), VCARD);
        let bytes = join(&pieces);
        if !self.card.is_guessed {
            return bytes;
        }
        // The edit may have removed what told the character set of other lines. Those that now read
        // differently are written anew; if that sways the guess again, so are all that are not ASCII.
        let (version, end) = (self.card.version, self.card.end);
        for is_last_try in [false, true] {
            let bytes = join(&pieces);
            let reread = Decoded::new(&bytes, version);
            let is_misread = |piece: &Piece<'_>, read: Option<&Property>| {
                piece.original.is_some_and(|line| line.property.is_some() && line.property.as_ref() != read)
            };
            let read = || reread.lines.iter().map(|line| line.property.as_ref());
            if !pieces.iter().zip(read()).any(|(piece, read)| is_misread(piece, read)) {
                return bytes;
            }
            for (piece, read) in pieces.iter_mut().zip(read()) {
                let is_at_risk = |meant: &Property| !piece.bytes.is_ascii() || !meant.text().is_ascii();
                if let Some(Line { group, property: Some(meant), .. }) = piece.original
                    && (is_misread(piece, read) || is_last_try && is_at_risk(meant))
                {
                    let bytes = encode(meant.clone(), group.as_deref(), version, end);
                    *piece = Piece { bytes: bytes.into(), original: None };
                }
            }
        }
        join(&pieces)
    }
}
