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
    /// Adds a field, in place of any that has its name.
    pub fn insert(&mut self, name: FieldName, field: Field) {
        let lists = [
            (&mut self.identities, field.rule == Rule::Identity),
            (&mut self.maps, field.rule == Rule::Set(ElementKey::Entry)),
            (&mut self.holding_uids, field.holds_uids),
            (&mut self.referring, field.refers_to.is_some()),
        ];
        for (list, belongs) in lists {
            match list.binary_search(&name) {
                Ok(at) if !belongs => _ = list.remove(at),
                Err(at) if belongs => list.insert(at, name.clone()),
                _ => {}
            }
        }
        self.all.insert_sorted(name, field);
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
