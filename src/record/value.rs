//! Values, records and changes to records. A value can be a record, so they are defined together.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use chrono::{NaiveDate, NaiveTime};
use serde::{Deserialize, Serialize};

use super::{Bytes, DateTime, Decimal, FieldName, Printable, RecordId, RowId, Timestamp, names};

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

    /// The instant of a date or a time, for comparing. A date counts as its first moment in UTC, and a floating time as
    /// that time in UTC.
    pub fn approximate_instant(&self) -> Option<Timestamp> {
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

/// A map of fields, in the order of their names. Clones share their content until one is changed.
///
/// ```
/// use hubsync::{Record, Value};
///
/// let ada = Record::new()
///     .with("full_name", "Ada Lovelace")
///     .with("emails", Value::list([Value::labelled("ada@example.org", "home")]));
/// assert_eq!(ada.text("full_name"), Some("Ada Lovelace"));
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash)]
// `None` if and only if there are no fields, so that the many empty records cost nothing.
pub struct Record(Option<Arc<Fields>>);

type Fields = Vec<(FieldName, Value)>;

impl Record {
    /// A record with no fields.
    pub fn new() -> Self {
        Self::default()
    }

    /// This record with one field set.
    #[must_use]
    pub fn with(mut self, name: impl Into<FieldName>, value: impl Into<Value>) -> Self {
        self.insert(name, value);
        self
    }

    /// The value of a field.
    pub fn get(&self, name: impl AsRef<str>) -> Option<&Value> {
        self.field(name.as_ref()).map(|(_, value)| value)
    }

    /// A field's value with the record's own copy of its name.
    #[inline]
    pub(crate) fn field(&self, name: &str) -> Option<(&FieldName, &Value)> {
        let fields = self.fields();
        // Names mostly differ in length, so in a record of the usual size a scan beats a search.
        let (name, value) = match fields.len() {
            ..=24 => fields.iter().find(|(own, _)| own == name)?,
            _ => fields.get(self.position(name).ok()?)?,
        };
        Some((name, value))
    }

    /// The value of a field, if it is text.
    pub fn text(&self, name: impl AsRef<str>) -> Option<&str> {
        self.get(name)?.as_text()
    }

    /// The elements of a field; none if it is absent.
    pub fn elements(&self, name: impl AsRef<str>) -> &[Value] {
        self.get(name).map_or(&[], Value::elements)
    }

    /// Sets a field, and returns what it held.
    pub fn insert(&mut self, name: impl Into<FieldName>, value: impl Into<Value>) -> Option<Value> {
        let (name, value) = (name.into(), value.into());
        match self.position(name.as_str()) {
            Ok(at) => Some(std::mem::replace(&mut self.fields_mut()[at].1, value)),
            Err(at) => {
                self.fields_mut().insert(at, (name, value));
                None
            }
        }
    }

    /// Removes a field, and returns what it held.
    pub fn remove(&mut self, name: impl AsRef<str>) -> Option<Value> {
        let at = self.position(name.as_ref()).ok()?;
        let (_, value) = self.fields_mut().remove(at);
        self.0.take_if(|fields| fields.is_empty());
        Some(value)
    }

    /// Keeps only the fields that `keep` accepts.
    pub fn retain(&mut self, keep: impl Fn(&FieldName, &Value) -> bool) {
        if !self.iter().all(|(name, value)| keep(name, value)) {
            self.fields_mut().retain(|(name, value)| keep(name, value));
            self.0.take_if(|fields| fields.is_empty());
        }
    }

    /// The fields, in the order of their names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&FieldName, &Value)> + Clone {
        self.fields().iter().map(|(name, value)| (name, value))
    }

    /// How many fields it has.
    pub fn len(&self) -> usize {
        self.fields().len()
    }

    /// Whether it has no fields.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Sets and clears the fields that `patch` mentions.
    pub fn apply(&mut self, patch: &Patch) {
        for (name, value) in patch.iter() {
            self.put(name, value);
        }
    }

    /// The change that turns this record into `other`.
    pub fn diff(&self, other: &Record) -> Patch {
        self.differences(other).map(|(name, _, new)| (name.clone(), new.cloned())).collect()
    }

    /// Of repeated names, the last stands.
    pub(crate) fn from_fields(mut fields: Vec<(FieldName, Value)>) -> Self {
        if !fields.is_sorted_by(|a, b| a.0 < b.0) {
            fields.reverse();
            fields.sort_by(|a, b| a.0.cmp(&b.0));
            fields.dedup_by(|a, b| a.0 == b.0);
        }
        Self((!fields.is_empty()).then(|| Arc::new(fields)))
    }

    /// The fields, with no copy unless a clone shares them.
    #[cfg(feature = "vcard")]
    pub(crate) fn into_fields(self) -> Vec<(FieldName, Value)> {
        self.0.map(Arc::unwrap_or_clone).unwrap_or_default()
    }

    /// Sets or clears a field, and stays shared with its clones if that changes nothing.
    pub(crate) fn put(&mut self, name: &FieldName, value: Option<&Value>) {
        match value {
            _ if self.get(name) == value => None,
            Some(value) => self.insert(name, value),
            None => self.remove(name),
        };
    }

    /// Every field of either record, with its value in each.
    pub(crate) fn zip<'a>(&'a self, other: &'a Record) -> impl Iterator<Item = Sides<'a>> {
        let (mut left, mut right) = (self.iter().peekable(), other.iter().peekable());
        std::iter::from_fn(move || {
            let order = match (left.peek(), right.peek()) {
                (Some((mine, _)), Some((theirs, _))) => mine.cmp(theirs),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            let (mine, theirs) = (left.next_if(|_| order.is_le()), right.next_if(|_| order.is_ge()));
            Some((mine.or(theirs)?.0, mine.map(|(_, value)| value), theirs.map(|(_, value)| value)))
        })
    }

    /// The fields whose values differ, with the value in each record.
    pub(crate) fn differences<'a>(&'a self, other: &'a Record) -> impl Iterator<Item = Sides<'a>> {
        let count = if std::ptr::eq(self.fields(), other.fields()) { 0 } else { usize::MAX };
        self.zip(other).take(count).filter(|(_, mine, theirs)| mine != theirs)
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.fields().binary_search_by(|(other, _)| names::order(other.as_str(), name))
    }

    fn fields(&self) -> &[(FieldName, Value)] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    fn fields_mut(&mut self) -> &mut Fields {
        Arc::make_mut(self.0.get_or_insert_default())
    }
}

type Sides<'a> = (&'a FieldName, Option<&'a Value>, Option<&'a Value>);

/// Of repeated names, the last stands.
impl<N: Into<FieldName>, V: Into<Value>> FromIterator<(N, V)> for Record {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(fields: I) -> Self {
        Self::from_fields(fields.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl<N: Into<FieldName>, V: Into<Value>> Extend<(N, V)> for Record {
    fn extend<I: IntoIterator<Item = (N, V)>>(&mut self, fields: I) {
        fields.into_iter().for_each(|(name, value)| _ = self.insert(name, value));
    }
}

impl<N: Into<FieldName>, V: Into<Value>, const LEN: usize> From<[(N, V); LEN]> for Record {
    fn from(fields: [(N, V); LEN]) -> Self {
        fields.into_iter().collect()
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().enumerate().try_for_each(|(index, (name, value))| {
            write!(f, "{}{name}: {value}", if index == 0 { "" } else { ", " })
        })
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// A change to a record. Each field is set, cleared, or not mentioned.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Patch(BTreeMap<FieldName, Option<Value>>);

impl Patch {
    /// A change that mentions nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// This change, also setting a field.
    #[must_use]
    pub fn set(mut self, name: impl Into<FieldName>, value: impl Into<Value>) -> Self {
        self.0.insert(name.into(), Some(value.into()));
        self
    }

    /// This change, also clearing a field.
    #[must_use]
    pub fn clear(mut self, name: impl Into<FieldName>) -> Self {
        self.0.insert(name.into(), None);
        self
    }

    /// The fields that it mentions, each with its new value, or `None` where it is cleared.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&FieldName, Option<&Value>)> {
        self.0.iter().map(|(name, value)| (name, value.as_ref()))
    }

    /// How many fields it mentions.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it mentions nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<N: Into<FieldName>> FromIterator<(N, Option<Value>)> for Patch {
    fn from_iter<I: IntoIterator<Item = (N, Option<Value>)>>(fields: I) -> Self {
        Self(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}

impl<N: Into<FieldName>, V: Into<Value>, const LEN: usize> From<[(N, V); LEN]> for Patch {
    fn from(fields: [(N, V); LEN]) -> Self {
        fields.into_iter().map(|(name, value)| (name, Some(value.into()))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_of_entry_does_not_matter_and_the_last_value_stands() {
        assert_eq!(Record::from([("b", 1), ("a", 2), ("b", 3)]), Record::new().with("a", 2).with("b", 3));
    }

    #[test]
    fn a_diff_sets_clears_and_leaves_out() {
        let old = Record::from([("kept", 1), ("changed", 2), ("cleared", 3)]);
        let new = Record::from([("kept", 1), ("changed", 4), ("added", 5)]);
        let patch = old.diff(&new);
        assert_eq!(patch, Patch::new().set("changed", 4).set("added", 5).clear("cleared"));
        let mut patched = old.clone();
        patched.apply(&patch);
        assert_eq!((patched, old.len()), (new, 3));
    }
}
