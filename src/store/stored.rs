//! The stored form of an entry. Every name in it is spelt out, so that no renaming in the code can
//! change it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::document::{Format, is_default, optional_micros};
use super::{
    Alias, CellId, CollectionId, ContextId, Deletion, Entry, FormerValue, HubRecord, Intent, Key, Link,
    Maker, Origin, Removal, Standing, Step, Suspect, Trouble,
};
use crate::record::{Bytes, CreateKey, FieldName, Record, RecordId, RowId, Timestamp, Value, Version};

/// Some fields. Format 1 says of each whether it is to be sent for the first time, or once more because the row
/// has a value that may be a user's.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum FieldNames {
    List(BTreeSet<FieldName>),
    Format1(BTreeMap<FieldName, String>),
}

impl Default for FieldNames {
    fn default() -> Self {
        Self::List(BTreeSet::new())
    }
}

impl FieldNames {
    /// Those that are sent for the first time, and the others.
    fn split(self) -> (BTreeSet<FieldName>, BTreeSet<FieldName>) {
        match self {
            Self::List(fields) => (fields, BTreeSet::new()),
            Self::Format1(attempts) => attempts.keys().cloned().partition(|field| attempts[field] == "first"),
        }
    }
}

pub(super) fn field_names<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeSet<FieldName>, D::Error> {
    FieldNames::deserialize(from).map(FieldNames::split).map(|(first, others)| &first | &others)
}

/// A record as its differences from the hub's, which are usually none.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Difference {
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
    fn between(hub: &Record, record: &Record) -> Self {
        if record.is_empty() {
            return Self { alone: !hub.is_empty(), ..Self::default() };
        }
        let mut unset: HashMap<&Value, &FieldName> = HashMap::new();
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

    fn apply_to(self, hub: &Record) -> Record {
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

#[derive(Serialize, Deserialize)]
struct StoredEntry<'a> {
    #[serde(rename = "format")]
    format: Format,
    #[serde(rename = "id")]
    id: RecordId,
    #[serde(rename = "collection")]
    collection: CollectionId,
    #[serde(rename = "record", default, skip_serializing_if = "Option::is_none")]
    record: Option<StoredRecord<'a>>,
    #[serde(rename = "links")]
    links: Vec<StoredLink>,
}

#[derive(Serialize, Deserialize)]
struct StoredRecord<'a> {
    #[serde(rename = "fields")]
    fields: Record,
    #[serde(rename = "origin")]
    origin: Origin,
    #[serde(rename = "origins", default, skip_serializing_if = "Vec::is_empty")]
    origins: Vec<(CellId, Origin)>,
    #[serde(rename = "deleted", default, skip_serializing_if = "Option::is_none")]
    deleted: Option<Deletion>,
    #[serde(rename = "keys")]
    keys: Option<Arc<[Key]>>,
    #[serde(rename = "references", default, skip_serializing_if = "<[Key]>::is_empty")]
    references: Cow<'a, [Key]>,
}

/// Declares `StoredLink` and both conversions, for the fields that are stored just as they are.
macro_rules! stored_link {
    ($($name:literal $field:ident: $kind:ty,)*) => {
        #[derive(Default, Serialize, Deserialize)]
        #[serde(default)]
        struct StoredLink {
            $(#[serde(rename = $name, skip_serializing_if = "is_default")] $field: $kind,)*
            #[serde(rename = "offers", skip_serializing_if = "is_default")]
            offers: FieldNames,
            #[serde(rename = "unconfirmed", skip_serializing_if = "is_default")]
            unconfirmed: BTreeSet<CellId>,
            #[serde(rename = "seen", skip_serializing_if = "is_default")]
            seen: Difference,
            #[serde(rename = "agreed", skip_serializing_if = "is_default")]
            agreed: Difference,
            #[serde(rename = "intents", skip_serializing_if = "Vec::is_empty")]
            intents: Vec<Intent<Difference>>,
            #[serde(rename = "targets", skip_serializing_if = "Vec::is_empty")]
            targets: Vec<(Key, Option<RecordId>)>,
            #[serde(rename = "modified", with = "optional_micros", skip_serializing_if = "is_default")]
            modified: Option<Timestamp>,
            #[serde(rename = "due", with = "optional_micros", skip_serializing_if = "is_default")]
            due: Option<Timestamp>,
        }

        impl StoredLink {
            fn new(link: &Link, hub: &Record) -> Self {
                Self {
                    $($field: link.$field.clone(),)*
                    offers: FieldNames::List(link.offers.clone()),
                    unconfirmed: link.unconfirmed.clone(),
                    seen: Difference::between(hub, &link.seen),
                    agreed: Difference::between(hub, &link.agreed),
                    intents: link.intents.iter().map(|i| convert(i.clone(), |r| Difference::between(hub, &r))).collect(),
                    targets: link.targets.iter().map(|(key, record)| (*key, *record)).collect(),
                    modified: link.modified,
                    due: link.due,
                }
            }

            fn into_link(self, hub: &Record) -> Link {
                let (offers, second_offers) = self.offers.split();
                let second_offers = second_offers.into_iter().map(|field| CellId { field, element: None });
                Link {
                    $($field: self.$field,)*
                    offers,
                    unconfirmed: self.unconfirmed.into_iter().chain(second_offers).collect(),
                    seen: self.seen.apply_to(hub),
                    agreed: self.agreed.apply_to(hub),
                    intents: self.intents.into_iter().map(|i| convert(i, |d| d.apply_to(hub))).collect(),
                    targets: self.targets.into_iter().collect(),
                    modified: self.modified,
                    due: self.due,
                }
            }
        }
    };
}

stored_link! {
    "context" context: ContextId,
    "standing" standing: Standing,
    "row" row: Option<RowId>,
    "version" version: Option<Version>,
    "terms" terms: u32,
    "behind" behind: bool,
    "echo" echo_pending: bool,
    "strayed" strayed: BTreeSet<FieldName>,
    "contested" contested: BTreeSet<CellId>,
    "aliases" aliases: Vec<Alias>,
    "maker" maker: Maker,
    "intact" is_intact: bool,
    "withdraws" withdraws: bool,
    "arrived" arrived: bool,
    "removal" removal: Option<Removal>,
    "suspect" suspect: Option<Box<Suspect>>,
    "born" born: Option<Step>,
    "formers" formers: Vec<FormerValue>,
    "buried" buried: Option<Step>,
    "overwritten" overwritten: Record,
    "trouble" trouble: Option<Trouble>,
    "create_key" create_key: Option<CreateKey>,
    "data" data: Option<Bytes>,
    "keys" keys: Option<Arc<[Key]>>,
}

fn convert<A, B>(intent: Intent<A>, record: impl Fn(A) -> B) -> Intent<B> {
    let Intent { action, fate, row, hub, fields, expected, is_overtaken } = intent;
    Intent { action, fate, row: record(row), hub: record(hub), fields, expected, is_overtaken }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let hub = self.record.as_ref().map(|record| record.fields.clone()).unwrap_or_default();
        let record = self.record.as_ref().map(|record| StoredRecord {
            fields: hub.clone(),
            origin: record.origin.clone(),
            origins: record.origins.iter().map(|(cell, origin)| (cell.clone(), origin.clone())).collect(),
            deleted: record.deleted.clone(),
            keys: record.keys.clone(),
            references: Cow::Borrowed(&record.references),
        });
        let links = self.links.iter().map(|link| StoredLink::new(link, &hub)).collect();
        StoredEntry { format: Format, id: self.id, collection: self.collection, record, links }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredEntry { format: Format, id, collection, record, links } =
            StoredEntry::deserialize(deserializer)?;
        let hub = record.as_ref().map(|record| record.fields.clone()).unwrap_or_default();
        let record = record.map(|record| HubRecord {
            fields: record.fields,
            origin: record.origin,
            origins: record.origins.into_iter().collect(),
            deleted: record.deleted,
            keys: record.keys,
            references: record.references.into_owned(),
        });
        Ok(Self {
            id,
            collection,
            record,
            links: Vec::from_iter(links.into_iter().map(|link| link.into_link(&hub))).into(),
        })
    }
}
