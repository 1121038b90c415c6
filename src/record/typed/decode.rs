//! A serde deserializer whose input is a [`Value`]. It takes a value in any form that loses nothing but a label,
//! since other systems choose the form.

use std::borrow::Cow;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor,
};
use serde::forward_to_deserialize_any;

use super::RecordError;
use super::encode::is_null;
use super::error::Missing;
use crate::record::{Record, Reference, Value, encode_base64, wire};

type Result<T> = std::result::Result<T, RecordError>;

/// The hub keeps no empty values, and serde wants them. It does not say which fields have defaults, so each that
/// it misses is given a blank on a further try.
pub fn typed<T: DeserializeOwned>(value: &Value) -> Result<T> {
    let mut blanks = Vec::new();
    loop {
        match T::deserialize(Decoder { value, blanks: &blanks }) {
            Err(error) if let Some(missing) = error.missing.filter(|it| !blanks.contains(it)) => {
                blanks.push(missing)
            }
            result => return result,
        }
    }
}

#[derive(Clone, Copy)]
struct Decoder<'a> {
    value: &'a Value,
    blanks: &'a [Missing],
}

impl<'a> Decoder<'a> {
    fn of(self, value: &'a Value) -> Self {
        Self { value, ..self }
    }

    /// For a field that holds one plain value: the only element of a list, without its label.
    fn plain(self) -> Self {
        self.of(match self.value.elements() {
            [only] => only.unlabelled(),
            _ => self.value,
        })
    }

    fn is_null(self) -> bool {
        self.value.as_structure().is_some_and(is_null)
    }

    /// A time in a named zone is given with its offset, which every time crate reads.
    fn text(self) -> Option<Cow<'a, str>> {
        Some(match self.value {
            Value::Text(text) => Cow::Borrowed(&**text),
            Value::DateTime(time) => time.with_offset().to_text().into(),
            Value::Bytes(bytes) => encode_base64(bytes).into(),
            Value::Reference(Reference::Row(row)) => row.as_str().into(),
            Value::Reference(Reference::Record(record)) => record.to_string().into(),
            Value::List(_) | Value::Structure(_) => return None,
            other => other.to_string().into(),
        })
    }

    /// Gives the visitor what the value's text parses as, or else the value as it is.
    fn parsed<'de, T: std::str::FromStr, V: Visitor<'de>>(
        self,
        visitor: V,
        visit: fn(V, T) -> Result<V::Value>,
    ) -> Result<V::Value> {
        let plain = self.plain();
        let text = match plain.value {
            // A database may give 5.00 for a whole number.
            Value::Decimal(number) if number.as_str().contains('.') => {
                Some(number.as_str().trim_end_matches('0').trim_end_matches('.').into())
            }
            _ => plain.text(),
        };
        match text.and_then(|text| text.parse().ok()) {
            Some(parsed) => visit(visitor, parsed),
            None => plain.deserialize_any(visitor),
        }
    }

    fn parts(
        self,
        parts: &'a Record,
        blanks: Vec<&'static str>,
    ) -> Parts<'a, impl Iterator<Item = Part<'a>>> {
        let given = parts.iter().map(|(name, value)| (name.as_str(), Some(value)));
        Parts {
            decoder: self,
            rest: given.chain(blanks.into_iter().map(|name| (name, None))),
            next: ("", None),
        }
    }
}

macro_rules! parsed {
    ($($method:ident: $visit:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.parsed(visitor, V::$visit)
        }
    )*};
}

macro_rules! same_as {
    ($other:ident: $($method:ident($($argument:ty),*)),*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value> {
            self.$other(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Decoder<'_> {
    type Error = RecordError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value {
            Value::Integer(number) => visitor.visit_i64(*number),
            Value::Boolean(flag) => visitor.visit_bool(*flag),
            Value::Decimal(number) => match (number.as_str(), number.as_str().parse::<f64>()) {
                (digits, _) if let Ok(whole) = digits.parse() => visitor.visit_u64(whole),
                // Only if that loses no digit, for a decimal type may be asking.
                (digits, Ok(float)) if digits.strip_suffix(".0").unwrap_or(digits) == float.to_string() => {
                    visitor.visit_f64(float)
                }
                (digits, _) => visitor.visit_str(digits),
            },
            Value::Bytes(_) | Value::List(_) => self.deserialize_seq(visitor),
            Value::Structure(_) if self.is_null() => visitor.visit_unit(),
            Value::Structure(parts) => visitor.visit_map(self.parts(parts, Vec::new())),
            _ => visitor.visit_str(&self.text().unwrap_or_default()),
        }
    }

    parsed!(deserialize_i8: visit_i8, deserialize_i16: visit_i16, deserialize_i32: visit_i32, deserialize_i64: visit_i64);
    parsed!(deserialize_u8: visit_u8, deserialize_u16: visit_u16, deserialize_u32: visit_u32, deserialize_u64: visit_u64);
    parsed!(deserialize_i128: visit_i128, deserialize_u128: visit_u128, deserialize_bool: visit_bool);
    parsed!(deserialize_f32: visit_f32, deserialize_f64: visit_f64);
    same_as!(deserialize_str: deserialize_string(), deserialize_char(), deserialize_identifier());
    same_as!(deserialize_bytes: deserialize_byte_buf());
    same_as!(deserialize_seq: deserialize_tuple(usize), deserialize_tuple_struct(&'static str, usize));
    same_as!(deserialize_any: deserialize_unit(), deserialize_unit_struct(&'static str), deserialize_map());

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.plain().text() {
            Some(text) => visitor.visit_str(&text),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value {
            Value::Bytes(bytes) => visitor.visit_bytes(bytes),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value> {
        match (name, self.value) {
            (wire::VALUE_NAME, Value::Structure(parts)) if wire::needs_tag(parts) => {
                visitor.visit_map(MapDeserializer::new([(wire::STRUCTURE, Escaped(self, parts))].into_iter()))
            }
            (wire::VALUE_NAME, value) if let Some(tagged) = wire::to_text(value) => {
                visitor.visit_map(MapDeserializer::new([tagged].into_iter()))
            }
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let Value::Bytes(bytes) = self.value {
            return SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor);
        }
        let mut elements = Elements { decoder: self, taken: 0 };
        let value = visitor.visit_seq(&mut elements)?;
        match self.value.elements().len() {
            count if count == elements.taken => Ok(value),
            count => Err(RecordError::new(format_args!(
                "it has {count} elements, and room for {}",
                elements.taken
            ))),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let owner = Some((name, fields));
        let labelled;
        let parts = match self.value {
            Value::Structure(parts) => parts,
            // As the hub takes it in a set of labelled values.
            value if fields.contains(&"value") => {
                labelled = Record::new().with("value", value);
                &labelled
            }
            _ => return self.deserialize_any(visitor),
        };
        let blanks = self.blanks.iter().filter(|it| it.owner == owner && parts.get(it.field).is_none());
        let decoder = Decoder { value: self.value, blanks: self.blanks };
        visitor.visit_map(decoder.parts(parts, blanks.map(|it| it.field).collect())).map_err(|mut error| {
            error.missing.iter_mut().for_each(|missing| missing.owner = missing.owner.or(owner));
            error
        })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match (self.value.as_structure().filter(|parts| parts.len() == 1), self.plain().text()) {
            (Some(parts), _) => visitor.visit_enum(MapAccessDeserializer::new(self.parts(parts, Vec::new()))),
            (None, Some(text)) => visitor.visit_enum(text.into_deserializer()),
            (None, None) => self.deserialize_any(visitor),
        }
    }
}

struct Elements<'a> {
    decoder: Decoder<'a>,
    taken: usize,
}

impl<'de> SeqAccess<'de> for Elements<'_> {
    type Error = RecordError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let at = self.taken;
        let Some(element) = self.decoder.value.elements().get(at) else { return Ok(None) };
        self.taken += 1;
        seed.deserialize(self.decoder.of(element)).map(Some).map_err(|error| error.in_element(at))
    }
}

/// A name and its value, or `None` for a blank.
type Part<'a> = (&'a str, Option<&'a Value>);

struct Parts<'a, I> {
    decoder: Decoder<'a>,
    rest: I,
    next: Part<'a>,
}

impl<'de, 'a, I: Iterator<Item = Part<'a>>> MapAccess<'de> for Parts<'a, I> {
    type Error = RecordError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(next) = self.rest.next() else { return Ok(None) };
        self.next = next;
        seed.deserialize(Decoder { value: &next.0.into(), blanks: &[] }).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let (name, value) = self.next;
        let decoded = match value {
            Some(value) => seed.deserialize(self.decoder.of(value)),
            None => seed.deserialize(Blank(self.decoder.blanks)).map_err(|error| match error.missing {
                Some(_) => error,
                None => RecordError::no_value(),
            }),
        };
        decoded.map_err(|error| error.in_field(name))
    }
}

/// The parts of a [`Value`]'s structure, whatever their names are.
struct Escaped<'a>(Decoder<'a>, &'a Record);

impl<'de> Deserializer<'de> for Escaped<'_> {
    type Error = RecordError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(self.0.parts(self.1, Vec::new()))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, RecordError> for Escaped<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// No value, as the empty form of whichever type asks. A number has none, since 0 would be invented.
struct Blank<'a>(&'a [Missing]);

impl<'de> Deserializer<'de> for Blank<'_> {
    type Error = RecordError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str("")
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(SeqDeserializer::new(std::iter::empty::<()>()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(MapDeserializer::new(std::iter::empty::<((), ())>()))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        Decoder { value: &Record::new().into(), blanks: self.0 }.deserialize_struct(name, fields, visitor)
    }

    same_as!(deserialize_str: deserialize_string());
    same_as!(deserialize_seq: deserialize_bytes(), deserialize_byte_buf());

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char option unit unit_struct tuple tuple_struct enum
        identifier ignored_any
    }
}
