//! The fields that a connector has, as far as it knows without asking its system.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;

use crate::record::{FieldName, fields_of};

/// The fields that a connector has, by its own names. No other is sent to it or taken from it, and the builder
/// checks mappings against them.
///
/// ```
/// use hubsync::Fields;
///
/// #[derive(serde::Deserialize)]
/// struct Deal { id: i64, title: String }
///
/// assert_eq!(Fields::of::<Deal>().except(["id"]), Fields::only(["title"]));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fields {
    /// `None` for any.
    pub(crate) names: Option<BTreeSet<FieldName>>,
    pub(crate) has_extensions: bool,
}

impl Fields {
    /// Any field, or it cannot say.
    pub fn any() -> Self {
        Self::default()
    }

    /// Just these.
    pub fn only(names: impl IntoIterator<Item = impl Into<FieldName>>) -> Self {
        Self { names: Some(names.into_iter().map(Into::into).collect()), has_extensions: false }
    }

    /// Those of a struct. A map, and a struct with a flattened field, have [`any`](Self::any).
    pub fn of<T: DeserializeOwned>() -> Self {
        fields_of::<T>().map_or_else(Self::any, |fields| Self::only(fields.iter().map(|field| field.name)))
    }

    /// The same without some that are its own business, such as a row's id.
    #[must_use]
    pub fn except(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        if let Some(own) = &mut self.names {
            names.into_iter().for_each(|name| _ = own.remove(name.as_ref()));
        }
        self
    }

    /// It can carry further fields, in a form that other programs may drop, as a vCard does in `X-` lines. Such a
    /// field is sent only if the binding's mapping lists it, and its absence from a row clears nothing.
    #[must_use]
    pub fn with_extensions(self) -> Self {
        Self { has_extensions: true, ..self }
    }

    pub(crate) fn contains(&self, name: &FieldName) -> bool {
        self.names.as_ref().is_none_or(|names| names.contains(name))
    }

    pub(crate) fn listed(&self) -> impl Iterator<Item = &FieldName> {
        self.names.iter().flatten()
    }

    /// The names, if it can hold no other.
    pub(crate) fn closed(&self) -> Option<&BTreeSet<FieldName>> {
        self.names.as_ref().filter(|_| !self.has_extensions)
    }
}
