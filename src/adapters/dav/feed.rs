//! A collection's changes: by sync token (RFC 6578), or else by comparing ETags.

use std::sync::Arc;

use indexmap::IndexMap;

use super::collection::{Collection, Extent, version};
use super::learnt::{self, Changes};
use super::reply::Fact;
use super::requests;
use crate::adapters::items::Format;
use crate::{AdapterError, Change, DeltaPage, ErrorKind, Lifetime, Listed, RowId, SyncState, Version};

/// The URL that the state belongs to.
const COLLECTION: &str = "collection";
const TOKEN: &str = "token";
/// Without a token, this and a member's name hold its ETag.
const ETAG: &str = "etag/";
/// This and a member's name say that the hub has been shown one that a date window had left out.
const SHOWN: &str = "shown/";

impl Collection<'_> {
    pub(super) fn position(&self) -> Result<SyncState, AdapterError> {
        let state = SyncState::new().with(COLLECTION, self.memo.url.as_str());
        // The server gets another chance at each full scan.
        if self.memo.refused_sync || self.memo.takes_one_at_a_time {
            self.remember(|memo| (memo.refused_sync, memo.takes_one_at_a_time) = (false, false))?;
        }
        if !self.memo.refused_sync {
            let (reply, responses) = self.ask(&requests::sync_token())?;
            if let Some(token) = responses.iter().find_map(|it| it.get(Fact::SyncToken)) {
                return Ok(state.with(
                    TOKEN,
                    reply.second_under_way(token).map_or(token.into(), |second| (second - 1).to_string()),
                ));
            }
        }
        Ok(with_etags(state, self.list()?))
    }

    pub(super) fn poll(&self, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        if state.text(COLLECTION) != Some(&self.memo.url) {
            return Err(AdapterError::cursor_expired("the position belongs to another collection"));
        }
        let mut page = match state.text(TOKEN) {
            Some(token) => self.changes_since(token)?,
            None => compare_etags(state, self.list()?),
        };
        for id in self.memo.overlooked.iter().filter(|id| state.get(&format!("{SHOWN}{id}")).is_none()) {
            page.changes.push(Change::Modify(id.clone().into()));
            page = page.set(format!("{SHOWN}{id}"), "");
        }
        Ok(page)
    }

    fn changes_since(&self, token: &str) -> Result<DeltaPage, AdapterError> {
        let key = (self.memo.url.clone(), token.to_owned());
        // Each of a calendar's contexts can use the same report, but only once.
        let known = learnt::with(self.client.call, |it| {
            it.reports.get_mut(&key).and_then(|(report, had)| had.insert(self.format).then(|| report.clone()))
        });
        let report = known.map_or_else(|| self.report(token).map(Arc::new), Ok)?;
        if self.format != Format::Card {
            learnt::with(self.client.call, |it| {
                it.reports.entry(key).or_insert((report.clone(), [self.format].into())).0 = report.clone()
            });
        }
        let changes = report.members.iter().map(|(id, member)| {
            let version = member.get(Fact::Etag).map(version);
            match member.is_missing() || !self.may_hold(member) || self.is_other_kind(id, version.as_ref()) {
                true => Change::Delete(id.clone()),
                false => Change::Modify(Listed::Id(id.clone(), version)),
            }
        });
        let page = DeltaPage::new(changes).set(TOKEN, report.token.as_str());
        Ok(if report.has_more { page.more() } else { page })
    }

    fn report(&self, token: &str) -> Result<Changes, AdapterError> {
        let reply = self.client.send(&self.url, &requests::changes_since(self.format, token))?;
        let whole = match reply.status {
            404 => return Err(self.missing()),
            400..=407 | 409..=422 | 501 | 507 => {
                let verdict = reply.verdict();
                let is_stale = verdict.contains("valid-sync-token") || reply.status == 410;
                return Err(if is_stale {
                    AdapterError::cursor_expired(verdict)
                } else {
                    self.refusal(verdict)
                });
            }
            _ => reply.multistatus()?,
        };
        let (members, extent) = match self.members(&reply, whole.responses) {
            Err(error) if error.kind() == ErrorKind::Retry => {
                return Err(self.refusal(error.to_string()));
            }
            members => members?,
        };
        let next = whole.sync_token.filter(|next| extent == Extent::Whole || next != token);
        let next = next.ok_or_else(|| self.refusal("the server gave no new sync token".into()))?;
        Ok(Changes { members, token: next, has_more: extent == Extent::Truncated })
    }

    /// Asks for a full scan, after which ETags are compared.
    fn refusal(&self, why: String) -> AdapterError {
        let noted = self.remember(|memo| memo.refused_sync = true);
        noted.err().unwrap_or_else(|| AdapterError::cursor_expired(why))
    }
}

/// A position that has these members' versions.
pub(super) fn with_etags(state: SyncState, listed: IndexMap<RowId, Option<Version>>) -> SyncState {
    listed.into_iter().fold(state, |state, (id, etag)| state.with(entry(id.as_str()), text(etag.as_ref())))
}

/// What has changed since such a position.
pub(super) fn compare_etags(state: &SyncState, listed: IndexMap<RowId, Option<Version>>) -> DeltaPage {
    let mut page = DeltaPage::default();
    for (name, ..) in state.iter() {
        if let Some(id) = name.strip_prefix(ETAG).filter(|id| !listed.contains_key(*id)) {
            page.changes.push(Change::Delete(id.into()));
            page.state.remove(name);
        }
    }
    for (id, etag) in listed {
        let name = entry(id.as_str());
        if etag.is_none() || state.text(&name) != Some(text(etag.as_ref())) {
            page.state.set(name, text(etag.as_ref()), Lifetime::Lasting);
            page.changes.push(Change::Modify(Listed::Id(id, etag)));
        }
    }
    page
}

fn entry(id: &str) -> String {
    format!("{ETAG}{id}")
}

fn text(etag: Option<&Version>) -> &str {
    etag.map_or("", Version::as_str)
}
