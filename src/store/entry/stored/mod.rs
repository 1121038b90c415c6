//! The stored form of an entry, which is kept apart from the types that the engine works with. Every name in
//! it is spelt out, so that no renaming in the code can change it.

mod difference;
mod form;
mod linked;
mod unlinked;

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::hub_record::{CellId, Deletion, HubRecord, Origin};
use super::record_entry::RecordEntry;
use super::{Body, Entry};
use crate::record::{Record, RecordId};
use crate::store::document::{Format, is_default};
use crate::store::{CollectionId, Key};
use form::StoredLink;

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
    #[serde(rename = "shares", default, skip_serializing_if = "<[Key]>::is_empty")]
    shares: Cow<'a, [Key]>,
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
    #[serde(rename = "distinct_from", default, skip_serializing_if = "Vec::is_empty")]
    distinct_from: Vec<RecordId>,
    #[serde(rename = "bridged", default, skip_serializing_if = "Option::is_none")]
    bridged: Option<Record>,
    #[serde(rename = "hollow", default, skip_serializing_if = "is_default")]
    is_hollow: bool,
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let links = match &self.body {
            Body::Record(entry) => {
                entry.links().iter().map(|link| linked::write(link, &entry.record.fields)).collect()
            }
            Body::Unmatched(row) => vec![unlinked::write_row(row)],
            Body::LostCreate(lost) => vec![unlinked::write_create(lost)],
            Body::Vacant => Vec::new(),
        };
        let record = self.record().map(|record| StoredRecord {
            fields: record.fields.clone(),
            origin: record.origin.clone(),
            origins: record.origins.clone().into_iter().collect(),
            deleted: record.deleted.clone(),
            keys: record.keys.clone(),
            references: Cow::Borrowed(&record.references),
            distinct_from: record.distinct_from.clone(),
            bridged: record.bridged.clone(),
            is_hollow: record.is_hollow,
        });
        StoredEntry {
            format: Format,
            id: self.id,
            collection: self.collection,
            record,
            links,
            shares: Cow::Borrowed(&self.shares),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredEntry { format: Format, id, collection, record, links, shares } =
            StoredEntry::deserialize(deserializer)?;
        let body = match record {
            Some(record) => read_record(record, links),
            None => <[StoredLink; 1]>::try_from(links).ok().and_then(|[only]| unlinked::read(only)),
        };
        let damaged =
            || de::Error::custom(format_args!("entry {id} has a link in a state that it cannot be in"));
        Ok(Self { id, collection, body: body.ok_or_else(damaged)?, shares: shares.into_owned() })
    }
}

fn read_record(stored: StoredRecord<'_>, links: Vec<StoredLink>) -> Option<Body> {
    let record = HubRecord {
        fields: stored.fields,
        origin: stored.origin,
        origins: stored.origins.into_iter().collect(),
        deleted: stored.deleted,
        keys: stored.keys,
        references: stored.references.into_owned(),
        distinct_from: stored.distinct_from,
        bridged: stored.bridged,
        is_hollow: stored.is_hollow,
    };
    let links = links.into_iter().map(|link| linked::read(link, &record)).collect::<Option<_>>()?;
    Some(Body::from(RecordEntry::new(record, links)))
}
