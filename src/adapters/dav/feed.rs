//! A collection's changes: by sync token (RFC 6578), or else by comparing ETags.

use super::collection::{Collection, Extent, version};
use super::remembered::Memo;
use super::reply::Fact;
use super::requests;
use crate::{AdapterError, Change, DeltaPage, ErrorKind, Lifetime, Listed, SyncState, Version};

/// The URL that the state belongs to.
const COLLECTION: &str = "collection";
const TOKEN: &str = "token";
/// Without a token, this and a member's name hold its ETag.
const ETAG: &str = "etag/";

impl Collection<'_> {
    pub(super) fn position(&self) -> Result<SyncState, AdapterError> {
        let state = SyncState::new().with(COLLECTION, self.memo.url.as_str());
        if self.memo.refused_sync {
            // The server gets another chance at the next full scan.
            self.remembered.set(Some(Memo { refused_sync: false, ..self.memo.clone() }))?;
        } else if let Some(token) =
            self.ask(&requests::sync_token())?.1.iter().find_map(|r| r.get(Fact::SyncToken))
        {
            return Ok(state.with(TOKEN, token));
        }
        let etags = self.list()?.into_iter();
        Ok(etags.fold(state, |state, (id, etag)| state.with(entry(id.as_str()), text(etag.as_ref()))))
    }

    pub(super) fn poll(&self, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        if state.text(COLLECTION) != Some(&self.memo.url) {
            return Err(AdapterError::cursor_expired("the position belongs to another collection"));
        }
        state.text(TOKEN).map_or_else(|| self.compare_etags(state), |token| self.changes_since(token))
    }

    fn changes_since(&self, token: &str) -> Result<DeltaPage, AdapterError> {
        let reply = self.client.send(&self.url, &requests::changes_since(token))?;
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
        let changes = members.into_iter().map(|(id, member)| match member.is_missing() {
            true => Change::Delete(id),
            false => Change::Modify(Listed::Id(id, member.get(Fact::Etag).map(version))),
        });
        let page = DeltaPage::new(changes).set(TOKEN, next);
        Ok(if extent == Extent::Truncated { page.more() } else { page })
    }

    /// Asks for a full scan, after which ETags are compared.
    fn refusal(&self, why: String) -> AdapterError {
        let noted = self.remembered.set(Some(Memo { refused_sync: true, ..self.memo.clone() }));
        noted.err().unwrap_or_else(|| AdapterError::cursor_expired(why))
    }

    fn compare_etags(&self, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let (listed, mut page) = (self.list()?, DeltaPage::default());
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
        Ok(page)
    }
}

fn entry(id: &str) -> String {
    format!("{ETAG}{id}")
}

fn text(etag: Option<&Version>) -> &str {
    etag.map_or("", Version::as_str)
}
