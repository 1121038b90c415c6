//! What a field can hold.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use chrono::{NaiveDate, NaiveTime};

use super::{DateTime, Decimal, Printable, Record, RecordId, RowId, Timestamp};

/// The value of a field. Cloning one never copies its content.
///
/// With serde, text, integers, booleans, lists and structures are themselves. The other kinds are
/// maps of one entry: `{"$date": "2030-01-31"}`, `$time`, `$decimal`, `$bytes` (base64), `$row` and
/// `$record`. So values need a self-describing format, such as JSON, TOML or CBOR.
#[derive(Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Value {
    /// Text.
    Text(Arc<str>),
    /// A whole number.
    Integer(i64),
    /// An exact decimal number.
    Decimal(Decimal),
    /// True or false.
    Boolean(bool),
    /// A day, with no time or zone.
    Date(NaiveDate),
    /// A date and time.
    DateTime(DateTime),
    /// Binary data.
    Bytes(Bytes),
    /// Named parts, such as those of an address.
    Structure(Record),
    /// Several values. In a field declared as a set, their order means nothing.
    List(Arc<[Value]>),
    /// Another record.
    Reference(Reference),
}

/// Points at another record. Connectors give and get only the `Row` kind; the hub translates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reference {
    /// The id of a row in the same system.
    Row(RowId),
    /// The id of a hub record.
    Record(RecordId),
}

/// Binary data that is cheap to clone.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Bytes(Arc<[u8]>);

/// Text that is not in the form asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct ParseValueError {
    text: String,
    expected: &'static str,
}

impl ParseValueError {
    pub(crate) fn new(text: &str, expected: &'static str) -> Self {
        Self { text: text.chars().take(80).collect(), expected }
    }
}

impl Value {
    /// A list of these values.
    pub fn list(values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::List(values.into_iter().map(Into::into).collect())
    }

    /// An e-mail address, phone number or URL with its label: a structure of `value` and `label`.
    pub fn labelled(value: impl Into<Value>, label: &str) -> Self {
        Record::new().with("value", value).with("label", label).into()
    }

    /// A reference to the row with this id in the same system.
    pub fn reference(row: impl Into<RowId>) -> Self {
        Self::Reference(Reference::Row(row.into()))
    }

    /// The text, if this is text.
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The number, if this is an integer.
    pub fn as_integer(&self) -> Option<i64> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }

    /// The parts, if this is a structure.
    pub fn as_structure(&self) -> Option<&Record> {
        if let Self::Structure(parts) = self { Some(parts) } else { None }
    }

    /// The elements of a list. Any other value is its own only element.
    pub fn elements(&self) -> &[Value] {
        if let Self::List(elements) = self { elements } else { std::slice::from_ref(self) }
    }

    /// Whether it says nothing: white space, no bytes, or a list or structure of such values.
    pub fn is_blank(&self) -> bool {
        match self {
            Self::Text(text) => text.chars().all(char::is_whitespace),
            Self::Bytes(bytes) => bytes.is_empty(),
            Self::Structure(parts) => parts.iter().all(|(_, part)| part.is_blank()),
            Self::List(elements) => elements.iter().all(Self::is_blank),
            _ => false,
        }
    }

    /// The `value` part of a labelled value, or else the value itself.
    pub fn unlabelled(&self) -> &Value {
        self.as_structure().and_then(|parts| parts.get("value")).unwrap_or(self)
    }

    /// The `label` part of a labelled value.
    pub fn label(&self) -> Option<&Value> {
        self.as_structure()?.get("label")
    }

    /// When a date begins in UTC, or when a date-time is.
    pub(crate) fn approximate_instant(&self) -> Option<Timestamp> {
        match self {
            Self::Date(date) => Some(date.and_time(NaiveTime::MIN).and_utc().into()),
            Self::DateTime(time) => Some(time.approximate_instant()),
            _ => None,
        }
    }
}

macro_rules! conversions {
    ($($source:ty => $variant:ident,)*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions! {
    &str => Text,
    String => Text,
    i64 => Integer,
    i32 => Integer,
    u32 => Integer,
    Decimal => Decimal,
    bool => Boolean,
    NaiveDate => Date,
    DateTime => DateTime,
    Timestamp => DateTime,
    Bytes => Bytes,
    Record => Structure,
    Vec<Value> => List,
    Reference => Reference,
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}

/// For people: control characters are escaped, and bytes are only counted.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => Printable(text).fmt(f),
            Self::Integer(number) => number.fmt(f),
            Self::Decimal(number) => number.fmt(f),
            Self::Boolean(flag) => flag.fmt(f),
            Self::Date(date) => date.fmt(f),
            Self::DateTime(time) => time.fmt(f),
            Self::Bytes(bytes) => write!(f, "{bytes:?}"),
            Self::Structure(parts) => match (parts.get("value"), parts.get("label"), parts.len()) {
                (Some(value), None, 1) => value.fmt(f),
                (Some(value), Some(label), 2) => write!(f, "{value} ({label})"),
                _ => write!(f, "{{{parts}}}"),
            },
            Self::List(elements) => {
                f.write_str("[")?;
                for (index, element) in elements.iter().enumerate() {
                    write!(f, "{}{element}", if index == 0 { "" } else { ", " })?;
                }
                f.write_str("]")
            }
            Self::Reference(Reference::Row(row)) => write!(f, "row {row}"),
            Self::Reference(Reference::Record(record)) => write!(f, "record {record}"),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => fmt::Debug::fmt(text, f),
            Self::Structure(parts) => fmt::Debug::fmt(parts, f),
            Self::List(elements) => fmt::Debug::fmt(elements, f),
            _ => fmt::Display::fmt(self, f),
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl From<&str> for Bytes {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Bytes {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{} bytes>", self.len())
    }
}
