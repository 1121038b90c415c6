//! From plain lines to fields.

use std::sync::LazyLock;

use super::types::Types;
use crate::formats::lines::{Escaping, Folding, Head, Marker, Scanner, Transfer, compose};
use crate::formats::shared::dates;
use crate::formats::vcard::decode::{Decoded, is_identifier};
use crate::formats::vcard::layout::{SETS, SINGLES, part, shared_name};
use crate::formats::vcard::property::Shape;
use crate::formats::vcard::syntax::VCARD;
use crate::formats::vcard::{Version, read as general};
use crate::{FieldName, Record, Value};

/// A name, after its place in the order of all names, which is quicker to sort by.
type Name = (usize, FieldName);
type Fields = Vec<(&'static Name, Value)>;

/// A single or a set, with all that can be worked out about it beforehand.
struct Known {
    property: &'static str,
    /// One for each component.
    names: Vec<Name>,
    set: Option<Name>,
    shape: Shape,
    is_prose: bool,
    is_identifier: bool,
}

struct Table {
    /// The sets first.
    known: Vec<Known>,
    of_types: [Name; 2],
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let sets = SETS.iter().map(|set| (set.property, set.parts, Some(set.field)));
    let all: Vec<_> =
        sets.chain(SINGLES.iter().map(|single| (single.property, single.fields, None))).collect();
    let of_types = [part::LABEL, part::PARAMETERS];
    let names = || all.iter().flat_map(|(_, names, set)| names.iter().chain(set)).chain(&of_types);
    let name = |name: &str| (names().filter(|other| **other < name).count(), shared_name(name));
    let known = all.iter().map(|(property, names, set)| Known {
        property,
        names: names.iter().copied().map(name).collect(),
        set: set.map(name),
        shape: Shape::of(property),
        is_prose: general::PROSE.contains(property),
        is_identifier: is_identifier(property),
    });
    Table { known: known.collect(), of_types: of_types.map(name) }
});

fn record_of(fields: &mut Fields) -> Record {
    fields.sort_unstable_by_key(|((place, _), _)| *place);
    fields.drain(..).map(|((_, name), value)| (name.clone(), value)).collect()
}

/// The card's record. Lines that are not plain are read the general way, apart from the rest. That
/// cannot be done, and this is None, if they share a property or a character set with the rest.
pub(in crate::formats::vcard) fn read(card: &[u8], version: Version) -> Option<Record> {
    let text = str::from_utf8(card).ok().filter(|_| version != Version::V2_1)?;
    let table = &*TABLE;
    let (mut fields, mut parts) = (Fields::with_capacity(20), Fields::with_capacity(9));
    let mut sets: [Vec<Value>; 4] = Default::default();
    // A bit for each known property that has a plain line, and for each that has another.
    let (mut plain, mut other) = (0_u32, 0_u32);
    let (mut rest, mut offset) = (Vec::new(), 0);
    for line in Scanner::new(card, VCARD) {
        let start = offset;
        offset += line.bytes.len();
        match line.marker {
            Some(Marker::Begin) if start > 0 => return None,
            Some(_) => continue,
            None => {}
        }
        let unfolded = line.unfold(Folding::Anywhere);
        let whole = match &unfolded {
            std::borrow::Cow::Borrowed(first) => text.get(start..start + first.len())?,
            joined => str::from_utf8(joined).ok()?,
        };
        let (name, tail) =
            whole.split_at_checked(whole.bytes().position(|byte| matches!(byte, b';' | b':'))?)?;
        let found = table.known.iter().enumerate().find(|(_, known)| known.property == name);
        parts.clear();
        match found.filter(|(_, known)| read_line(known, tail, &mut parts).is_some()) {
            Some((at, _)) => {
                match sets.get_mut(at) {
                    Some(elements) => elements.push(record_of(&mut parts).into()),
                    None if plain >> at & 1 == 1 => return None,
                    None => fields.append(&mut parts),
                }
                plain |= 1 << at;
            }
            None if name == "VERSION" && tail.starts_with(':') => {}
            None => {
                let head = Head::parse(&unfolded)
                    .ok()
                    .filter(|head| head.transfer() != Transfer::QuotedPrintable)?;
                // A fold within its name could make it look like more of the base64 before it.
                matches!(line.bytes.strip_prefix(name.as_bytes()), Some([b';' | b':', ..])).then_some(())?;
                let at = table.known.iter().position(|known| known.property.eq_ignore_ascii_case(head.name));
                other |= at.map_or(0, |at| 1 << at);
                rest.push(line.bytes);
            }
        }
    }
    for (elements, known) in sets.into_iter().zip(&table.known).filter(|(elements, _)| !elements.is_empty()) {
        fields.push((known.set.as_ref()?, elements.into()));
    }
    let record = (plain & other == 0).then(|| record_of(&mut fields))?;
    if rest.is_empty() {
        return Some(record);
    }
    let rest = general::record(&general::units(&Decoded::new(&rest.concat(), version)));
    Some(record.iter().chain(rest.iter()).collect())
}

/// Adds the fields or parts of a line, given from the end of its name, if it is plain.
fn read_line(known: &'static Known, tail: &str, parts: &mut Fields) -> Option<()> {
    let (parameters, value) = tail.split_at_checked(tail.bytes().position(|byte| byte == b':')?)?;
    let value = value.get(1..)?;
    let typed = |text: &str| match known.is_prose.then(|| compose(text)).flatten() {
        Some(composed) => Value::from(composed),
        None => Value::from(text),
    };
    let is_filled = |text: &str| !text.trim_start().is_empty();
    match known.shape {
        Shape::Text if known.property == "TEL" && value.contains(':') => return None,
        Shape::Text | Shape::Uri => {
            let text = Escaping::Full.unescape(value);
            let text = if known.is_identifier { text.trim() } else { &text };
            parts.push((known.names.first()?, is_filled(text).then(|| typed(text))?));
        }
        Shape::Date => parts.push((known.names.first()?, dates::parse(value)?)),
        Shape::Compound if !value.bytes().any(|byte| matches!(byte, b'\\' | b',')) => {
            let mut pieces = value.split([';']);
            let named = known.names.iter().zip(&mut pieces).filter(|(_, piece)| is_filled(piece));
            parts.extend(named.map(|(name, piece)| (name, typed(piece))));
            (!parts.is_empty() && pieces.next().is_none()).then_some(())?;
        }
        _ => return None,
    }
    if !parameters.is_empty() {
        known.set.as_ref()?;
        let mut types = Types::default();
        for parameter in parameters.split([';']).skip(1) {
            let (_, words) =
                parameter.split_at_checked(5).filter(|(name, _)| name.eq_ignore_ascii_case("TYPE="))?;
            types = words.split([',']).try_fold(types, Types::with)?;
        }
        let values = TABLE.of_types.iter().zip(types.parts()?);
        parts.extend(values.filter_map(|(name, value)| Some((name, value.clone()?))));
    }
    Some(())
}
