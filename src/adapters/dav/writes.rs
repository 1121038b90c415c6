//! Conditional writes, and what their replies mean.

use std::time::Duration;

use super::collection::{Collection, Fetched, Member, version};
use super::escape;
use super::http::{Failure, Method, Reply, Request};
use super::lines::with_crlf;
use super::scheduling::{self, Scheduling};
use super::url::Named;
use crate::adapters::items::{Fault, Format, Item, with_uid};
use crate::{AdapterError, Create, ErrorKind, Outcome, Patch, Receipt, RowId, Version, Write};

impl Collection<'_> {
    pub(super) fn write(&self, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let mut outcomes = Vec::with_capacity(writes.len());
        let Err(error) = self.write_each(writes, &mut outcomes) else { return Ok(outcomes) };
        // An error would put the writes that are done in doubt. One that lasts meets the next call too.
        if outcomes.is_empty() && error.kind() != ErrorKind::Retry {
            return Err(error);
        }
        let wait = error.wait().or(self.client.is_late().then_some(Duration::ZERO));
        outcomes.resize(writes.len(), Outcome::RetryLater(wait));
        Ok(outcomes)
    }

    /// After an error, no write beyond those with outcomes has been carried out.
    fn write_each(&self, writes: &[Write], outcomes: &mut Vec<Outcome>) -> Result<(), AdapterError> {
        // Changing the server's own bytes keeps every other line as it is, and this also guards against
        // a server that ignores If-Match.
        let ids = writes.iter().filter_map(Write::id).cloned();
        let mut fetched = self.fetch(&ids.collect::<Vec<_>>())?.into_iter();
        for write in writes {
            outcomes.push(match write {
                Write::Create(create) => self.create(create)?,
                Write::Update(update) => {
                    match self.current(&update.id, fetched.next(), update.expected.as_ref())? {
                        Ok(member) => self.update(&update.id, &member, &update.changes)?,
                        Err(outcome) => outcome,
                    }
                }
                Write::Delete(delete) => {
                    match self.current(&delete.id, fetched.next(), delete.expected.as_ref())? {
                        Ok(member) => self.delete(&delete.id, &member)?,
                        Err(outcome) => outcome,
                    }
                }
            });
        }
        Ok(())
    }

    /// The member that a write may change, or why there is none.
    fn current(
        &self,
        id: &RowId,
        fetched: Option<Fetched>,
        expected: Option<&Version>,
    ) -> Result<Result<Member, Outcome>, AdapterError> {
        let fetched = match fetched {
            // The server cannot refuse this write if someone has edited the item during the batch.
            Some(Fetched::Found(Member { etag: None, .. })) => Some(self.get(id)?),
            fetched => fetched,
        };
        Ok(match fetched {
            Some(Fetched::Found(member)) if expected.is_none_or(|version| *version == member.version()) => {
                Ok(member)
            }
            Some(Fetched::Found(_)) => Err(Outcome::Mismatch),
            Some(Fetched::Unreadable(why)) => Err(Outcome::Rejected(why)),
            Some(Fetched::Absent) | None => Err(Outcome::Gone),
        })
    }

    fn create(&self, create: &Create) -> Result<Outcome, AdapterError> {
        // Named for its key and not its UID, so that whatever has this name is an earlier attempt's.
        let id = RowId::from(format!("{}.{}", create.key, self.format.extension()));
        match Item::from_record(self.format, &with_uid(create)) {
            Ok(item) => self.attempt(&id, None, self.put(&item, &[]).header("if-none-match", "*")),
            Err(fault) => Ok(Outcome::Rejected(fault.to_string())),
        }
    }

    fn update(&self, id: &RowId, member: &Member, changes: &Patch) -> Result<Outcome, AdapterError> {
        let changed = member.item(self.format).and_then(|mut item| {
            item.apply(changes)?;
            // The request says UTF-8, and new lines are.
            match str::from_utf8(item.as_bytes()) {
                Ok(_) => Ok(item),
                Err(_) => Item::from_record(self.format, &item.to_record()),
            }
        });
        match changed {
            Ok(item) => self.attempt(id, Some(member), self.put(&item, &member.bytes)),
            Err(Fault::OtherKind(_)) => Ok(Outcome::Gone),
            Err(fault) => Ok(Outcome::Rejected(fault.to_string())),
        }
    }

    fn delete(&self, id: &RowId, member: &Member) -> Result<Outcome, AdapterError> {
        let mut request = Request::new(Method::Delete);
        if self.format != Format::Card && self.client.settings.scheduling == Scheduling::Client {
            request = request.header("schedule-reply", "F");
        }
        self.attempt(id, Some(member), request)
    }

    fn put(&self, item: &Item, before: &[u8]) -> Request {
        let body = match self.format {
            Format::Card => with_crlf(&escape::escaped(item.as_bytes(), before)),
            _ => with_crlf(&scheduling::marked(item.as_bytes(), before, self.client.settings.scheduling)),
        };
        Request::new(Method::Put).body(self.format.media_type(), body)
    }

    fn attempt(
        &self,
        id: &RowId,
        before: Option<&Member>,
        request: Request,
    ) -> Result<Outcome, AdapterError> {
        let Some(url) = self.url.member(id) else { return Ok(Outcome::Gone) };
        let request = match before {
            Some(member) => request.header("if-match", member.etag.as_deref().unwrap_or("*")),
            None => request,
        };
        let reply = match self.client.send(&url, &request) {
            Ok(reply) => reply,
            Err(Failure::Declined(error)) if error.kind() == ErrorKind::Rejected => {
                return Ok(Outcome::Rejected(error.to_string()));
            }
            Err(Failure::Declined(error)) => return Err(error),
            Err(Failure::Lost(_) | Failure::Spoilt(_)) => return Ok(Outcome::Unknown),
        };
        match reply.status {
            200 | 201 | 204 => Ok(Outcome::done(self.receipt(id, before, &reply))),
            408 | 423 => Err(reply.error()),
            202 | 303 => Ok(Outcome::Unknown),
            _ if reply.is_gateway_failure() => Ok(Outcome::Unknown),
            207 | 404 | 409 | 410 | 412 | 500 => self.explain(id, before, &reply),
            _ => Ok(Outcome::Rejected(reply.verdict())),
        }
    }

    /// It holds only what the write's own reply says. Anything fetched afterwards could be someone's edit.
    fn receipt(&self, id: &RowId, before: Option<&Member>, reply: &Reply) -> Receipt {
        // Some servers choose a new item's name themselves.
        let location = reply.header("location").filter(|_| before.is_none());
        let mut receipt = match location.map(|href| self.url.locate(href)) {
            Some(Named::Member(id)) => Receipt::new(id),
            _ => Receipt::new(id),
        };
        receipt.version = reply.header("etag").map(version);
        receipt
    }

    /// Looks at the member to learn what a status meant. Xandikos answers 412 to an item that it
    /// dislikes too, and any server may fail on an item before or after storing it.
    fn explain(&self, id: &RowId, before: Option<&Member>, reply: &Reply) -> Result<Outcome, AdapterError> {
        let may_have_landed = matches!(reply.status, 207 | 500);
        let now = match self.get(id) {
            Err(_) if may_have_landed => return Ok(Outcome::Unknown),
            now => now?,
        };
        Ok(match (before, now) {
            (None, Fetched::Found(_)) => Outcome::done(Receipt::new(id)),
            (None, Fetched::Absent) => Outcome::Rejected(reply.verdict()),
            (Some(before), Fetched::Found(now)) if now.version() == before.version() => {
                Outcome::Rejected(reply.verdict())
            }
            (None, Fetched::Unreadable(_)) => Outcome::Unknown,
            (Some(_), _) if may_have_landed => Outcome::Unknown,
            (Some(_), Fetched::Absent) => Outcome::Gone,
            (Some(_), _) => Outcome::Mismatch,
        })
    }
}
