//! What discovery found, kept in the account's data so that no later session or process repeats it.

use serde::{Deserialize, Serialize};

use super::url::Url;
use crate::adapters::items::Format;
use crate::{AdapterError, Call, RowId, Target, Timestamp};

const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    #[serde(rename = "format")]
    format: u32,
    #[serde(rename = "collections", default)]
    collections: Vec<(Key, Memo)>,
    #[serde(rename = "homes", default, skip_serializing_if = "Vec::is_empty")]
    homes: Vec<(Service, Homes)>,
}

/// The connector's URL, and whether it is asked for address books.
type Service = (String, bool);

/// Where an account's address books or calendars are.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Homes {
    #[serde(rename = "urls")]
    pub urls: Vec<String>,
    #[serde(rename = "principal")]
    pub principal: Option<String>,
    #[serde(rename = "found_at")]
    pub found_at: Timestamp,
}

/// Everything that decides which collection a context has.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Key {
    #[serde(rename = "base")]
    base: String,
    #[serde(rename = "component")]
    component: String,
    #[serde(rename = "name")]
    name: String,
    #[serde(rename = "target")]
    target: Option<String>,
}

/// What is known of one context's collection.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Memo {
    #[serde(rename = "url")]
    pub url: String,
    #[serde(rename = "discovered")]
    pub was_discovered: bool,
    /// It gave out a sync token, and then would not report changes.
    #[serde(rename = "refused_sync")]
    pub refused_sync: bool,
    /// It turned away or failed writes that came several at a time.
    #[serde(rename = "one_at_a_time", default, skip_serializing_if = "std::ops::Not::not")]
    pub takes_one_at_a_time: bool,
    /// Members outside the date window that the hub must be shown, since it has their UIDs.
    #[serde(rename = "overlooked", default, skip_serializing_if = "Vec::is_empty")]
    pub overlooked: Vec<RowId>,
}

impl Memo {
    pub fn new(url: &Url, was_discovered: bool) -> Self {
        Self {
            url: url.whole(),
            was_discovered,
            refused_sync: false,
            takes_one_at_a_time: false,
            overlooked: Vec::new(),
        }
    }
}

/// One context's place in its account's data.
pub(super) struct Remembered<'a> {
    call: &'a Call<'a>,
    key: Key,
}

impl<'a> Remembered<'a> {
    pub fn new(call: &'a Call<'a>, base: &Url, format: Format, target: Option<&Target>) -> Self {
        let key = Key {
            base: base.whole(),
            component: format.component().into(),
            name: call.their_name().into(),
            target: target.map(|target| target.as_str().into()),
        };
        Self { call, key }
    }

    pub fn get(&self) -> Result<Option<Memo>, AdapterError> {
        Ok(self.load()?.collections.into_iter().find(|(key, _)| self.is_own(key)).map(|(_, memo)| memo))
    }

    pub fn set(&self, memo: Option<Memo>) -> Result<(), AdapterError> {
        self.change(|stored| {
            stored.collections.retain(|(key, _)| !self.is_own(key));
            stored.collections.extend(memo.map(|memo| (self.key.clone(), memo)));
        })
    }

    /// Notes where these targets lead, so that their contexts need not ask.
    pub fn introduce(&self, listed: impl Iterator<Item = (Target, Url)>) -> Result<(), AdapterError> {
        self.change(|stored| {
            for (target, url) in listed {
                let key = Key { target: Some(target.as_str().into()), ..self.key.clone() };
                if stored.collections.iter().all(|(known, _)| *known != key) {
                    stored.collections.push((key, Memo::new(&url, false)));
                }
            }
        })
    }

    fn service(&self) -> Service {
        (self.key.base.clone(), self.key.component == Format::Card.component())
    }

    pub fn homes(&self) -> Result<Option<Homes>, AdapterError> {
        Ok(self
            .load()?
            .homes
            .into_iter()
            .find(|(service, _)| *service == self.service())
            .map(|(_, homes)| homes))
    }

    pub fn set_homes(&self, homes: Option<Homes>) -> Result<(), AdapterError> {
        self.change(|stored| {
            stored.homes.retain(|(service, _)| *service != self.service());
            stored.homes.extend(homes.map(|homes| (self.service(), homes)));
        })
    }

    fn change(&self, change: impl FnOnce(&mut Stored)) -> Result<(), AdapterError> {
        let mut stored = Stored { format: FORMAT, ..self.load()? };
        change(&mut stored);
        self.call.set_account_data(serde_json::to_vec(&stored).map_err(AdapterError::retry)?);
        Ok(())
    }

    /// Release 0.1.0 stored some URLs in another spelling, such as with `'` for `%27` in the query.
    fn is_own(&self, stored: &Key) -> bool {
        stored.target == self.key.target
            && Url::parse(&stored.base)
                .is_ok_and(|base| Key { base: base.whole(), ..stored.clone() } == self.key)
    }

    /// Data that cannot be read is an error, since discovering again might choose another collection.
    fn load(&self) -> Result<Stored, AdapterError> {
        let Some(bytes) = self.call.account_data() else { return Ok(Stored::default()) };
        serde_json::from_slice(&bytes).ok().filter(|stored: &Stored| stored.format == FORMAT).ok_or_else(
            || {
                AdapterError::misconfigured(
                    "the account's data was written by another kind of connector, or by a newer hubsync",
                )
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collection_is_remembered_under_its_urls_query_too() {
        let (domain, url) = (crate::Domain::contacts(), "https://dav.example/books/?user=ada");
        let call = Call::new("ada", &domain);
        assert_eq!(Remembered::new(&call, &Url::parse(url).unwrap(), Format::Card, None).key.base, url);
    }

    #[test]
    fn a_collection_is_found_under_the_spelling_that_was_stored() {
        let (domain, url) = (crate::Domain::contacts(), "https://[2001:db8:0:0::1]/?user=o'brien");
        let call = Call::new("ada", &domain);
        let remembered = Remembered::new(&call, &Url::parse(url).unwrap(), Format::Card, None);
        let memo = Memo::new(&Url::parse("https://dav.example/b/").unwrap(), true);
        let collections = vec![(Key { base: url.into(), ..remembered.key.clone() }, memo)];
        call.set_account_data(
            serde_json::to_vec(&Stored { format: FORMAT, collections, homes: Vec::new() }).unwrap(),
        );
        assert!(remembered.get().unwrap().is_some());
        remembered.set(None).unwrap();
        assert!(remembered.load().unwrap().collections.is_empty());
    }
}
