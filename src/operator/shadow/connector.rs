//! A connector that reads its system, and only pretends to write.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::config::Domain;
use crate::connector::delta::{DeltaPage, DeltaSource, Feed, SyncState};
use crate::connector::{
    AdapterError, Call, Capabilities, Connector, Fields, Folder, FolderWrite, Outcome, Page, Read, Row, Write,
};
use crate::record::{AccountId, DomainName, PageToken, Patch, Record, RowId, Target};
use crate::session::setup::Setup;

#[derive(Clone)]
struct Real {
    setup: Arc<Setup>,
    /// Its place among the hub's connectors.
    at: usize,
}

pub struct Pretence {
    real: Real,
    feeds: [Unacknowledged; 2],
    contexts: Mutex<Contexts>,
    /// The folders that it has pretended to make, each with its account and one of its domains.
    made: Mutex<Vec<(AccountId, DomainName, Folder)>>,
}

type Contexts = HashMap<(AccountId, DomainName, Option<Target>), Written>;

#[derive(Default)]
struct Written {
    /// `None` for a deleted row.
    rows: HashMap<RowId, Option<Row>>,
    count: u64,
}

/// A feed that is never told to discard anything.
struct Unacknowledged(Real, Feed);

impl Real {
    fn connector(&self) -> &dyn Connector {
        &*self.setup.connectors[self.at].connector
    }

    fn source(&self, call: &Call<'_>) -> Result<&dyn DeltaSource, AdapterError> {
        self.connector().delta_source(call).ok_or_else(|| AdapterError::cursor_expired("the feed has gone"))
    }
}

impl Pretence {
    pub fn new(setup: &Arc<Setup>, at: usize) -> Self {
        let real = Real { setup: setup.clone(), at };
        let feeds = [Feed::Current, Feed::Log].map(|feed| Unacknowledged(real.clone(), feed));
        Self { real, feeds, contexts: Mutex::default(), made: Mutex::default() }
    }

    fn made(&self, call: &Call<'_>) -> Vec<Folder> {
        let made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        made.iter()
            .filter(|(account, domain, _)| account == call.account() && domain == call.domain().name())
            .map(|(.., folder)| folder.clone())
            .collect()
    }

    /// Whether the system knows nothing of the call's folder.
    fn is_made(&self, call: &Call<'_>) -> bool {
        self.made(call).iter().any(|folder| Some(&folder.target) == call.target())
    }

    fn with_written<T>(&self, call: &Call<'_>, work: impl FnOnce(&mut Written) -> T) -> T {
        self.written_at(call, call.target(), work)
    }

    fn written_at<T>(
        &self,
        call: &Call<'_>,
        target: Option<&Target>,
        work: impl FnOnce(&mut Written) -> T,
    ) -> T {
        let mut contexts: MutexGuard<'_, Contexts> =
            self.contexts.lock().unwrap_or_else(PoisonError::into_inner);
        work(
            contexts
                .entry((call.account().clone(), call.domain().name().clone(), target.cloned()))
                .or_default(),
        )
    }
}

impl Written {
    /// `found` is the row that the write names, if its precondition has to be checked.
    fn apply(&mut self, write: &Write, found: Option<&Read>) -> Outcome {
        let number = self.count + 1;
        let (id, expected, fields) = match write {
            Write::Create(create) => (format!("(new row {number})").into(), None, Some(&create.fields)),
            Write::Update(update) => (update.id.clone(), update.expected.as_ref(), Some(&update.fields)),
            Write::Delete(delete) => (delete.id.clone(), delete.expected.as_ref(), None),
        };
        match found {
            Some(Read::Absent | Read::Withdrawn) => return Outcome::Gone,
            Some(Read::Found(row)) if row.version.is_none() || row.version.as_ref() == expected => {}
            Some(_) => return Outcome::Mismatch,
            None => {}
        }
        let row = Row::new(&id, fields.cloned().unwrap_or_default()).version(format!("(write {number})"));
        self.count = number;
        self.rows.insert(id, fields.map(|_| row.clone()));
        Outcome::done(row)
    }
}

impl Connector for Pretence {
    /// A context is listed before it is written to.
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        if self.is_made(call) { Ok(Page::default()) } else { self.real.connector().list(call, page) }
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let own: Vec<_> =
            self.with_written(call, |it| ids.iter().map(|id| it.rows.get(id).cloned()).collect());
        let others =
            Vec::from_iter(ids.iter().zip(&own).filter(|(_, own)| own.is_none()).map(|(id, _)| id.clone()));
        let real = if others.is_empty() || self.is_made(call) {
            vec![Read::Absent; others.len()]
        } else {
            self.real.connector().read(call, &others)?
        };
        // A wrong number of answers stays wrong, for the session to notice.
        let mut real = real.into_iter();
        let mut answers =
            Vec::from_iter(own.into_iter().filter_map(|own| own.map(Read::from).or_else(|| real.next())));
        answers.extend(real);
        Ok(answers)
    }

    /// Preconditions are checked against the system, because a feed may not have reported an edit yet.
    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let guarded = |write: &Write| match write {
            Write::Update(update) => update.expected.as_ref().map(|_| update.id.clone()),
            Write::Delete(delete) => delete.expected.as_ref().map(|_| delete.id.clone()),
            Write::Create(_) => None,
        };
        let ids = Vec::from_iter(writes.iter().filter_map(guarded));
        let found: HashMap<&RowId, Read> = ids.iter().zip(self.read(call, &ids)?).collect();
        Ok(self.with_written(call, |written| {
            writes
                .iter()
                .map(|write| written.apply(write, guarded(write).and_then(|id| found.get(&id))))
                .collect()
        }))
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        if self.is_made(call) { Ok(Capabilities::new()) } else { self.real.connector().capabilities(call) }
    }

    fn delta_source(&self, call: &Call<'_>) -> Option<&dyn DeltaSource> {
        let feed = self.real.connector().delta_source(call).filter(|_| !self.is_made(call))?.feed();
        Some(self.feeds.iter().find(|source| source.1 == feed)?)
    }

    fn supports(&self, domain: &Domain) -> bool {
        self.real.connector().supports(domain)
    }

    fn fields(&self, domain: &Domain) -> Fields {
        self.real.connector().fields(domain)
    }

    fn folders(&self, call: &Call<'_>) -> Result<Vec<Folder>, AdapterError> {
        Ok([self.real.connector().folders(call)?, self.made(call)].concat())
    }

    fn write_folder(&self, call: &Call<'_>, write: &FolderWrite) -> Result<Target, AdapterError> {
        let FolderWrite::Make { id, look, domains } = write else {
            return Ok(call.target().cloned().unwrap_or_default());
        };
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        let folder =
            Folder { look: look.clone(), ..Folder::with_id(format!("(new folder {})", made.len()), id) };
        made.extend(
            domains.iter().map(|domain| (call.account().clone(), domain.name().clone(), folder.clone())),
        );
        Ok(folder.target)
    }

    fn move_rows(
        &self,
        call: &Call<'_>,
        ids: &[RowId],
        to: Option<&Target>,
    ) -> Result<Vec<Option<RowId>>, AdapterError> {
        let moved = |read| {
            let Read::Found(row) = read else { return None };
            let id = RowId::from(format!("{} (moved)", row.id));
            self.with_written(call, |written| written.rows.insert(row.id.clone(), None));
            self.written_at(call, to, |written| {
                written.rows.insert(id.clone(), Some(Row { id: id.clone(), ..row }))
            });
            Some(id)
        };
        Ok(self.read(call, ids)?.into_iter().map(moved).collect())
    }

    fn undo_damage(&self, domain: &Domain, last: &Record, read: &Record) -> Patch {
        self.real.connector().undo_damage(domain, last, read)
    }

    fn moved(&self, call: &Call<'_>, missing: &[RowId]) -> Result<Vec<(RowId, RowId)>, AdapterError> {
        self.real.connector().moved(call, missing)
    }
}

impl DeltaSource for Unacknowledged {
    fn feed(&self) -> Feed {
        self.1
    }

    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        self.0.source(call)?.position(call)
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        self.0.source(call)?.poll(call, state)
    }
}
