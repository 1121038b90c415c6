//! What a line says, in one form for every version and spelling.

use std::borrow::Cow;

use super::Version;
use crate::Value;
use crate::formats::lines::{Escaping, split_unescaped};
use crate::formats::shared::{Commas, NEUTRAL, Parameters, has_scheme};

/// A property without its group.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Property {
    /// In upper case.
    pub name: Cow<'static, str>,
    pub parameters: Parameters,
    /// Text, bytes, a date or a date-time. The text of a [`Shape::Compound`] keeps its escapes.
    pub value: Value,
}

impl Property {
    pub fn new(name: impl Into<Cow<'static, str>>, value: impl Into<Value>) -> Self {
        Self { name: name.into(), parameters: Parameters::default(), value: value.into() }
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

/// The plain text of each component.
pub(super) fn components(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    split_unescaped(text, ';').map(|component| NEUTRAL.unescape(component))
}

/// Appends one piece of compound text.
pub(super) fn push_piece(piece: &str, commas: Commas, out: &mut String) {
    let special = |mark, next| mark == ';' || commas != Commas::Separate && !commas.is_text_before(next);
    NEUTRAL.escape(piece, special, out);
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
