//! The fields that a domain declares.

use std::ops::Deref;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{ElementKey, Field, Rule};
use crate::record::FieldName;

/// A table in the order of its names, in which a name is found quickly.
pub(crate) type ByName<T> = IndexMap<FieldName, T, RandomState>;

/// Every record is searched for the few fields of some kinds, so those are listed apart.
#[derive(Clone, Debug, Default)]
pub(crate) struct DeclaredFields {
    all: ByName<Field>,
    identities: Vec<FieldName>,
    maps: Vec<FieldName>,
    holding_uids: Vec<FieldName>,
    referring: Vec<FieldName>,
}

impl DeclaredFields {
    /// Adds fields, in place of any that have their names.
    pub fn extend(&mut self, fields: impl IntoIterator<Item = (FieldName, Field)>) {
        self.all.extend(fields);
        self.all.sort_keys();
        let list = |is_one: fn(&Field) -> bool| {
            Vec::from_iter(self.all.iter().filter(|(_, field)| is_one(field)).map(|(name, _)| name.clone()))
        };
        self.identities = list(|field| field.rule == Rule::Identity);
        self.maps = list(|field| field.rule == Rule::Set(ElementKey::Entry));
        self.holding_uids = list(|field| field.holds_uids);
        self.referring = list(|field| field.refers_to.is_some());
    }

    pub fn identities(&self) -> &[FieldName] {
        &self.identities
    }

    pub fn maps(&self) -> &[FieldName] {
        &self.maps
    }

    pub fn holding_uids(&self) -> &[FieldName] {
        &self.holding_uids
    }

    pub fn referring(&self) -> &[FieldName] {
        &self.referring
    }
}

impl Deref for DeclaredFields {
    type Target = ByName<Field>;

    fn deref(&self) -> &ByName<Field> {
        &self.all
    }
}
