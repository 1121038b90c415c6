//! A serde serializer whose output is a [`Value`].

use std::fmt::Display;

use chrono::NaiveDate;
use serde::Serialize;
use serde::ser::{self, Serializer};

use super::RecordError;
use crate::record::{DateTime, FieldName, Record, Value, wire};

type Result<T = Value> = std::result::Result<T, RecordError>;

/// The only part of the structure that stands for null in a list or a map, where it cannot just be left out.
const NULL: &str = "$null";

pub fn is_null(parts: &Record) -> bool {
    parts.len() == 1 && parts.get(NULL) == Some(&true.into())
}

pub fn value_of<T: Serialize + ?Sized>(value: &T) -> Result {
    value.serialize(Encoder { is_decimal: is_named::<T>("Decimal") })
}

/// The decimal crates give serde plain text, so only a type's name tells it from a postal code.
fn is_named<T: ?Sized>(ending: &str) -> bool {
    std::any::type_name::<T>().trim_end_matches('>').ends_with(ending)
}

struct Encoder {
    is_decimal: bool,
}

fn decimal(digits: String) -> Result {
    digits
        .parse()
        .map(Value::Decimal)
        .map_err(|_| RecordError::new(format_args!("{digits} is no decimal number")))
}

macro_rules! integers {
    ($($method:ident: $kind:ty),*) => {$(
        fn $method(self, number: $kind) -> Result {
            i64::try_from(number).map_or_else(|_| decimal(number.to_string()), |number| Ok(number.into()))
        }
    )*};
}

macro_rules! floats {
    ($($method:ident: $kind:ty),*) => {$(
        /// Always with a point, by which a JSON value knows it again for a float.
        fn $method(self, number: $kind) -> Result {
            decimal(if number.fract() == 0.0 { format!("{number}.0") } else { number.to_string() })
        }
    )*};
}

impl Serializer for Encoder {
    type Ok = Value;
    type Error = RecordError;
    type SerializeSeq = Elements;
    type SerializeTuple = Elements;
    type SerializeTupleStruct = Elements;
    type SerializeTupleVariant = Elements;
    type SerializeMap = Parts;
    type SerializeStruct = Parts;
    type SerializeStructVariant = Parts;

    integers!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64, serialize_i128: i128);
    integers!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64, serialize_u128: u128);
    floats!(serialize_f32: f32, serialize_f64: f64);

    fn serialize_bool(self, flag: bool) -> Result {
        Ok(flag.into())
    }

    fn serialize_char(self, letter: char) -> Result {
        Ok(letter.to_string().into())
    }

    fn serialize_str(self, text: &str) -> Result {
        Ok(self.is_decimal.then(|| text.parse().ok()).flatten().map_or_else(|| text.into(), Value::Decimal))
    }

    /// Dates and times come this way, and strings do not. So a text that looks like a date stays a text.
    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result {
        let text = value.to_string();
        let date = text.parse::<NaiveDate>().ok().filter(|date| date.to_string() == text).map(Value::from);
        let time = || text.parse::<DateTime>().ok().map(Value::from);
        date.or_else(time).map_or_else(|| self.serialize_str(&text), Ok)
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result {
        Ok(Value::Bytes(bytes.into()))
    }

    fn serialize_none(self) -> Result {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value_of(value)
    }

    fn serialize_unit(self) -> Result {
        Ok(Record::new().with(NULL, true).into())
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result {
        Ok(variant.into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &'static str, value: &T) -> Result {
        match (name, value_of(value)?) {
            (wire::BYTES_NAME, Value::Text(text)) => {
                wire::from_text(wire::BYTES, &text).map_err(RecordError::new)
            }
            (wire::VALUE_NAME, Value::Structure(tagged)) => match tagged.iter().next() {
                Some((tag, Value::Text(text))) => {
                    wire::from_text(tag.as_str(), text).map_err(RecordError::new)
                }
                part => part.map(|(_, parts)| parts.clone()).ok_or_else(RecordError::no_value),
            },
            (_, value) => Ok(value),
        }
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result {
        Ok(in_variant(Some(variant), value_of(value).map_err(|error| error.in_field(variant))?))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Elements> {
        Ok(Elements::default())
    }

    fn serialize_tuple(self, _: usize) -> Result<Elements> {
        Ok(Elements::default())
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Elements> {
        Ok(Elements::default())
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Elements> {
        Ok(Elements { variant: Some(variant), ..Elements::default() })
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Parts> {
        Ok(Parts::default())
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Parts> {
        Ok(Parts::default())
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Parts> {
        Ok(Parts { variant: Some(variant), ..Parts::default() })
    }
}

fn in_variant(variant: Option<&str>, value: Value) -> Value {
    match variant {
        Some(variant) => Record::new().with(variant, value).into(),
        None => value,
    }
}

#[derive(Default)]
struct Elements {
    variant: Option<&'static str>,
    values: Vec<Value>,
    /// The elements of a `Vec<u8>`, which is a picture more often than a list.
    bytes: Vec<u8>,
}

impl Elements {
    fn add<T: Serialize + ?Sized>(&mut self, element: &T) -> Result<()> {
        self.values.push(value_of(element).map_err(|error| error.in_element(self.values.len()))?);
        Ok(())
    }

    fn finish(self) -> Result {
        let value = if self.bytes.is_empty() { self.values.into() } else { Value::Bytes(self.bytes.into()) };
        Ok(in_variant(self.variant, value))
    }
}

impl ser::SerializeSeq for Elements {
    type Ok = Value;
    type Error = RecordError;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, element: &T) -> Result<()> {
        if std::any::type_name::<T>().trim_start_matches('&') != "u8" {
            return self.add(element);
        }
        self.bytes.extend(value_of(element)?.as_integer().and_then(|byte| u8::try_from(byte).ok()));
        Ok(())
    }

    fn end(self) -> Result {
        self.finish()
    }
}

macro_rules! tuples {
    ($($kind:ident: $method:ident),*) => {$(
        impl ser::$kind for Elements {
            type Ok = Value;
            type Error = RecordError;

            fn $method<T: Serialize + ?Sized>(&mut self, element: &T) -> Result<()> {
                self.add(element)
            }

            fn end(self) -> Result {
                self.finish()
            }
        }
    )*};
}

tuples!(SerializeTuple: serialize_element, SerializeTupleStruct: serialize_field, SerializeTupleVariant: serialize_field);

#[derive(Default)]
struct Parts {
    variant: Option<&'static str>,
    parts: Vec<(FieldName, Value)>,
    /// The key whose value comes next.
    key: FieldName,
}

impl Parts {
    fn finish(self) -> Result {
        Ok(in_variant(self.variant, Record::from_fields(self.parts).into()))
    }
}

impl ser::SerializeMap for Parts {
    type Ok = Value;
    type Error = RecordError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.key = match value_of(key)? {
            Value::Text(text) => (*text).into(),
            Value::List(_) | Value::Structure(_) | Value::Bytes(_) | Value::Reference(_) => {
                return Err(RecordError::new("a map's keys must be texts, numbers or times"));
            }
            other => other.to_string().into(),
        };
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let value = value_of(value).map_err(|error| error.in_field(self.key.as_str()))?;
        self.parts.push((self.key.clone(), value));
        Ok(())
    }

    fn end(self) -> Result {
        self.finish()
    }
}

macro_rules! structs {
    ($($kind:ident),*) => {$(
        impl ser::$kind for Parts {
            type Ok = Value;
            type Error = RecordError;

            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<()> {
                let value = value_of(value).map_err(|error| error.in_field(name))?;
                if !value.as_structure().is_some_and(is_null) {
                    self.parts.push((name.into(), value));
                }
                Ok(())
            }

            fn end(self) -> Result {
                self.finish()
            }
        }
    )*};
}

structs!(SerializeStruct, SerializeStructVariant);
