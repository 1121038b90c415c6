//! One context's collection: listing it, and fetching its members.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use indexmap::IndexMap;
use siphasher::sip128::SipHasher13;

use super::discovery::{Choice, Discovery};
use super::http::{Client, Failure, Reply, Request};
use super::remembered::{Memo, Remembered};
use super::reply::{Fact, Response};
use super::settings::Settings;
use super::url::{Named, Url};
use super::{escape, learnt, originals, requests, scheduling};
use crate::adapters::items::{Fault, Format, Item};
use crate::{AdapterError, Call, ErrorKind, Read, Row, RowId, Target, Version};

pub(super) struct Collection<'a> {
    pub client: Client<'a>,
    pub format: Format,
    pub url: Url,
    pub memo: Memo,
    pub remembered: Remembered<'a>,
    is_known_to_exist: AtomicBool,
    /// The server has failed a write in a way that others in flight may have caused.
    pub has_balked: AtomicBool,
    /// Held while what is remembered is changed.
    remembering: Mutex<()>,
}

/// A member as the server has it.
#[derive(Clone)]
pub(super) struct Member {
    pub bytes: Vec<u8>,
    /// As the server spells it.
    pub etag: Option<String>,
}

#[derive(Clone)]
pub(super) enum Fetched {
    Found(Member),
    Absent,
    Unreadable(String),
}

impl Member {
    pub fn version(&self) -> Version {
        let digest = || format!("{:032x}", SipHasher13::new().hash(&self.bytes).as_u128()).into();
        self.etag.as_deref().map_or_else(digest, version)
    }

    /// The item, without what only this server needs to know.
    pub fn item(&self, format: Format) -> Result<Item, Fault> {
        match format {
            Format::Card => Item::parse(format, &escape::unescaped(&self.bytes)),
            _ => Item::parse(format, &scheduling::hidden(&escape::unplain(&self.bytes))),
        }
    }
}

/// One server may spell an ETag differently in a header and in a property.
pub(super) fn version(etag: &str) -> Version {
    etag.trim().trim_start_matches("W/").trim_matches('"').into()
}

impl<'a> Collection<'a> {
    /// Does some work on the call's collection, which is discovered unless it is remembered.
    pub fn visit<T>(
        settings: &'a Settings,
        call: &'a Call<'a>,
        work: impl FnOnce(&Self) -> Result<T, AdapterError>,
    ) -> Result<T, AdapterError> {
        Self::visit_at(settings, call, call.target(), work)
    }

    /// The same for another of the account's collections.
    pub fn visit_at<T>(
        settings: &'a Settings,
        call: &'a Call<'a>,
        target: Option<&Target>,
        work: impl FnOnce(&Self) -> Result<T, AdapterError>,
    ) -> Result<T, AdapterError> {
        let (format, client) = (Format::of_call(call)?, Client::new(settings, call));
        let remembered = Remembered::new(call, &settings.access.base, format, target);
        let memo = match remembered.get()? {
            Some(memo) => memo,
            None => {
                let (url, choice) = Discovery { client: &client, format }.choose(target)?;
                let memo = Memo::new(&url, choice == Choice::Discovered);
                remembered.set(Some(memo.clone()))?;
                memo
            }
        };
        let url = Url::parse(&memo.url).map_err(AdapterError::misconfigured)?;
        let (is_known_to_exist, has_balked, remembering) = Default::default();
        let collection =
            Self { client, format, url, memo, remembered, is_known_to_exist, has_balked, remembering };
        let result = work(&collection);
        // A name is looked up again, as it may now lead elsewhere. A discovered collection is never
        // swapped for another, in which every row would seem deleted.
        if !collection.memo.was_discovered
            && result.as_ref().is_err_and(|e| e.kind() == ErrorKind::Misconfigured)
        {
            collection.remembered.set(None)?;
        }
        result
    }

    /// Changes what is remembered of it, also while other requests are in flight.
    pub fn remember<T>(&self, change: impl FnOnce(&mut Memo) -> T) -> Result<T, AdapterError> {
        let _held = self.remembering.lock().unwrap_or_else(PoisonError::into_inner);
        let mut memo = self.remembered.get()?.unwrap_or_else(|| self.memo.clone());
        let result = change(&mut memo);
        self.remembered.set(Some(memo)).map(|()| result)
    }

    pub fn missing(&self) -> AdapterError {
        AdapterError::misconfigured(format!(
            "the collection {} is gone; restore it, or name another",
            self.url
        ))
    }

    /// The responses about members, and whether the server says that it left some out.
    pub fn members(
        &self,
        reply: &Reply,
        responses: Vec<Response>,
    ) -> Result<(Vec<(RowId, Response)>, Extent), AdapterError> {
        let (mut members, mut extent) = (Vec::with_capacity(responses.len()), Extent::Whole);
        for response in responses {
            match reply.url.locate(&response.href) {
                _ if response.status == Some(507) => extent = Extent::Truncated,
                Named::Itself if response.is_missing() => return Err(self.missing()),
                Named::Itself if response.has_failed() => {
                    let status = response.status.unwrap_or_default();
                    return Err(reply.garbled(format_args!("it gives the collection the status {status}")));
                }
                Named::Member(id) if !response.has(Fact::IsCollection) => members.push((id, response)),
                Named::Itself | Named::Member(_) | Named::Nested => {}
                // Skipping it would make every row behind a misconfigured proxy seem deleted.
                Named::Outside => {
                    let href: String = response.href.chars().take_while(|c| *c != '?').take(200).collect();
                    return Err(AdapterError::misconfigured(format!(
                        "{} lists {href:?}, which is outside it; a proxy may be changing the server's paths",
                        reply.url
                    )));
                }
            }
        }
        Ok((members, extent))
    }

    /// The responses to a request about the collection.
    pub fn ask(&self, request: &Request) -> Result<(Reply, Vec<Response>), AdapterError> {
        let reply = self.client.send(&self.url, request)?;
        if matches!(reply.status, 404 | 410) {
            return Err(self.missing());
        }
        let responses = reply.multistatus()?.responses;
        // Even an empty collection has a response for itself.
        if responses.is_empty() {
            return Err(reply.garbled("it does not mention the collection"));
        }
        Ok((reply, responses))
    }

    /// Every member, or an error.
    pub fn list(&self) -> Result<IndexMap<RowId, Option<Version>>, AdapterError> {
        let (reply, responses) = self.ask(&requests::listing(self.format))?;
        let (members, extent) = self.members(&reply, responses)?;
        if extent == Extent::Truncated {
            return Err(reply.garbled("the server left some members out (507)"));
        }
        let members = members.into_iter().filter(|(_, member)| !member.is_missing() && self.may_hold(member));
        Ok(members.map(|(id, member)| (id, member.get(Fact::Etag).map(version))).collect())
    }

    /// False where the media type shows another kind of item, as in `text/calendar; component=vtodo`.
    pub fn may_hold(&self, member: &Response) -> bool {
        let mut parameters = member.get(Fact::ContentType).unwrap_or_default().split(';');
        let component = parameters.find_map(|parameter| parameter.trim().strip_prefix("component="));
        let kind = component.unwrap_or_default().trim_matches('"').to_ascii_uppercase();
        kind == self.format.component() || !matches!(kind.as_str(), "VEVENT" | "VTODO" | "VJOURNAL")
    }

    pub fn read(&self, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let read = |(id, fetched): (&RowId, Fetched)| match fetched {
            Fetched::Found(member) => match member.item(self.format) {
                Ok(item) => {
                    self.note_kind(id, &member, self.format);
                    Read::Found(Row::new(id, item.to_record()).version(member.version()))
                }
                Err(Fault::OtherKind(kind)) if self.format != Format::Card => {
                    self.note_kind(id, &member, kind);
                    Read::Absent
                }
                Err(fault) => Read::Unreadable(fault.to_string()),
            },
            Fetched::Absent => Read::Absent,
            Fetched::Unreadable(why) => Read::Unreadable(why),
        };
        Ok(ids.iter().zip(self.fetch(ids)?).map(read).collect())
    }

    /// So that the calendar's other contexts need not fetch it.
    fn note_kind(&self, id: &RowId, member: &Member, kind: Format) {
        if kind != Format::Card {
            learnt::with(self.client.call, |it| {
                it.kinds.insert((self.memo.url.clone(), id.clone()), (member.version(), kind))
            });
        }
    }

    /// Whether a member is known to be another kind of item at this version.
    pub fn is_other_kind(&self, id: &RowId, version: Option<&Version>) -> bool {
        let known =
            learnt::with(self.client.call, |it| it.kinds.get(&(self.memo.url.clone(), id.clone())).cloned());
        known.is_some_and(|(known, kind)| Some(&known) == version && kind != self.format)
    }

    /// One answer for each id. What a multiget does not settle is fetched alone.
    pub fn fetch(&self, ids: &[RowId]) -> Result<Vec<Fetched>, AdapterError> {
        let mut answers = Vec::with_capacity(ids.len());
        for batch in ids.chunks(self.client.settings.batch_size) {
            let mut settled = self.multiget(batch)?;
            let mut fetched = batch
                .iter()
                .map(|id| settled.remove(id).map_or_else(|| self.get(id), Ok))
                .collect::<Result<Vec<_>, _>>()?;
            self.restore_versions(batch, &mut fetched)?;
            answers.append(&mut fetched);
        }
        Ok(answers)
    }

    /// Puts the stored card in the place of each that the server has converted.
    fn restore_versions(&self, ids: &[RowId], fetched: &mut [Fetched]) -> Result<(), AdapterError> {
        let found = ids
            .iter()
            .zip(fetched)
            .filter_map(|(id, it)| if let Fetched::Found(member) = it { Some((id, member)) } else { None });
        let mut suspects = HashMap::<_, _>::from_iter(
            found.filter(|(_, it)| self.format == Format::Card && originals::may_be_converted(&it.bytes)),
        );
        if suspects.is_empty() {
            return Ok(());
        }
        let reply = self.client.send(
            &self.url,
            &requests::multiget_version_4(suspects.keys().filter_map(|id| self.url.member(id))),
        )?;
        // Any other server may refuse to be asked so, and has converted nothing.
        if reply.status != 207 && reply.error().kind() != ErrorKind::Retry {
            return Ok(());
        }
        for (id, response) in self.members(&reply, reply.multistatus()?.responses)?.0 {
            if let (Some(member), Some(card), Some(etag)) =
                (suspects.remove(&id), response.get(Fact::Data), response.get(Fact::Etag))
                && originals::is_stored(card, &member.bytes, response.get(Fact::Length))
            {
                *member = Member { bytes: format!("{card}\n").into(), etag: Some(etag.into()) };
            }
        }
        Ok(())
    }

    fn multiget(&self, ids: &[RowId]) -> Result<HashMap<RowId, Fetched>, AdapterError> {
        let send = |url: &Url| {
            self.client
                .send(url, &requests::multiget(self.format, ids.iter().filter_map(|id| url.member(id))))
        };
        let reply = match send(&self.url) {
            // The collection has moved, so those hrefs named nothing.
            Ok(reply) if reply.url.path() != self.url.path() => send(&reply.url),
            reply => reply,
        };
        let reply = match reply {
            Err(Failure::Spoilt(_)) => return Ok(HashMap::new()),
            reply => reply?,
        };
        let responses = reply.multistatus().and_then(|whole| self.members(&reply, whole.responses));
        let settled = responses.into_iter().flat_map(|(members, _)| members).filter_map(|(id, response)| {
            // Some servers decode an href wrongly in a body, and then do not find it.
            let is_plain =
                id.as_str().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
            let fetched = match (response.get(Fact::Data), response.get(Fact::Etag)) {
                _ if response.is_missing() && is_plain => Fetched::Absent,
                (Some(data), Some(etag)) if !response.has_failed() => {
                    Fetched::Found(Member { bytes: format!("{data}\n").into(), etag: Some(etag.into()) })
                }
                _ => return None,
            };
            Some((id, fetched))
        });
        Ok(settled.collect())
    }

    pub fn get(&self, id: &RowId) -> Result<Fetched, AdapterError> {
        let Some(url) = self.url.member(id) else { return Ok(Fetched::Absent) };
        let reply = match self.client.send(&url, &requests::get(self.format)) {
            Err(Failure::Spoilt(error)) => return Ok(Fetched::Unreadable(error.to_string())),
            reply => reply?,
        };
        match reply.status {
            200 | 203 => {
                let etag = reply.header("etag").map(str::to_owned);
                Ok(Fetched::Found(Member { bytes: reply.body, etag }))
            }
            404 | 410 => self.check_existence().map(|()| Fetched::Absent),
            _ if reply.is_gateway_failure() => Err(reply.error()),
            _ => Ok(Fetched::Unreadable(reply.verdict())),
        }
    }

    /// A member of a missing collection is not found either, but has not been deleted.
    fn check_existence(&self) -> Result<(), AdapterError> {
        if !self.is_known_to_exist.load(Ordering::Relaxed) {
            let (_, responses) = self.ask(&requests::resource_type())?;
            if !responses.iter().any(|response| response.has(Fact::IsCollection)) {
                return Err(self.missing());
            }
            self.is_known_to_exist.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// Whether a reply has all that was asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Whole,
    Truncated,
}
