//! Conditional writes, and what their replies mean.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::collection::{Collection, Fetched, Member, version};
use super::http::{Failure, Method, Reply, Request};
use super::lines::with_crlf;
use super::scheduling::{self, Scheduling};
use super::url::{Named, Url};
use super::{answers, escape, learnt};
use crate::adapters::items::{Fault, Format, Item, uid, with_uid};
use crate::{
    AdapterError, Create, ErrorKind, Occasion, Outcome, Patch, Receipt, Record, RowId, Version, Write,
};

impl Collection<'_> {
    /// A server that rewrites a card, as DAViCal does, gives no ETag. One that still has the values that we sent has not been edited
    /// since, so it is the write's result.
    pub(super) fn confirm(&self, outcomes: &mut [Outcome]) {
        let sent = learnt::with(self.client.call, |it| std::mem::take(&mut it.unconfirmed));
        let Ok(fetched) = self.fetch(&Vec::from_iter(sent.iter().map(|(id, _)| id.clone()))) else { return };
        for ((id, body), fetched) in sent.iter().zip(fetched) {
            let Fetched::Found(member @ Member { etag: Some(_), .. }) = fetched else { continue };
            if !escape::has_same_values(body, &member.bytes) {
                continue;
            }
            for outcome in outcomes.iter_mut() {
                if let Outcome::Done(receipt) = outcome
                    && receipt.id == *id
                {
                    receipt.version = Some(member.version());
                }
            }
        }
    }

    /// `fetched` is its member, if that was looked for. After an error, it has not been carried out.
    pub(super) fn write_one(&self, write: &Write, fetched: Option<Fetched>) -> Result<Outcome, AdapterError> {
        match write {
            Write::Create(create) => match fetched {
                Some(Fetched::Found(_) | Fetched::Unreadable(_)) => Ok(Outcome::done(self.name_for(create))),
                _ => self.create(create),
            },
            Write::Update(update) => match self.current(&update.id, fetched, update.expected.as_ref())? {
                Ok(member) => self.update(&update.id, &member, &update.changes),
                Err(outcome) => Ok(outcome),
            },
            Write::Delete(delete) => match self.current(&delete.id, fetched, delete.expected.as_ref())? {
                Ok(member) => self.delete(&delete.id, &member),
                Err(outcome) => Ok(outcome),
            },
        }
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

    /// It is named for its key and not its UID, so that whatever has this name is an earlier attempt's.
    pub(super) fn name_for(&self, create: &Create) -> RowId {
        format!("{}.{}", create.key, self.format.extension()).into()
    }

    fn create(&self, create: &Create) -> Result<Outcome, AdapterError> {
        let id = self.name_for(create);
        let (call, mut fields, later) =
            (self.client.call, with_uid(create), Outcome::RetryLater(Some(Duration::ZERO)));
        // A server may have given it a name of its own, which only the next extract shows.
        if learnt::with(call, |it| it.lost.contains(&create.key)) {
            return Ok(if let Fetched::Found(_) = self.get(&id)? { Outcome::done(id) } else { later });
        }
        if self.finds_overlooked(uid(&fields).unwrap_or_default(), &id)? {
            return Ok(later);
        }
        let scheduling = match (self.client.settings.scheduling, self.format) {
            (Scheduling::NewMeetings, Format::Calendar(kind))
                if create.occasion == Occasion::Copy
                    || answers::is_over(kind, &fields, call.now())
                    || !self.organizes(&fields)? =>
            {
                Scheduling::Client
            }
            (scheduling, _) => scheduling,
        };
        if scheduling != Scheduling::Client
            && create.occasion == Occasion::Return
            && fields.get("attendees").is_some()
        {
            fields = answers::renewed(&fields);
        }
        let outcome = match Item::from_record(self.format, &fields) {
            Ok(item) => self.put(&id, &item, None, scheduling)?,
            Err(fault) => Outcome::Rejected(fault.to_string()),
        };
        if outcome == Outcome::Unknown {
            learnt::with(call, |it| it.lost.insert(create.key));
        }
        Ok(outcome)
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
            Ok(item) => self.put(id, &item, Some(member), self.client.settings.scheduling),
            Err(Fault::OtherKind(_)) => Ok(Outcome::Gone),
            Err(fault) => Ok(Outcome::Rejected(fault.to_string())),
        }
    }

    fn delete(&self, id: &RowId, member: &Member) -> Result<Outcome, AdapterError> {
        if let Some(why) = self.lacks_consent(&member.bytes, None)? {
            return Ok(Outcome::Rejected(why));
        }
        let mut request = Request::new(Method::Delete);
        // Of a meeting that the server looks after, this is the user's own delete, and the others must hear of it.
        if self.format != Format::Card
            && self.client.settings.scheduling != Scheduling::Server
            && !scheduling::is_looked_after(&member.bytes)
        {
            request = request.header("schedule-reply", "F");
        }
        self.attempt(id, Some(member), request)
    }

    fn put(
        &self,
        id: &RowId,
        item: &Item,
        before: Option<&Member>,
        scheduling: Scheduling,
    ) -> Result<Outcome, AdapterError> {
        let old = before.map_or(&[][..], |member| &member.bytes);
        let body = match self.format {
            Format::Card => escape::escaped(item.as_bytes(), old),
            _ => scheduling::marked(item.as_bytes(), old, scheduling),
        };
        if let Some(why) = self.lacks_consent(old, Some(&body))? {
            return Ok(Outcome::Rejected(why));
        }
        let send = |body: &[u8]| {
            self.attempt(
                id,
                before,
                Request::new(Method::Put).body(self.format.media_type(), with_crlf(body)),
            )
        };
        match send(&body)? {
            Outcome::Rejected(_)
                if self.format != Format::Card
                    && let Some(plainer) = escape::plainer(&body) =>
            {
                send(&plainer)
            }
            Outcome::Done(receipt) if self.format == Format::Card && receipt.version.is_none() => {
                learnt::with(self.client.call, |it| it.unconfirmed.push((receipt.id.clone(), body)));
                Ok(Outcome::Done(receipt))
            }
            outcome => Ok(outcome),
        }
    }

    /// Moves members as they are, so that a meeting stays in the server's care and no one hears of it.
    pub(super) fn move_to(&self, ids: &[RowId], other: &Url) -> Result<Vec<Option<RowId>>, AdapterError> {
        let move_one = |id: &RowId| {
            let (Some(from), Some(to), true) =
                (self.url.member(id), other.member(id), other.has_origin_of(&self.url))
            else {
                return Ok(None);
            };
            let reply = self.client.send(
                &from,
                &Request::new(Method::Move).header("destination", to.whole()).header("overwrite", "F"),
            )?;
            match reply.status {
                200 | 201 | 204 => Ok(Some(id.clone())),
                // A server that fails may have moved it first.
                202 | 207 | 500.. if !matches!(self.get(id)?, Fetched::Found(_)) => {
                    Err(AdapterError::retry(reply.verdict()))
                }
                _ if self.would_cancel(id)? => Err(AdapterError::retry(format!(
                    "a meeting cannot be moved, and to copy and delete it would cancel it: {}",
                    reply.verdict()
                ))),
                _ => Ok(None),
            }
        };
        ids.iter().map(move_one).collect()
    }

    /// Whether the server would tell anyone of a member's delete.
    fn would_cancel(&self, id: &RowId) -> Result<bool, AdapterError> {
        match (self.format != Format::Card).then(|| self.get(id)).transpose()? {
            Some(Fetched::Found(member)) if scheduling::is_looked_after(&member.bytes) => {
                let addresses = self.own_addresses()?;
                Ok(scheduling::parties(&member.bytes).any(|party| addresses.iter().any(|it| party.is_at(it))))
            }
            _ => Ok(false),
        }
    }

    /// Whether this account may be the one that invites to a meeting. Another account's has been sent from there.
    fn organizes(&self, fields: &Record) -> Result<bool, AdapterError> {
        let Some(organizer) = fields.get("organizer").and_then(answers::address) else { return Ok(false) };
        Ok(self.own_addresses()?.iter().any(|it| {
            it.to_lowercase().trim_start_matches("mailto:") == organizer.trim_start_matches("mailto:")
        }))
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
            None => request.header("if-none-match", "*"),
        };
        let sent = self.client.send(&url, &request);
        let has_balked = match &sent {
            Ok(reply) => matches!(reply.status, 408 | 423 | 500..),
            Err(Failure::Declined(error)) => {
                error.kind() == ErrorKind::Retry && !self.client.call.is_overdue()
            }
            Err(Failure::Lost(_) | Failure::Spoilt(_)) => true,
        };
        self.has_balked.fetch_or(has_balked, Ordering::Relaxed);
        let reply = match sent {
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
