//! Reaching into JSON by paths such as `/names/0/givenName`.

pub(crate) use serde_json::{Value as Json, json};

use crate::{Record, Value};

/// Our own data on an item. Each service stores it in its own way, and shows it to the tables at this name.
pub(crate) const KEPT: &str = "kept";

pub(crate) trait Paths {
    /// Null if there is nothing.
    fn at(&self, path: &str) -> &Json;
    /// `None` if it is blank.
    fn text(&self, path: &str) -> Option<&str>;
    fn list(&self, path: &str) -> &[Json];
    /// Makes what is missing on the way. The only place in a list that it can name is `0`.
    fn put(&mut self, path: &str, value: impl Into<Json>);
    fn remove(&mut self, name: &str) -> Json;
}

impl Paths for Json {
    fn at(&self, path: &str) -> &Json {
        self.pointer(path).unwrap_or(&Json::Null)
    }

    fn text(&self, path: &str) -> Option<&str> {
        self.at(path).as_str().filter(|text| !text.trim().is_empty())
    }

    fn list(&self, path: &str) -> &[Json] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn put(&mut self, path: &str, value: impl Into<Json>) {
        *path.split('/').skip(1).fold(self, enter) = value.into();
    }

    fn remove(&mut self, name: &str) -> Json {
        self.as_object_mut().and_then(|object| object.remove(name)).unwrap_or_default()
    }
}

/// Indexing panics unless the parent has the right shape, so it is given that first.
fn enter<'j>(parent: &'j mut Json, name: &str) -> &'j mut Json {
    if name == "0" {
        if parent.list("").is_empty() {
            *parent = json!([null]);
        }
        return &mut parent[0];
    }
    if !parent.is_object() {
        *parent = json!({});
    }
    &mut parent[name]
}

/// The properties of `after` that `before` lacks or has otherwise.
pub(crate) fn changed<'j>(before: &'j Json, after: &'j Json) -> impl Iterator<Item = (&'j String, &'j Json)> {
    after
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, value)| before.get(name).unwrap_or(&Json::Null) != *value)
}

/// For a new item, since Graph answers some nulls with 500.
pub(crate) fn without_nulls(item: Json) -> Json {
    let Json::Object(mut properties) = item else { return json!({}) };
    properties.retain(|_, value| !value.is_null());
    properties.into()
}

/// A structure of those parts that are there.
pub(crate) fn parts<const N: usize>(parts: [(&str, Option<&str>); N]) -> Record {
    parts.into_iter().filter_map(|(name, text)| Some((name, text?))).collect()
}

/// Text as it is, and a number or the like as text.
pub(crate) fn as_text(value: &Value) -> Option<String> {
    match value.unlabelled() {
        Value::Text(text) => Some(text.to_string()).filter(|text| !text.trim().is_empty()),
        Value::List(_) | Value::Structure(_) | Value::Bytes(_) => None,
        other => Some(other.to_string()),
    }
}

/// A part of a structure, as text.
pub(crate) fn part(value: &Value, name: &str) -> Option<String> {
    as_text(value.as_structure()?.get(name)?)
}
