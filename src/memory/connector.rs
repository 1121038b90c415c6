//! The in-memory connector.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use super::quirks::{Fault, Listing, Quirks};
use super::{MemoryFolder, lock};
use crate::connector::delta::{Change, DeltaPage, DeltaSource, Feed, SyncState};
use crate::connector::{
    AdapterError, Call, Capabilities, Connector, Creates, Fidelity, Folder, FolderWrite, Listed, Look,
    Outcome, Page, Read, Row, Versions, Write,
};
use crate::record::{AccountId, DomainName, FieldName, PageToken, Record, RowId, Target, Value};

/// A system in memory, for tests and examples. Its clones are the same system.
///
/// It starts as the best kind: exact, with never-repeating versions, keyed creates and a feed. Its
/// other methods take those away, or make it fail.
///
/// ```
/// use hubsync::{MemoryConnector, Versions};
///
/// let phone = MemoryConnector::new().cuts("note", 20).drops("birthday").versions(Versions::None).without_feed();
/// phone.folder("ada", "contacts").add([("full_name", "Charles Babbage")]);
/// ```
#[derive(Clone, Default)]
pub struct MemoryConnector(Arc<Mutex<System>>);

#[derive(Default)]
struct System {
    quirks: Quirks,
    folders: BTreeMap<(AccountId, DomainName, Option<Target>), MemoryFolder>,
    /// The look of each folder that has been given one, whatever its domains.
    looks: BTreeMap<(AccountId, Target), Look>,
    /// Calls for these fail, until they are made again. Their parts are kept, so that no version or token is given twice.
    removed: BTreeMap<(AccountId, Target), BTreeMap<DomainName, MemoryFolder>>,
    late: Vec<(MemoryFolder, AccountId, Write)>,
    calls: Calls,
}

/// What the hub has asked of a [`MemoryConnector`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Calls {
    /// Pages of listings.
    pub lists: u64,
    /// Pages of the feed.
    pub polls: u64,
    /// Rows named in those pages.
    pub rows_listed: u64,
    /// Calls to `read`.
    pub reads: u64,
    /// Ids in those calls.
    pub rows_read: u64,
    /// Calls to `write`.
    pub writes: u64,
    /// Writes in those calls.
    pub rows_written: u64,
}

impl MemoryConnector {
    /// An empty system.
    pub fn new() -> Self {
        Self::default()
    }

    /// An account's usual folder for a domain.
    pub fn folder(&self, account: impl Into<AccountId>, domain: impl Into<DomainName>) -> MemoryFolder {
        lock(&self.0).folder(account.into(), domain.into(), None)
    }

    /// The folder that a context with this target syncs. It is made if it is not there.
    pub fn folder_at(
        &self,
        account: impl Into<AccountId>,
        domain: impl Into<DomainName>,
        target: impl Into<Target>,
    ) -> MemoryFolder {
        lock(&self.0).folder(account.into(), domain.into(), Some(target.into()))
    }

    /// The folders of an account that have a target, as its user sees them.
    pub fn folders_of(&self, account: impl Into<AccountId>, domain: impl Into<DomainName>) -> Vec<Folder> {
        let (system, domain) = (lock(&self.0), domain.into());
        let owner = system.owner(account.into());
        let own = system
            .folders
            .keys()
            .filter(|(account, its_domain, _)| *account == owner && *its_domain == domain);
        let describe = |target: &Target| {
            let look = system.looks.get(&(owner.clone(), target.clone())).cloned().unwrap_or_default();
            let folder =
                Folder::with_id(target, target.as_str()).name(look.name.as_deref().unwrap_or_default());
            let counts = system.parts(&owner, target).map(|part| {
                let rows = lock(&part.0);
                format!("{}.{} ", rows.generation, rows.changes)
            });
            Folder { look, version: Some(counts.collect::<String>().into()), ..folder }
        };
        own.filter_map(|(_, _, target)| target.as_ref()).map(describe).collect()
    }

    /// Names a folder, as its user would.
    pub fn name_folder(&self, account: impl Into<AccountId>, target: impl Into<Target>, name: &str) {
        let mut system = lock(&self.0);
        let key = (system.owner(account.into()), target.into());
        system.looks.entry(key).or_default().name = Some(name.into());
    }

    /// Removes a folder with all its rows, in every domain, as its user would.
    pub fn remove_folder(&self, account: impl Into<AccountId>, target: impl Into<Target>) {
        lock(&self.0).remove(account.into(), target.into());
    }

    /// All accounts have the same folders, as in a team's CRM. See [`MemoryFolder::withdraw`].
    #[must_use]
    pub fn shared(self) -> Self {
        self.with(|quirks| quirks.is_shared = true)
    }

    /// It changes every row that the hub writes, and declares no more than that it is not exact.
    #[must_use]
    pub fn alters(self, alter: impl Fn(&mut Record) + Send + Sync + 'static) -> Self {
        self.with(|quirks| {
            quirks.capabilities.fidelity = Fidelity::Alters;
            quirks.alterations.push(Arc::new(alter));
        })
    }

    /// It silently cuts a field's text to this many characters, or its bytes or list to this length.
    #[must_use]
    pub fn cuts(self, field: impl Into<FieldName>, length: usize) -> Self {
        let field = field.into();
        self.alters(move |fields| {
            let cut = match fields.get(&field) {
                Some(Value::Text(text)) => text.chars().take(length).collect::<String>().into(),
                Some(Value::Bytes(bytes)) => Value::Bytes(bytes.get(..length).unwrap_or(bytes).into()),
                Some(Value::List(elements)) => Value::list(elements.iter().take(length)),
                _ => return,
            };
            fields.insert(&field, cut);
        })
    }

    /// It silently drops a field.
    #[must_use]
    pub fn drops(self, field: impl Into<FieldName>) -> Self {
        let field = field.into();
        self.alters(move |fields| drop(fields.remove(&field)))
    }

    /// It gives a field this value when it is sent none.
    #[must_use]
    pub fn adds_default(self, field: impl Into<FieldName>, value: impl Into<Value>) -> Self {
        let (field, value) = (field.into(), value.into());
        self.alters(move |fields| {
            if fields.get(&field).is_none() {
                fields.insert(&field, &value);
            }
        })
    }

    /// It rejects the writes for which `reason` gives one.
    #[must_use]
    pub fn rejects(self, reason: impl Fn(&Write) -> Option<String> + Send + Sync + 'static) -> Self {
        self.with(|quirks| quirks.rejection = Some(Arc::new(reason)))
    }

    /// It ignores create keys and numbers its rows itself, so a repeated create makes a second row.
    #[must_use]
    pub fn assigns_ids(self) -> Self {
        self.with(|quirks| quirks.capabilities.creates = Creates::Unkeyed)
    }

    /// It has this kind of versions.
    #[must_use]
    pub fn versions(self, versions: Versions) -> Self {
        self.with(|quirks| quirks.capabilities.versions = versions)
    }

    /// It has no feed.
    #[must_use]
    pub fn without_feed(self) -> Self {
        self.with(|quirks| quirks.has_feed = false)
    }

    /// It cannot move a row from one folder to another.
    #[must_use]
    pub fn without_moves(self) -> Self {
        self.with(|quirks| quirks.moves_rows = false)
    }

    /// Its listings and its feed give ids and versions, but no rows.
    #[must_use]
    pub fn lists_ids(self) -> Self {
        self.with(|quirks| quirks.listing = Listing::Ids)
    }

    /// Its pages and batches hold this many rows.
    #[must_use]
    pub fn page_size(self, size: usize) -> Self {
        self.with(|quirks| (quirks.page_size, quirks.capabilities.batch_size) = (size.max(1), size))
    }

    /// Changes what it declares, such as its fields and their limits.
    #[must_use]
    pub fn declares(self, change: impl FnOnce(Capabilities) -> Capabilities) -> Self {
        self.with(|quirks| quirks.capabilities = change(quirks.capabilities.clone()))
    }

    /// Every call fails until [`come_up`](Self::come_up).
    pub fn go_down(&self) {
        lock(&self.0).quirks.down = true;
    }

    /// Ends [`go_down`](Self::go_down), and drops the faults that have not happened.
    pub fn come_up(&self) {
        let quirks = &mut lock(&self.0).quirks;
        quirks.down = false;
        quirks.faults.clear();
    }

    /// Queues a fault. Faults happen in the order in which they were queued.
    pub fn fail(&self, fault: Fault) {
        lock(&self.0).quirks.faults.push_back(fault);
    }

    /// Carries out the writes that [`Fault::Late`] delayed, where their preconditions still hold.
    pub fn land_late_writes(&self) {
        let mut system = lock(&self.0);
        for (folder, account, write) in std::mem::take(&mut system.late) {
            lock(&folder.0).write(&account, &write, &system.quirks);
        }
    }

    /// What the hub has asked since this was last called.
    pub fn take_calls(&self) -> Calls {
        std::mem::take(&mut lock(&self.0).calls)
    }

    fn with(self, change: impl FnOnce(&mut Quirks)) -> Self {
        change(&mut lock(&self.0).quirks);
        self
    }
}

impl fmt::Debug for MemoryConnector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryConnector")
            .field("folders", &lock(&self.0).folders.len())
            .finish_non_exhaustive()
    }
}

impl System {
    fn open(&mut self, call: &Call<'_>) -> Result<MemoryFolder, AdapterError> {
        self.quirks.begin_call()?;
        if call.target().is_some_and(|target| {
            self.removed.contains_key(&(self.owner(call.account().clone()), target.clone()))
        }) {
            return Err(AdapterError::misconfigured("the folder is gone"));
        }
        Ok(self.folder(call.account().clone(), call.domain().name().clone(), call.target().cloned()))
    }

    fn owner(&self, account: AccountId) -> AccountId {
        if self.quirks.is_shared { AccountId::default() } else { account }
    }

    fn folder(&mut self, account: AccountId, domain: DomainName, target: Option<Target>) -> MemoryFolder {
        let owner = self.owner(account);
        let old = target
            .as_ref()
            .and_then(|target| self.removed.remove(&(owner.clone(), target.clone()))?.remove(&domain));
        self.folders.entry((owner, domain, target)).or_insert_with(|| old.unwrap_or_default()).clone()
    }

    fn remove(&mut self, account: AccountId, target: Target) {
        let (key, mut parts) = ((self.owner(account), target), BTreeMap::new());
        let is_its = |(account, _, target): &(_, _, Option<Target>), _: &mut _| {
            *account == key.0 && target.as_ref() == Some(&key.1)
        };
        for ((_, domain, _), part) in self.folders.extract_if(.., is_its) {
            part.rows().into_iter().for_each(|(id, _)| _ = part.remove(id));
            part.expire_tokens();
            parts.insert(domain, part);
        }
        self.looks.remove(&key);
        self.removed.insert(key, parts);
    }

    /// A folder's parts, one for each of its domains.
    fn parts(&self, owner: &AccountId, target: &Target) -> impl Iterator<Item = &MemoryFolder> {
        self.folders
            .iter()
            .filter(move |((account, _, it), _)| account == owner && it.as_ref() == Some(target))
            .map(|(_, folder)| folder)
    }

    /// Fails a call that has been carried out, if its answer is to be lost.
    fn answer<T>(&mut self, value: T) -> Result<T, AdapterError> {
        let is_lost = self
            .quirks
            .faults
            .pop_front_if(|it| matches!(it, Fault::Unanswered | Fault::ReplyLostAfter(_)))
            .is_some();
        if is_lost { Err(AdapterError::retry("the connection was lost")) } else { Ok(value) }
    }

    fn listed(&self, row: Row) -> Listed {
        match self.quirks.listing {
            Listing::Rows => Listed::Row(row),
            Listing::Ids => Listed::Id(row.id, row.version),
        }
    }

    fn write(&mut self, folder: &MemoryFolder, account: &AccountId, write: &Write) -> Outcome {
        let of_one_write =
            |fault: &mut Fault| matches!(fault, Fault::Answer(_) | Fault::Unanswered | Fault::Late);
        match self.quirks.faults.pop_front_if(of_one_write) {
            Some(Fault::Answer(outcome)) => return outcome,
            Some(Fault::Late) => self.late.push((folder.clone(), account.clone(), write.clone())),
            Some(_) => _ = lock(&folder.0).write(account, write, &self.quirks),
            None => return lock(&folder.0).write(account, write, &self.quirks),
        }
        Outcome::Unknown
    }
}

fn number(text: Option<&str>) -> Result<u64, AdapterError> {
    text.and_then(|text| text.parse().ok())
        .ok_or_else(|| AdapterError::cursor_expired("the token is not one of this system's"))
}

impl Connector for MemoryConnector {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        let mut system = lock(&self.0);
        system.calls.lists += 1;
        let folder = system.open(call)?;
        system.quirks.begin_page()?;
        let (rows, from) = (lock(&folder.0), page.map_or(Ok(0), |page| number(Some(page.as_str())))?);
        let mut rest = rows.rows.range(from..).filter(|(_, row)| !rows.is_hidden(&row.id, call.account()));
        let listed = rest
            .by_ref()
            .take(system.quirks.page_size)
            .map(|(_, row)| system.listed(row.to_row(&system.quirks)));
        let page =
            Page { rows: listed.collect(), next: rest.next().map(|(place, _)| place.to_string().into()) };
        system.calls.rows_listed += page.rows.len() as u64;
        Ok(page)
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let mut system = lock(&self.0);
        system.calls.reads += 1;
        system.calls.rows_read += ids.len() as u64;
        let folder = system.open(call)?;
        let rows = lock(&folder.0);
        let read = |id| match rows.get(id) {
            Some(_) if rows.is_hidden(id, call.account()) => Read::Withdrawn,
            stored => stored.map(|row| row.to_row(&system.quirks)).into(),
        };
        Ok(ids.iter().map(read).collect())
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let mut system = lock(&self.0);
        system.calls.writes += 1;
        system.calls.rows_written += writes.len() as u64;
        let folder = system.open(call)?;
        let mut outcomes = Vec::with_capacity(writes.len());
        for write in writes {
            if system.quirks.faults.front() != Some(&Fault::ReplyLostAfter(0)) {
                outcomes.push(system.write(&folder, call.account(), write));
            }
            if let Some(Fault::ReplyLostAfter(left)) = system.quirks.faults.front_mut() {
                *left = left.saturating_sub(1);
            }
            if system.quirks.faults.pop_front_if(|fault| *fault == Fault::ReplyLostAfter(0)).is_some() {
                return Err(AdapterError::retry("the connection was lost"));
            }
        }
        Ok(outcomes)
    }

    fn capabilities(&self, _: &Call<'_>) -> Result<Capabilities, AdapterError> {
        Ok(lock(&self.0).quirks.capabilities.clone())
    }

    fn delta_source(&self, _: &Call<'_>) -> Option<&dyn DeltaSource> {
        lock(&self.0).quirks.has_feed.then_some(self)
    }

    fn folders(&self, call: &Call<'_>) -> Result<Vec<Folder>, AdapterError> {
        lock(&self.0).quirks.check_up()?;
        Ok(self.folders_of(call.account(), call.domain().name()))
    }

    fn write_folder(&self, call: &Call<'_>, write: &FolderWrite) -> Result<Target, AdapterError> {
        let mut system = lock(&self.0);
        system.quirks.begin_call()?;
        let (owner, mut target) =
            (system.owner(call.account().clone()), call.target().cloned().unwrap_or_default());
        match write {
            FolderWrite::Make { id, look, domains } => {
                let mut ids = std::iter::once(id.clone())
                    .chain((2..=u32::MAX).map(|number| format!("{id}-{number}")))
                    .map(Target::from);
                target = ids.find(|it| system.parts(&owner, it).next().is_none()).unwrap_or(target);
                domains
                    .iter()
                    .for_each(|it| _ = system.folder(owner.clone(), it.name().clone(), Some(target.clone())));
                system.looks.insert((owner, target.clone()), look.clone());
            }
            _ if system.parts(&owner, &target).next().is_none() => {
                return Err(AdapterError::retry("the folder is gone"));
            }
            FolderWrite::Change(changes) => {
                let look = system.looks.entry((owner, target.clone())).or_default();
                *look = look.with(changes);
            }
            FolderWrite::Remove if system.parts(&owner, &target).all(MemoryFolder::is_empty) => {
                system.remove(owner, target.clone())
            }
            FolderWrite::Remove => return Err(AdapterError::rejected("it is not empty")),
        }
        system.answer(target)
    }

    fn move_rows(
        &self,
        call: &Call<'_>,
        ids: &[RowId],
        to: Option<&Target>,
    ) -> Result<Vec<Option<RowId>>, AdapterError> {
        let mut system = lock(&self.0);
        let from = system.open(call)?;
        let key = (system.owner(call.account().clone()), call.domain().name().clone(), to.cloned());
        let to = system.folders.get(&key).filter(|_| system.quirks.moves_rows).cloned();
        let moved = ids.iter().map(|id| Some(to.as_ref()?.add(from.remove(id)?))).collect();
        system.answer(moved)
    }
}

impl DeltaSource for MemoryConnector {
    fn feed(&self) -> Feed {
        Feed::Current
    }

    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        let folder = lock(&self.0).open(call)?;
        let rows = lock(&folder.0);
        Ok(SyncState::new()
            .with("generation", rows.generation.to_string())
            .with("change", rows.changes.to_string()))
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let mut system = lock(&self.0);
        system.calls.polls += 1;
        let folder = system.open(call)?;
        let rows = lock(&folder.0);
        let mut last = number(state.text("change"))?;
        if number(state.text("generation"))? != rows.generation || last > rows.changes {
            return Err(AdapterError::cursor_expired("the token has expired"));
        }
        let mut rest = rows.log.range(last + 1..);
        let mut page = DeltaPage::new(rest.by_ref().take(system.quirks.page_size).map(|(change, id)| {
            last = *change;
            match rows.get(id).filter(|_| !rows.is_hidden(id, call.account())) {
                Some(row) => Change::Modify(system.listed(row.to_row(&system.quirks))),
                None => Change::Delete(id.clone()),
            }
        }));
        page.more = rest.next().is_some();
        system.calls.rows_listed += page.changes.len() as u64;
        Ok(page.set("change", last.to_string()))
    }
}
