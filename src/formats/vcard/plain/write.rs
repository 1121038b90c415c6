//! From fields to the plain lines of a new card.

use super::types::{PREF, Types};
use crate::formats::lines::{Escaping, LineEnd, fold_line};
use crate::formats::shared::dates::{self, Notation};
use crate::formats::vcard::edit::{Required, placeholder, repeated_single};
use crate::formats::vcard::encode::{components_of, encode};
use crate::formats::vcard::entry::Group;
use crate::formats::vcard::layout::{SETS, SINGLES, Set, Single, Slot, part};
use crate::formats::vcard::property::Shape;
use crate::formats::vcard::read::Item;
use crate::formats::vcard::{Version, write as general};
use crate::{Record, Value};

/// A new card, and whether all of its lines are plain. Others are written the general way, one by one.
/// That cannot be done, and this is None, for what is in a group, repeats a single, or is refused.
pub(in crate::formats::vcard) fn write(record: &Record, version: Version) -> Option<(Vec<u8>, bool)> {
    let mut card =
        Writer { bytes: Vec::with_capacity(1024), line: String::with_capacity(128), version, is_plain: true };
    card.bytes.extend_from_slice(match version {
        Version::V2_1 => return None,
        Version::V3_0 => b"BEGIN:VCARD\r\nVERSION:3.0\r\n",
        Version::V4_0 => b"BEGIN:VCARD\r\nVERSION:4.0\r\n",
    });
    let mut fields = Fields { record, found: 0 };
    for single in &SINGLES {
        if card.single(single, &mut fields).is_none() {
            let item = general::single_item(single, record, |single| {
                placeholder(single, &[], record, Required::Added)
            });
            item.map_or(Some(()), |item| card.item(&item))?;
        }
    }
    for set in &SETS {
        for element in
            fields.get(set.field).map_or(&[][..], Value::elements).iter().filter(|it| !it.is_blank())
        {
            card.element(set, element)
                .or_else(|| card.item(&Item { slot: Slot::Set(set), value: element.clone() }))?;
        }
    }
    if fields.found < record.len() {
        general::last_items(record).try_for_each(|item| card.item(&item))?;
    }
    card.bytes.extend_from_slice(b"END:VCARD\r\n");
    Some((card.bytes, card.is_plain))
}

/// Counts the fields that were asked for, to tell whether there are others.
struct Fields<'a> {
    record: &'a Record,
    found: usize,
}

impl<'a> Fields<'a> {
    /// Names mostly differ in length, so in a record of the usual size a scan beats a search.
    fn get(&mut self, name: &str) -> Option<&'a Value> {
        let (_, value) = self.record.iter().find(|(own, _)| own.as_str() == name)?;
        self.found += 1;
        Some(value)
    }
}

struct Writer {
    bytes: Vec<u8>,
    line: String,
    version: Version,
    is_plain: bool,
}

impl Writer {
    fn item(&mut self, item: &Item) -> Option<()> {
        let entry = general::entry(item)
            .ok()
            .filter(|it| it.group == Group::None && repeated_single(item).is_none())?;
        self.bytes.extend(encode(&entry.property, None, self.version, LineEnd::CRLF));
        self.is_plain = false;
        Some(())
    }

    fn single(&mut self, single: &Single, fields: &mut Fields<'_>) -> Option<()> {
        let mut values = [None; 7];
        values.iter_mut().zip(single.fields).for_each(|(value, name)| *value = fields.get(name));
        if values.iter().all(Option::is_none) {
            return (!matches!(single.property, "FN" | "N")).then_some(());
        }
        self.line.clear();
        self.line.push_str(single.property);
        fields.get(single.details).is_none().then(|| self.finish(single.property, &values))?
    }

    fn element(&mut self, set: &Set, element: &Value) -> Option<()> {
        let mut parts = Fields { record: element.as_structure()?, found: 0 };
        let mut values = [None; 7];
        values.iter_mut().zip(set.parts).for_each(|(value, name)| *value = parts.get(name));
        let (label, parameters) = (parts.get(part::LABEL), parts.get(part::PARAMETERS));
        let mut types = label.map_or(Some(Types::default()), |it| {
            it.as_text()?.split([',']).try_fold(Types::default(), Types::with)
        })?;
        for (name, words) in parameters.and_then(Value::as_structure).into_iter().flat_map(Record::iter) {
            let word = |word| if name == PREF { Some(PREF) } else { Value::as_text(word) };
            types = words.elements().iter().try_fold(types, |types, it| types.with(word(it)?))?;
        }
        if parts.found < parts.record.len()
            || types.parts()?.each_ref().map(Option::as_ref) != [label, parameters]
        {
            return None;
        }
        self.line.clear();
        self.line.push_str(set.property);
        let is_modern = self.version == Version::V4_0;
        if is_modern && types.words().any(|word| word == PREF) {
            self.line.push_str(";PREF=1");
        }
        for (index, word) in types.words().filter(|word| !is_modern || *word != PREF).enumerate() {
            self.line.extend([if index == 0 { ";TYPE=" } else { "," }, word]);
        }
        if !is_modern {
            self.line.make_ascii_uppercase();
        }
        self.finish(set.property, &values)
    }

    /// Adds the components to the line, and the line to the card, if they are plain.
    fn finish(&mut self, property: &str, values: &[Option<&Value>]) -> Option<()> {
        let count = values.iter().rposition(Option::is_some)? + 1;
        let first = *values.first()?;
        self.line.push(':');
        match (Shape::of(property), first) {
            (shape @ (Shape::Text | Shape::Uri), Some(value @ Value::Text(text))) if !value.is_blank() => {
                (!text.bytes().any(|byte| byte.is_ascii_control() && byte != b'\n')).then_some(())?;
                Escaping::Full.escape(text, |_, _| shape == Shape::Text, &mut self.line);
            }
            (Shape::Date, Some(value)) if matches!(value, Value::DateTime(_)) == (property == "REV") => {
                let notation =
                    if self.version == Version::V3_0 { Notation::Extended } else { Notation::Basic };
                self.line.push_str(&dates::format(value, notation)?);
            }
            (Shape::Compound, _) => {
                for (index, value) in values.iter().take(count.max(components_of(property))).enumerate() {
                    let text =
                        value.map_or(Some(""), |value| value.as_text().filter(|_| !value.is_blank()))?;
                    (!text
                        .bytes()
                        .any(|byte| byte.is_ascii_control() || matches!(byte, b'\\' | b',' | b';')))
                    .then_some(())?;
                    self.line.extend([if index == 0 { "" } else { ";" }, text]);
                }
            }
            _ => return None,
        }
        fold_line(&self.line, LineEnd::CRLF, &mut self.bytes);
        Some(())
    }
}
