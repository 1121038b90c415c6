//! The serde form of values. It is part of the stored format, so it is written out by hand.

use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{
    Bytes, DateTime, Decimal, FieldName, ParseValueError, Record, Reference, Timestamp, Value, decode_base64,
    encode_base64,
};

/// The names by which a typed record's serializer knows our own values. Other formats ignore them.
pub(super) const VALUE_NAME: &str = "hubsync::Value";
pub(super) const BYTES_NAME: &str = "hubsync::Bytes";

pub(super) const STRUCTURE: &str = "$structure";
pub(super) const BYTES: &str = "$bytes";

/// Whether a part's name looks like a tag, and must not be read back as one.
pub(super) fn needs_tag(parts: &Record) -> bool {
    parts.iter().any(|(name, _)| name.as_str().starts_with('$'))
}

/// The tag and the text of a value that serde has no kind for.
pub(super) fn to_text(value: &Value) -> Option<(&'static str, String)> {
    Some(match value {
        Value::Decimal(number) => ("$decimal", number.as_str().to_owned()),
        Value::Date(date) => ("$date", date.to_string()),
        Value::DateTime(time) => ("$time", time.to_text()),
        Value::Bytes(bytes) => (BYTES, encode_base64(bytes)),
        Value::Reference(Reference::Row(row)) => ("$row", row.as_str().to_owned()),
        Value::Reference(Reference::Record(record)) => ("$record", record.to_string()),
        Value::Text(_) | Value::Integer(_) | Value::Boolean(_) | Value::List(_) | Value::Structure(_) => {
            return None;
        }
    })
}

pub(super) fn from_text(tag: &str, text: &str) -> Result<Value, ParseValueError> {
    Ok(match tag {
        "$decimal" => Value::Decimal(text.parse()?),
        "$date" => {
            Value::Date(text.parse().map_err(|_| ParseValueError::new(text, "a date such as 2030-01-31"))?)
        }
        "$time" => Value::DateTime(text.parse()?),
        BYTES => Value::Bytes(
            decode_base64(text.as_bytes()).ok_or_else(|| ParseValueError::new(text, "base64"))?.into(),
        ),
        "$row" => Value::reference(text),
        "$record" => Reference::Record(text.parse()?).into(),
        _ => return Err(ParseValueError::new(tag, "a known kind of value")),
    })
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => serializer.serialize_str(text),
            Self::Integer(number) => serializer.serialize_i64(*number),
            Self::Boolean(flag) => serializer.serialize_bool(*flag),
            Self::List(elements) => serializer.collect_seq(elements.iter()),
            Self::Structure(parts) if needs_tag(parts) => {
                serializer.serialize_newtype_struct(VALUE_NAME, &Tagged(STRUCTURE, parts))
            }
            Self::Structure(parts) => parts.serialize(serializer),
            _ => {
                let (tag, text) = to_text(self).unwrap_or_default();
                serializer.serialize_newtype_struct(VALUE_NAME, &Tagged(tag, text))
            }
        }
    }
}

struct Tagged<T>(&'static str, T);

impl<T: Serialize> Serialize for Tagged<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([(self.0, &self.1)])
    }
}

struct ValueVisitor {
    /// A float has lost the digits that were written, so only a decimal that asks is given one.
    takes_floats: bool,
}

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            r#"text, an integer, a boolean, a list, a map, or a tagged value such as {"$decimal": "1.5"}"#,
        )
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        i64::try_from(number)
            .map(Value::Integer)
            .map_err(|_| E::invalid_value(de::Unexpected::Unsigned(number), &self))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Value, E> {
        let decimal = self.takes_floats.then(|| number.to_string().parse().ok()).flatten();
        decimal.map(Value::Decimal).ok_or_else(|| E::invalid_type(de::Unexpected::Float(number), &self))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| seq.next_element().transpose()).collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let Some(first) = map.next_key::<FieldName>()? else { return Ok(Record::new().into()) };
        let value = match first.as_str() {
            STRUCTURE => Value::Structure(map.next_value()?),
            tag if tag.starts_with('$') => {
                from_text(tag, &map.next_value::<String>()?).map_err(de::Error::custom)?
            }
            _ => {
                let part = map.next_value::<Option<Value>>()?.map(|value| (first, value));
                return Ok(RecordVisitor(Vec::from_iter(part)).visit_map(map)?.into());
            }
        };
        match map.next_key::<FieldName>()? {
            None => Ok(value),
            Some(extra) => Err(de::Error::custom(format!("{extra:?} cannot stand beside {first:?}"))),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(VALUE_NAME, ValueVisitor { takes_floats: false })
    }
}

/// These have the form of the [`Value`] that holds them, so that they can be fields of a typed record.
/// They are also read from a text or a number, as other systems and flattened structs give them.
macro_rules! as_values {
    ($($kind:ident: $expected:literal, $parse:expr);*) => {$(
        impl Serialize for $kind {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Value::$kind(self.clone()).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $kind {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let refuse = |text: &str| de::Error::custom(ParseValueError::new(text, $expected));
                match deserializer.deserialize_newtype_struct(VALUE_NAME, ValueVisitor { takes_floats: true })? {
                    Value::$kind(value) => Ok(value),
                    Value::Text(text) => $parse(&*text).ok_or_else(|| refuse(&text)),
                    Value::Integer(number) => $parse(&*number.to_string()).ok_or_else(|| refuse(&number.to_string())),
                    other => Err(refuse(&other.to_string())),
                }
            }
        }
    )*};
}

as_values! {
    Decimal: "a decimal", |text: &str| text.parse().ok();
    DateTime: "a date-time", |text: &str| text.parse().ok();
    Reference: "a reference", |text: &str| Some(Reference::Row(text.into()))
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

struct RecordVisitor(Vec<(FieldName, Value)>);

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = Record;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of fields")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Record, A::Error> {
        while let Some((name, value)) = map.next_entry::<_, Option<Value>>()? {
            self.0.extend(value.map(|value| (name, value)));
        }
        Ok(self.0.into_iter().collect())
    }
}

/// A field or a part that is null is left out, for that is how web APIs say that it has no value.
impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RecordVisitor(Vec::with_capacity(16)))
    }
}

/// As base64 text.
impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(BYTES_NAME, &encode_base64(self))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let bytes = decode_base64(text.as_bytes()).map(Self::from);
        bytes.ok_or_else(|| de::Error::custom(ParseValueError::new(&text, "base64")))
    }
}

/// As text, such as `2030-01-31T09:00:00Z`.
impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_value_has_a_fixed_form() {
        let json = concat!(
            r#"["a",-1,true,{"$decimal":"1.50"},{"$date":"2030-01-31"},{"$time":"2030-01-31T09:00:00[X]"},"#,
            r#"{"$bytes":""},{"$bytes":"/w=="},{"$bytes":"AAE="},{"$bytes":"YWJj"},{},{"a":[],"b":1},"#,
            r#"{"$structure":{"$date":"no"}},{"$row":"7"},{"$record":"00000000-0000-0000-0000-000000000001"}]"#,
        );
        let value: Value = serde_json::from_str(json).unwrap();
        assert_eq!(value.elements()[9], Value::Bytes("abc".into()));
        assert_eq!(value.elements()[12], Record::new().with("$date", "no").into());
        assert_eq!(serde_json::to_string(&value).unwrap(), json);
    }

    #[test]
    fn a_field_that_is_null_has_no_value() {
        let record: Record = serde_json::from_str(r#"{"a":null,"b":{"c":null,"d":1,"e":null}}"#).unwrap();
        assert_eq!(record, Record::new().with("b", Record::new().with("d", 1)));
    }

    #[test]
    fn what_would_lose_precision_or_meaning_is_refused() {
        for json in ["1.5", "18446744073709551615", r#"{"$day":"x"}"#, r#"{"$date":"2030-02-30"}"#, "null"] {
            assert!(serde_json::from_str::<Value>(json).is_err(), "{json}");
        }
    }
}
