//! What a line says, in one form for every version and spelling.

use super::Version;
use crate::Value;
use crate::formats::lines::{Escaping, split_unescaped};

/// A property without its group.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Property {
    /// In upper case.
    pub name: String,
    pub parameters: Parameters,
    /// Text, bytes, a date or a date-time. The text of a [`Shape::Compound`] keeps its escapes.
    pub value: Value,
}

impl Property {
    pub fn new(name: &str, value: impl Into<Value>) -> Self {
        Self { name: name.to_owned(), parameters: Parameters::default(), value: value.into() }
    }

    pub fn shape(&self) -> Shape {
        Shape::of(&self.name)
    }

    /// The text, or nothing for any other value.
    pub fn text(&self) -> &str {
        self.value.as_text().unwrap_or_default()
    }

    /// Whether the value is base64 that could not be decoded.
    pub fn is_damaged(&self) -> bool {
        self.parameters.has("encoding", "b")
    }
}

/// Values by lower-case name, in the order of the names. Those of `type` are in lower case and in a
/// fixed order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Parameters(Vec<(String, Vec<String>)>);

impl Parameters {
    pub fn add(&mut self, name: &str, value: &str) {
        let words = || value.split(',').map(str::trim).filter(|word| !word.is_empty());
        if name == "type" && words().next().is_none() {
            return;
        }
        let at = self.position(name).unwrap_or_else(|at| {
            self.0.insert(at, (name.to_owned(), Vec::new()));
            at
        });
        let Some((_, values)) = self.0.get_mut(at) else { return };
        match name {
            "type" => {
                values.extend(words().map(str::to_lowercase));
                values.sort_by(|a, b| type_order(a).cmp(&type_order(b)));
                values.dedup();
            }
            "value" => values.push(value.trim().to_lowercase()),
            _ => values.push(value.to_owned()),
        }
    }

    pub fn get(&self, name: &str) -> &[String] {
        self.position(name).ok().and_then(|at| self.0.get(at)).map_or(&[], |(_, values)| values)
    }

    pub fn has(&self, name: &str, value: &str) -> bool {
        self.get(name).iter().any(|own| own == value)
    }

    pub fn take(&mut self, name: &str) -> Vec<String> {
        self.take_if(name, |_| true)
    }

    /// Removes and returns the values of a parameter that `picks` accepts.
    pub fn take_if(&mut self, name: &str, picks: impl Fn(&str) -> bool) -> Vec<String> {
        let Some((_, values)) = self.position(name).ok().and_then(|at| self.0.get_mut(at)) else {
            return Vec::new();
        };
        let taken = values.extract_if(.., |value| picks(value)).collect();
        self.0.retain(|(_, values)| !values.is_empty());
        taken
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(own, _)| own.as_str().cmp(name))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.0.iter().map(|(name, values)| (name.as_str(), values.as_slice()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The place comes first, as people say it: "home,fax".
pub(super) fn type_order(word: &str) -> (bool, &str) {
    (!matches!(word, "home" | "work"), word)
}

/// How a property's value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Text,
    /// Text whose commas and semicolons are not escaped.
    Uri,
    /// Bytes or a URI.
    Media,
    /// A date, a date-time or text.
    Date,
    /// Pieces between separators. Unknown properties may be, so they are kept as such.
    Compound,
}

impl Shape {
    pub fn of(name: &str) -> Self {
        match name {
            "FN" | "TITLE" | "ROLE" | "NOTE" | "EMAIL" | "TEL" | "PRODID" | "KIND" | "LABEL" | "MAILER"
            | "AGENT" | "SORT-STRING" | "NAME" | "XML" | "UID" | "X-ABLABEL" | "X-HUBSYNC-FIELD" => {
                Self::Text
            }
            "URL" | "SOURCE" | "IMPP" | "FBURL" | "CALURI" | "CALADRURI" | "MEMBER" | "GEO" => Self::Uri,
            "PHOTO" | "LOGO" | "SOUND" | "KEY" => Self::Media,
            "BDAY" | "ANNIVERSARY" | "REV" => Self::Date,
            _ => Self::Compound,
        }
    }

    pub fn escaping(self, version: Version) -> Escaping {
        match (version, self) {
            (Version::V2_1, Self::Compound) => Escaping::Separators,
            (Version::V2_1, _) => Escaping::Semicolons,
            _ => Escaping::Full,
        }
    }
}

/// How compound text is escaped in a [`Property`].
pub(super) const NEUTRAL: Escaping = Escaping::Separators;

/// What the commas in a property's compound text do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Commas {
    /// Each bare one separates two elements.
    AlwaysSeparate,
    /// They separate the values of one field, unless a space follows.
    Separate,
    /// They are part of the text, though a bare one that no space follows is kept bare.
    Punctuate,
}

impl Commas {
    pub fn of(property: &str) -> Self {
        match property {
            "CATEGORIES" => Self::AlwaysSeparate,
            "N" | "NICKNAME" => Self::Separate,
            _ => Self::Punctuate,
        }
    }

    /// Whether a bare comma before this character is plain text.
    fn is_text_before(self, next: Option<char>) -> bool {
        self != Self::AlwaysSeparate && next == Some(' ')
    }
}

/// Rewrites compound text from one way of escaping to another.
pub(super) fn recode(text: &str, commas: Commas, from: Escaping, to: Escaping) -> String {
    if !text.contains(['\\', ',', '\n']) {
        return text.to_owned();
    }
    let mut out = String::with_capacity(text.len());
    for (index, component) in split_unescaped(text, ';').enumerate() {
        out.push_str(if index == 0 { "" } else { ";" });
        let mut values: Vec<String> = Vec::new();
        for piece in split_unescaped(component, ',').map(|piece| from.unescape(piece)) {
            match values.last_mut() {
                Some(last) if commas.is_text_before(piece.chars().next()) => last.extend([",", &piece]),
                _ => values.push(piece.into_owned()),
            }
        }
        for (index, value) in values.iter().enumerate() {
            out.push_str(if index == 0 { "" } else { "," });
            to.escape(
                value,
                |mark, next| mark == ';' || !commas.is_text_before(next) || to == Escaping::Full,
                &mut out,
            );
        }
    }
    out
}

/// The plain text of each component.
pub(super) fn components(text: &str) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    split_unescaped(text, ';').map(|component| NEUTRAL.unescape(component))
}

/// Compound text of these pieces, without empty ones at its end.
pub(super) fn compound(pieces: &[impl AsRef<str>], separator: &str, commas: Commas) -> String {
    let count = pieces.iter().rposition(|piece| !piece.as_ref().is_empty()).map_or(0, |last| last + 1);
    let mut out = String::new();
    for (index, piece) in pieces.iter().take(count).enumerate() {
        out.push_str(if index == 0 { "" } else { separator });
        let special = |mark, next| mark == ';' || commas != Commas::Separate && !commas.is_text_before(next);
        NEUTRAL.escape(piece.as_ref(), special, &mut out);
    }
    out
}

/// Whether text starts like a URI.
pub(super) fn has_scheme(text: &str) -> bool {
    text.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    })
}

/// Whether a phone number can follow `tel:`.
pub(super) fn suits_tel_uri(number: &str) -> bool {
    !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_graphic()) && !has_scheme(number)
}

/// The latitude and longitude of a position that has nothing else.
pub(super) fn coordinates(text: &str) -> Option<(&str, &str)> {
    let is_number =
        |text: &str| !text.is_empty() && text.bytes().all(|byte| b"+-.0123456789".contains(&byte));
    text.split_once([';', ',']).filter(|(latitude, longitude)| is_number(latitude) && is_number(longitude))
}

/// A short name for some content, in letters only. Records store it, so it must never change (FNV-1a).
pub(super) fn fingerprint(bytes: &[u8]) -> String {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    let hash = bytes.iter().fold(0xcbf2_9ce4_8422_2325, step);
    (0..16).map(|at| char::from(b'a' + (hash >> (4 * at) & 15) as u8)).collect()
}
