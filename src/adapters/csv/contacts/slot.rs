//! The columns for one element of a set, such as a phone number and its label.

use std::collections::BTreeMap;

use crate::{Record, Value};

/// vCard's types, and what Google calls them.
const LABELS: &[(&str, &str)] = &[
    ("home", "Home"),
    ("work", "Work"),
    ("cell", "Mobile"),
    ("main", "Main"),
    ("pager", "Pager"),
    ("fax", "Fax"),
    ("home,fax", "Home Fax"),
    ("work,fax", "Work Fax"),
    ("other", "Other"),
];

#[derive(Clone, Debug)]
pub(super) enum Label {
    /// By the heading. It may be empty.
    Implied(&'static str),
    Column(String),
}

#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub field: &'static str,
    pub label: Label,
    /// The heading of each part.
    pub parts: BTreeMap<&'static str, String>,
    /// The column that repeats all the parts as one text. It counts only where they are blank.
    pub whole: Option<String>,
    /// What is between several elements in its cells.
    pub separator: Option<&'static str>,
}

fn label_of(element: &Value) -> &str {
    element.label().and_then(Value::as_text).unwrap_or_default()
}

/// Whether it is the name that Exchange has for a mailbox, such as `/o=Acme/ou=Staff/cn=ada`. Outlook exports
/// that for the `E-mail Type` `EX`, and no mail can be sent to it from anywhere else.
fn is_exchange_name(text: &str) -> bool {
    let attribute = text.trim_start().strip_prefix('/').and_then(|path| path.split_once('='));
    attribute.is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphabetic()))
}

impl Slot {
    pub fn headings(&self) -> impl Iterator<Item = &str> {
        let label = if let Label::Column(heading) = &self.label { Some(heading) } else { None };
        label.into_iter().chain(self.parts.values()).chain(&self.whole).map(String::as_str)
    }

    fn pieces<'a>(&self, cells: &'a Record, heading: &str) -> Vec<&'a str> {
        let text = cells.text(heading).unwrap_or_default();
        self.separator
            .map_or_else(|| vec![text], |separator| text.split(separator.trim()).map(str::trim).collect())
    }

    /// Whether a value means something only to the program that exported it, as Google's `* myContacts` does.
    fn is_private(&self, piece: &str) -> bool {
        match self.field {
            "categories" => piece.starts_with("* "),
            "emails" => is_exchange_name(piece),
            _ => false,
        }
    }

    pub fn read(&self, cells: &Record) -> Vec<Value> {
        self.elements(cells, false)
    }

    /// The private values that `read` leaves out.
    pub fn withheld(&self, cells: &Record) -> Vec<Value> {
        self.elements(cells, true)
    }

    /// Whether a private value leaves it no room.
    pub fn is_blocked(&self, cells: &Record) -> bool {
        self.separator.is_none() && !self.withheld(cells).is_empty()
    }

    fn elements(&self, cells: &Record, private: bool) -> Vec<Value> {
        let mut parts: Vec<_> =
            self.parts.iter().map(|(part, heading)| (*part, self.pieces(cells, heading))).collect();
        if parts.iter().flat_map(|(_, pieces)| pieces).all(|piece| piece.is_empty()) {
            parts = self.whole.iter().map(|heading| ("street", self.pieces(cells, heading))).collect();
        }
        // Google stars the main element, and its own groups.
        let unstarred = |text: &str| text.trim_start_matches("* ").to_owned();
        let label = match &self.label {
            Label::Implied(label) => (*label).to_owned(),
            Label::Column(heading) => {
                let label = unstarred(cells.text(heading).unwrap_or_default().trim_end_matches('*'));
                LABELS
                    .iter()
                    .find(|(_, name)| name.eq_ignore_ascii_case(&label))
                    .map_or(label, |(types, _)| (*types).into())
            }
        };
        let element = |at: usize| {
            let filled = parts
                .iter()
                .filter_map(|(part, pieces)| Some((*part, *pieces.get(at).filter(|p| !p.is_empty())?)));
            let element = Some(filled.collect::<Record>()).filter(|element| !element.is_empty())?;
            if self.is_private(element.text("value").unwrap_or_default()) != private {
                return None;
            }
            Some(match self.field {
                "categories" => unstarred(element.text("value")?).into(),
                _ if label.is_empty() => element.into(),
                _ => element.with("label", label.as_str()).into(),
            })
        };
        (0..parts.iter().map(|(_, pieces)| pieces.len()).max().unwrap_or(0)).filter_map(element).collect()
    }

    /// Replaces its cells, but for their private values. The elements have one label, and are several only if
    /// it has a separator.
    pub fn write(&self, cells: &mut Record, elements: &[Value]) {
        let old: Record = self.headings().filter_map(|it| Some((it, cells.remove(it)?))).collect();
        let old_pieces = Vec::from_iter(self.headings().flat_map(|heading| self.pieces(&old, heading)));
        let piece = |element: &Value, part: &str| {
            let value = match element.as_structure() {
                Some(parts) => parts.get(part),
                None => Some(element).filter(|_| matches!(part, "value" | "street")),
            };
            let text = value
                .map(|value| value.as_text().map_or_else(|| value.to_string(), Into::into))
                .unwrap_or_default();
            Some(format!("* {text}")).filter(|text| old_pieces.contains(&text.as_str())).unwrap_or(text)
        };
        for (part, heading) in &self.parts {
            let new: Vec<_> = elements.iter().map(|element| piece(element, part)).collect();
            let pieces = self.with_private(self.pieces(&old, heading), &new);
            if pieces.iter().any(|piece| !piece.is_empty()) {
                cells.insert(heading, pieces.join(self.separator.unwrap_or_default()));
            }
        }
        if let (Label::Column(heading), Some(label)) =
            (&self.label, elements.first().map(label_of).filter(|l| !l.is_empty()))
        {
            let name = LABELS.iter().find(|(types, _)| *types == label).map_or(label, |(_, name)| name);
            cells.insert(heading, piece(&name.into(), "value"));
        }
    }

    /// The `new` pieces of a cell, with the private ones of the `old` where they were.
    fn with_private<'a>(&self, mut old: Vec<&'a str>, new: &'a [String]) -> Vec<&'a str> {
        let new = Vec::from_iter(new.iter().map(String::as_str));
        if !old.iter().any(|piece| self.is_private(piece)) {
            return new;
        }
        old.retain(|piece| self.is_private(piece) || new.contains(piece));
        let added = Vec::from_iter(new.into_iter().filter(|piece| !old.contains(piece)));
        [old, added].concat()
    }

    /// The element as it would read back from here.
    pub fn held(&self, element: &Value) -> Option<Value> {
        let mut cells = Record::new();
        self.write(&mut cells, std::slice::from_ref(element));
        <[Value; 1]>::try_from(self.read(&cells)).ok().map(|[element]| element)
    }

    /// How badly the element would fit beside those that it has, if at all. Zero is best.
    pub fn misfit(&self, element: &Value, others: &[Value]) -> Option<u8> {
        let (label, held) = (label_of(element), self.held(element)?);
        let named = LABELS.iter().find(|(_, name)| name.eq_ignore_ascii_case(label));
        let label = named.map_or(label, |(types, _)| types);
        let has = |label: &str, word: &str| label.split(',').any(|other| other == word);
        match (&self.label, others.first()) {
            (_, Some(other)) => (self.separator.is_some() && label_of(other) == label_of(&held)).then_some(3),
            (Label::Column(_), _) => Some(1),
            (Label::Implied(own), _) if *own == label => Some(0),
            // A fax is never passed off as a telephone, nor the other way round.
            (Label::Implied(own), _) if has(own, "fax") != has(label, "fax") => None,
            (Label::Implied(""), _) => Some(2),
            (Label::Implied(own), _) if own.split(',').all(|word| has(label, word)) => {
                Some(if has(label, "cell") && *own != "cell" { 2 } else { 1 })
            }
            (Label::Implied("home" | "work" | "cell" | "home,fax" | "work,fax"), _) => {
                matches!(label, "" | "other" | "fax").then_some(GUESS)
            }
            (Label::Implied(_), _) => None,
        }
    }

    pub fn is_for_work(&self) -> bool {
        matches!(self.label, Label::Implied("work" | "work,fax"))
    }
}

/// The worst fit: the heading says home, work or mobile, and the element does not say.
pub(super) const GUESS: u8 = 4;
