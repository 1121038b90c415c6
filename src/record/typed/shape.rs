//! Learning a struct's fields from its `Deserialize`, with no value of it at hand.

use std::cell::Cell;

use serde::de::value::MapDeserializer;
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::RecordError;

pub(crate) struct TypedField {
    pub name: &'static str,
    /// It is a map or a JSON value.
    pub has_keys: bool,
}

/// `None` if the type does not name its fields, as a map and a struct with a flattened field do not.
pub(crate) fn fields_of<T: DeserializeOwned>() -> Option<Vec<TypedField>> {
    let (names, has_keys) = (Cell::new(None), Cell::new(false));
    // Every probe ends in an error, once it has seen what the type asks for.
    _ = T::deserialize(StructProbe { names: &names, field: None });
    let field = |name: &&'static str| {
        _ = T::deserialize(StructProbe { names: &names, field: Some((name, FieldProbe(&has_keys))) });
        TypedField { name, has_keys: has_keys.take() }
    };
    Some(names.get()?.iter().map(field).collect())
}

struct StructProbe<'a> {
    names: &'a Cell<Option<&'static [&'static str]>>,
    field: Option<(&'static str, FieldProbe<'a>)>,
}

fn seen<T>() -> Result<T, RecordError> {
    Err(RecordError::new(""))
}

impl<'de> Deserializer<'de> for StructProbe<'_> {
    type Error = RecordError;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, RecordError> {
        seen()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, RecordError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, RecordError> {
        self.names.set(Some(names));
        visitor.visit_map(MapDeserializer::new(self.field.into_iter()))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct seq tuple
        tuple_struct map enum identifier ignored_any
    }
}

/// Notes whether the field asks for a map.
struct FieldProbe<'a>(&'a Cell<bool>);

impl<'de> Deserializer<'de> for FieldProbe<'_> {
    type Error = RecordError;

    /// Decimals and tagged enums ask for anything too, so a JSON value is known by its name.
    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, RecordError> {
        let name = std::any::type_name::<V::Value>();
        self.0.set(name.starts_with("serde_json::") && name.ends_with("::Value"));
        seen()
    }

    fn deserialize_map<V: Visitor<'de>>(self, _: V) -> Result<V::Value, RecordError> {
        // A struct with a flattened field asks for a map too, and its parts belong together.
        self.0.set(std::any::type_name::<V::Value>().contains("Map<"));
        seen()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, RecordError> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, RecordError> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct struct enum identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, RecordError> for FieldProbe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
