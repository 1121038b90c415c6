//! The ids of the entries that have changed: from RFC 4533, or from Active Directory's DirSync.
//!
//! Neither tells of the entries that move with their unit, so a position also keeps a digest of the units' names.

use std::collections::BTreeMap;
use std::hash::Hasher;

use siphasher::sip::SipHasher;
use uuid::Uuid;

use super::Removal;
use super::client::controls::{self, SyncNews};
use super::client::{Code, Done, Filter, Reply, Request, Scope, Search};
use super::listing::{Listing, Range};
use super::reads::Access;
use super::removal::is_disabled;
use crate::{AdapterError, Change, DeltaPage, ErrorKind, RowId, SyncState};

const COOKIE: &str = "cookie";
const UNITS: &str = "units";
/// Not empty where an account of Active Directory's may have been enabled since the state before.
const ENABLED: &str = "enabled";
/// Why there is no cookie.
const REFUSAL: &str = "refusal";
/// RFC 4533 has no pages, and beyond this many changes a scan is no slower.
const MOST_CHANGES: usize = 50_000;

impl Access<'_> {
    /// If the server has no feed for this account, the position expires at once and says why.
    pub fn position(&mut self) -> Result<SyncState, AdapterError> {
        let state = SyncState::new()
            .with(UNITS, self.units()?)
            .with(ENABLED, flag(self.layout.is_active_directory()));
        let cookie =
            if self.layout.is_active_directory() { self.dir_sync_position() } else { self.sync_position() };
        match cookie {
            Ok(cookie) => Ok(state.with(COOKIE, cookie)),
            Err(error) if error.kind() == ErrorKind::CursorExpired => {
                Ok(state.with(REFUSAL, error.to_string()))
            }
            Err(error) => Err(error),
        }
    }

    pub fn poll(&mut self, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let expired = |why: &str| AdapterError::cursor_expired(why.to_owned());
        let cookie = state
            .get(COOKIE)
            .ok_or_else(|| expired(state.text(REFUSAL).unwrap_or("the feed has no position yet")))?;
        let page =
            if self.layout.is_active_directory() { self.dir_sync(cookie)? } else { self.sync(cookie)? };
        if !page.more && state.text(UNITS) != Some(&self.units()?) {
            return Err(expired("a unit was made, moved, renamed or removed"));
        }
        Ok(page)
    }

    pub fn acknowledge(&mut self, state: &SyncState) -> Result<(), AdapterError> {
        let has_marks = !matches!(self.layout.entries.removal, Removal::Mark { .. });
        if has_marks && state.text(ENABLED) == Some(flag(true)) { self.unmark_enabled() } else { Ok(()) }
    }

    fn units(&mut self) -> Result<String, AdapterError> {
        let classes = ["organizationalUnit", "organization", "container", "locality", "domain"];
        let filter = Filter::Or(classes.iter().map(|class| Filter::equal("objectClass", class)).collect());
        let units = Listing::new(Search::new(
            self.layout.base,
            Scope::Subtree,
            filter,
            &[self.layout.id_attribute()],
        ))
        .all(self)?;
        let units = units
            .iter()
            .map(|unit| Ok((self.layout.uuid_of(unit)?, &unit.dn)))
            .collect::<Result<BTreeMap<_, _>, AdapterError>>()?;
        let mut hasher = SipHasher::new();
        units.into_iter().for_each(|(id, dn)| {
            [id.as_bytes(), dn.as_bytes()].into_iter().for_each(|bytes| hasher.write(bytes))
        });
        Ok(format!("{:016x}", hasher.finish()))
    }

    /// A sync of no entries gives the cookie alone.
    fn sync_position(&mut self) -> Result<Vec<u8>, AdapterError> {
        if !self.layout.server.supports(controls::SYNC) {
            return Err(AdapterError::cursor_expired(
                "the server keeps no log of changes (OpenLDAP's overlay syncprov)",
            ));
        }
        let nothing =
            Search::new(self.layout.base, Scope::Subtree, self.layout.with_ids(&[Uuid::nil()]), &[]);
        let done = self.connection.run(&Request::Search(&nothing), &[controls::sync(None)])?;
        check(&done)?;
        SyncNews::of_done(&done.controls)?
            .cookie
            .filter(|cookie| !cookie.is_empty())
            .ok_or_else(|| AdapterError::cursor_expired("the server gave no position in its log"))
    }

    /// With paging, slapd would end a sync early and call that success. So if the size limit cuts it short, it is made for
    /// ranges of ids. The first cookie that comes is the earliest, and misses nothing.
    fn sync(&mut self, cookie: &[u8]) -> Result<DeltaPage, AdapterError> {
        let all = Search::new(self.layout.base, Scope::Subtree, self.layout.filter.clone(), &[]);
        let (mut ranges, mut next_cookie, mut exists) = (vec![Range::ALL], None, BTreeMap::new());
        let mut has_news = false;
        while let Some(range) = ranges.pop() {
            let (search, mut last_cookie) =
                (if range == Range::ALL { all.clone() } else { all.narrowed(range.filter()) }, None);
            let mut has_entries = false;
            let mut note = |news: SyncNews| {
                if news.lists_the_present || exists.len() > MOST_CHANGES {
                    return Err(AdapterError::cursor_expired(
                        "the server's log of changes does not reach back so far",
                    ));
                }
                exists.extend(news.changed.into_iter().map(|id| (id, true)));
                // An entry that is outside the range is called deleted too.
                news.deleted.into_iter().for_each(|id| _ = exists.entry(id).or_insert(false));
                last_cookie = news.cookie.or(last_cookie.take());
                Ok(())
            };
            let done = self.connection.exchange(
                &Request::Search(&search),
                &[controls::sync(Some(cookie))],
                |message| match &message.reply {
                    Reply::Entry(_) => {
                        has_entries = true;
                        note(SyncNews::of_entry(&message.controls)?)
                    }
                    Reply::Intermediate(value) => note(SyncNews::of_intermediate(value)?),
                    _ => Ok(()),
                },
            )?;
            if let Some(halves) = range.halves().filter(|_| done.code == Code::SIZE_LIMIT && has_entries) {
                ranges.extend(halves);
                continue;
            }
            check(&done)?;
            note(SyncNews::of_done(&done.controls)?)?;
            has_news |= last_cookie.is_some();
            // slapd sends an empty one while an unfinished write holds its position back. With that it would tell of no delete.
            next_cookie
                .get_or_insert(last_cookie.filter(|it| !it.is_empty()).unwrap_or_else(|| cookie.into()));
        }
        let next_cookie = next_cookie.unwrap_or_else(|| cookie.into());
        if has_news {
            exists.extend(
                self.changed_past(&next_cookie)?.into_iter().map(|id| (id.as_bytes().to_vec(), true)),
            );
        }
        let changes = exists
            .iter()
            .map(|(id, exists)| Ok(change(Uuid::from_slice(id)?, *exists)))
            .collect::<Result<Vec<_>, uuid::Error>>();
        Ok(DeltaPage::new(changes.map_err(AdapterError::retry)?).set(COOKIE, next_cookie))
    }

    /// When two writes finish out of order, slapd's position stays at the earlier one, and a sync leaves out the later
    /// until the server's next write. So those are looked for by the time that slapd puts in its cookie.
    fn changed_past(&mut self, cookie: &[u8]) -> Result<Vec<Uuid>, AdapterError> {
        let cookie = String::from_utf8_lossy(cookie);
        let times =
            cookie.split(',').filter_map(|part| part.strip_prefix("csn=")).flat_map(|it| it.split(';'));
        let Some(latest) = times.max() else { return Ok(Vec::new()) };
        let filter = self.layout.filter.and(Filter::above("entryCSN", latest));
        let search = Search::new(self.layout.base, Scope::Subtree, filter, &[self.layout.id_attribute()]);
        Listing::new(search).all(self)?.iter().map(|entry| self.layout.uuid_of(entry)).collect()
    }

    fn dir_sync_position(&mut self) -> Result<Vec<u8>, AdapterError> {
        let nothing = Search { filter: self.layout.with_ids(&[Uuid::nil()]), ..self.whole_domain() };
        let (mut more, mut cookie) = (true, Vec::new());
        while more {
            let done = self.connection.run(&Request::Search(&nothing), &[controls::dir_sync(&cookie)])?;
            check(&done)?;
            (more, cookie) = controls::dir_sync_done(&done.controls)?;
        }
        Ok(cookie)
    }

    fn dir_sync(&mut self, cookie: &[u8]) -> Result<DeltaPage, AdapterError> {
        let (layout, mut changes, mut is_any_enabled) = (self.layout, Vec::new(), false);
        let done = self.connection.exchange(
            &Request::Search(&self.whole_domain()),
            &[controls::dir_sync(cookie)],
            |message| {
                if let Reply::Entry(entry) = message.reply {
                    is_any_enabled |= is_disabled(&entry) == Some(false);
                    changes.push(change(layout.uuid_of(&entry)?, !entry.has("isDeleted", "TRUE")));
                }
                Ok(())
            },
        )?;
        check(&done)?;
        let (more, cookie) = controls::dir_sync_done(&done.controls)?;
        let page = DeltaPage::new(changes).set(COOKIE, cookie).set(ENABLED, flag(is_any_enabled));
        Ok(if more { page.more() } else { page })
    }

    /// DirSync works only from the top. It tells of an entry when one of the attributes changes, and `name` does in a move.
    fn whole_domain(&self) -> Search {
        let layout = self.layout;
        let mut attributes =
            [layout.wanted(), layout.filter.attributes(), vec!["name", "isDeleted"]].concat();
        attributes.retain(|name| !name.is_empty());
        Search::new(layout.server.root_of(layout.base), Scope::Subtree, Filter::any(), &attributes)
    }
}

/// Whatever the server refuses for good, a scan can do without.
fn check(done: &Done) -> Result<(), AdapterError> {
    done.check_as(ErrorKind::CursorExpired, "tell what has changed")
}

fn change(id: Uuid, exists: bool) -> Change {
    let id = RowId::from(id.to_string());
    if exists { Change::Modify(id.into()) } else { Change::Delete(id) }
}

fn flag(is_set: bool) -> &'static str {
    if is_set { "yes" } else { "" }
}
