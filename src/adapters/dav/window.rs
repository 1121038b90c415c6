//! Having the server leave out the events that ended before a date filter's window.
//!
//! Only that bound is passed on: an event enters through the other as time goes by, and no feed would say so. Series are
//! listed whatever their dates, since servers differ in how they expand them.

use std::time::Duration;

use indexmap::IndexMap;

use super::collection::{Collection, Extent, version};
use super::reply::Fact;
use super::requests::{self, Query};
use crate::adapters::items::Format;
use crate::ical::Component;
use crate::{AdapterError, Filter, RowId, Timestamp, Version};

/// The server may put a floating time in any zone.
const SLACK: Duration = Duration::from_hours(48);
const MOST_OVERLOOKED: usize = 1000;

type Members = IndexMap<RowId, Option<Version>>;

fn start_of(filters: &[Filter], now: Timestamp) -> Option<Timestamp> {
    let start = |filter: &Filter| match filter {
        Filter::After { field, date } if field == "start" || field == "end" => Some(date.at(now)),
        Filter::All(filters) => start_of(filters, now),
        _ => None,
    };
    filters.iter().filter_map(start).max()
}

impl Collection<'_> {
    fn window(&self) -> Option<Timestamp> {
        let call = self.client.call;
        let start = start_of(call.filters(), call.now())
            .filter(|_| self.format == Format::Calendar(Component::Event))?;
        Some(start - SLACK)
    }

    /// `None` if the server does not answer such a query in full.
    fn query(&self, query: &Query<'_>) -> Result<Option<Members>, AdapterError> {
        let reply = self.client.send(&self.url, &requests::events(query))?;
        let members = reply.multistatus().and_then(|whole| self.members(&reply, whole.responses)).ok();
        Ok(members.filter(|(_, extent)| *extent == Extent::Whole).map(|(members, _)| {
            members.into_iter().map(|(id, member)| (id, member.get(Fact::Etag).map(version))).collect()
        }))
    }

    /// Every member that could pass the call's filters.
    pub fn list_in_window(&self) -> Result<Members, AdapterError> {
        let Some(start) = self.window() else { return self.list() };
        let mut members = Members::from_iter(self.memo.overlooked.iter().map(|id| (id.clone(), None)));
        for query in [Query::EndsAfter(start), Query::Has("RRULE"), Query::Has("RDATE")] {
            match self.query(&query)? {
                Some(more) => members.extend(more),
                None => return self.list(),
            }
        }
        Ok(members)
    }

    /// Whether the collection has an event of this UID that the window may have kept from the hub. It is shown from now
    /// on, so that it joins its record and is not doubled. `own` is the name that the new one would get.
    pub fn finds_overlooked(&self, uid: &str, own: &RowId) -> Result<bool, AdapterError> {
        if self.window().is_none() {
            return Ok(false);
        }
        let found = self.query(&Query::Uid(uid))?.unwrap_or_default().into_keys();
        let found = Vec::from_iter(found.filter(|id| id != own));
        if found.is_empty() {
            return Ok(false);
        }
        self.remember(|memo| {
            let new = Vec::from_iter(found.into_iter().filter(|id| !memo.overlooked.contains(id)));
            let is_news = !new.is_empty();
            memo.overlooked.splice(..0, new);
            memo.overlooked.truncate(MOST_OVERLOOKED);
            is_news
        })
    }
}
