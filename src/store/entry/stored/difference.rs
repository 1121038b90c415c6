//! Storing a record that is nearly the hub's.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::record::{FieldName, Record, Value};
use crate::store::document::is_default;

/// A record as its differences from the hub's, which are usually none.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Difference {
    /// It has nothing of the hub's, so `set` is all there is.
    #[serde(rename = "alone", skip_serializing_if = "is_default")]
    alone: bool,
    #[serde(rename = "set", skip_serializing_if = "Vec::is_empty")]
    set: Vec<(FieldName, Value)>,
    #[serde(rename = "unset", skip_serializing_if = "Vec::is_empty")]
    unset: Vec<FieldName>,
    /// Fields that hold a value of the hub's under another name, each with the hub's name.
    #[serde(rename = "renamed", skip_serializing_if = "Vec::is_empty")]
    renamed: Vec<(FieldName, FieldName)>,
}

impl Difference {
    pub fn between(hub: &Record, record: &Record) -> Self {
        if record.is_empty() {
            return Self { alone: !hub.is_empty(), ..Self::default() };
        }
        let mut unset: HashMap<&Value, &FieldName> = HashMap::default();
        let mut difference = Self::default();
        for (name, ours, theirs) in hub.differences(record) {
            if let (Some(value), None) = (ours, theirs) {
                unset.entry(value).or_insert(name);
                difference.unset.push(name.clone());
            }
        }
        for (name, value) in hub.differences(record).filter_map(|(name, _, theirs)| Some((name, theirs?))) {
            match unset.get(value) {
                Some(&ours) => difference.renamed.push((name.clone(), ours.clone())),
                None => difference.set.push((name.clone(), value.clone())),
            }
        }
        difference
    }

    pub fn apply_to(self, hub: &Record) -> Record {
        if is_default(&self) {
            return hub.clone();
        }
        let unset: BTreeSet<FieldName> = self.unset.into_iter().collect();
        let kept = hub.iter().filter(|(name, _)| !self.alone && !unset.contains(*name));
        let renamed =
            self.renamed.into_iter().filter_map(|(name, ours)| Some((name, hub.get(ours)?.clone())));
        kept.map(|(name, value)| (name.clone(), value.clone())).chain(renamed).chain(self.set).collect()
    }
}
