//! One file that holds all of a context's items.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::contents::{Contents, Entry, Naming, Revision, Step};
use super::memo::Memo;
use super::reader::{LARGE_BYTES, Reader};
use super::sightings::{Sighted, Sightings};
use super::snapshot::Snapshot;
use super::writing::id_of;
use crate::adapters::files::{self, Verdict, failure, mistake};
use crate::adapters::items::{self, Format, Item};
use crate::adapters::parallel;
use crate::{AdapterError, Call, Listed, Outcome, Page, PageToken, Read, Receipt, Record, Row, RowId, Write};

const MOST_BYTES: u64 = 1 << 30;
const PAGE_ITEMS: usize = 10_000;
const UNREADABLE: &str = "has nothing in it that can be read; mend it first";

/// The file as it was last read or written, so that each page and batch need not parse it again.
#[derive(Default)]
pub(super) struct Cache(Mutex<Option<Loaded>>);

#[derive(Clone)]
struct Loaded {
    snapshot: Arc<Snapshot>,
    contents: Arc<Contents>,
}

pub(super) struct Single<'a> {
    pub path: PathBuf,
    pub format: Format,
    pub cache: &'a Cache,
    pub reader: &'a Reader,
    pub sightings: &'a Sightings,
}

/// Broken items are listed under these ids, so that they are reported.
fn broken_id(number: usize) -> String {
    format!("(broken item {})", number + 1)
}

fn row(key: &str, entry: &Entry) -> Row {
    Row::new(key, entry.item.to_record()).version(entry.version())
}

impl Single<'_> {
    fn load(&self, call: &Call<'_>) -> Result<Loaded, AdapterError> {
        if let Some(why) = self.reader.refusal(&self.path) {
            return Err(mistake(&self.path, why));
        }
        let stamp = self.reader.stamp(&self.path);
        let mut cache = self.cache.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut loaded = match cache.clone() {
            Some(loaded) if stamp.is_some() && loaded.snapshot.stamp == stamp => loaded,
            earlier => self.read_file(earlier)?,
        };
        *cache = Some(loaded.clone());
        self.check(call, &loaded)?;
        loaded.contents = self.reader.follow_renames(&self.path, loaded.contents);
        Ok(loaded)
    }

    fn read_file(&self, earlier: Option<Loaded>) -> Result<Loaded, AdapterError> {
        let failure = |error| failure(&self.path, "read", &error);
        let snapshot = self.reader.snapshot(&self.path, MOST_BYTES).map_err(failure)?;
        let snapshot = Arc::new(snapshot.ok_or_else(|| failure(io::ErrorKind::NotFound.into()))?);
        if let Some(earlier) = earlier.as_ref().filter(|earlier| earlier.snapshot.bytes == snapshot.bytes) {
            return Ok(Loaded { snapshot, contents: earlier.contents.clone() });
        }
        let refuse = |why| mistake(&self.path, self.reader.refuse(&self.path, &snapshot, why));
        let naming = Naming::Always(earlier.as_ref().map(|earlier| &*earlier.contents));
        let contents = Contents::parse(self.format, &snapshot.bytes, naming)
            .map_err(|fault| refuse(format!("cannot be read: {fault}")))?;
        // A small file may be one broken item, which is reported as that.
        match contents.why_unreadable().filter(|_| snapshot.bytes.len() >= LARGE_BYTES) {
            Some(fault) => Err(refuse(format!("{UNREADABLE}: {fault}"))),
            None => Ok(Loaded { snapshot, contents: contents.into() }),
        }
    }

    /// Refuses a file that has been cut to nothing.
    fn check(&self, call: &Call<'_>, Loaded { snapshot, .. }: &Loaded) -> Result<(), AdapterError> {
        // One file has no buckets, so its memo only says whether it has had any bytes.
        let mut memo = Memo::load(call, &self.path, self.format);
        match (snapshot.bytes.is_empty(), std::mem::replace(&mut memo.sums[0], 1) == 1) {
            (true, true) => Err(mistake(
                &self.path,
                "has been cut to nothing. Restore it, or put a blank line in it if its items are meant to go",
            )),
            (false, false) => {
                memo.save(call);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        if page.is_none() {
            files::sweep_beside(&self.path);
        }
        let (loaded, start) = (self.load(call)?, start_of(page)?);
        let (Contents { entries, faults, .. }, end) = (&*loaded.contents, start.saturating_add(PAGE_ITEMS));
        if page.is_none() {
            self.sightings.start(call, &self.path, self.format, entries.keys().map(String::as_str));
        }
        let sound = entries.iter().skip(start).take(PAGE_ITEMS);
        let sound = sound.map(|(key, entry)| Listed::Id(key.into(), Some(entry.version())));
        if end < entries.len() {
            return Ok(Page::new(sound).next(Some(end.to_string())));
        }
        Ok(Page::new(sound.chain((0..faults.len()).map(|number| Listed::Id(broken_id(number).into(), None)))))
    }

    pub fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let contents = self.load(call)?.contents;
        let number = |id: &str| id.strip_prefix("(broken item ")?.strip_suffix(')')?.parse::<usize>().ok();
        Ok(parallel::map(ids, |id| match (contents.entries.get(id.as_str()), number(id.as_str())) {
            (Some(entry), _) => Read::Found(row(id.as_str(), entry)),
            (None, Some(number)) => {
                let fault = contents.faults.get(number.wrapping_sub(1));
                fault.map_or(Read::Absent, |fault| Read::Unreadable(fault.to_string()))
            }
            (None, None) => contents.doubt().map_or(Read::Absent, Read::Unreadable),
        }))
    }

    pub fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        const MOST_TRIES: usize = 3;
        for _ in 0..MOST_TRIES {
            if let Some(outcomes) = self.try_write(call, writes)? {
                return Ok(outcomes);
            }
        }
        Ok(vec![Outcome::RetryLater(None); writes.len()])
    }

    /// `None` if someone saved the file meanwhile.
    fn try_write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Option<Vec<Outcome>>, AdapterError> {
        let old = self.load(call)?;
        if old.contents.why_unreadable().is_some() {
            let why = format!("{} {UNREADABLE}", self.path.display());
            return Ok(Some(vec![Outcome::Rejected(why); writes.len()]));
        }
        let sighted = self.sightings.get(call, &self.path, self.format);
        let writes = &*sighted.as_ref().map_or(writes.into(), |it| self.adopting(writes, &old.contents, it));
        let keyed = writes.iter().map(|write| (write, id_of(write).map_or("", RowId::as_str)));
        let revision = old.contents.revise(keyed, Entry::version, Naming::Always(Some(&old.contents)));
        let Revision { mut bytes, contents, steps } = match revision {
            Ok(revision) => revision,
            Err(fault) => return Ok(Some(vec![Outcome::Rejected(fault.to_string()); writes.len()])),
        };
        let contents = self.reader.follow_renames(&self.path, contents.into());
        if bytes.is_empty() && !old.snapshot.bytes.is_empty() {
            bytes.extend(b"\r\n");
        }
        let is_changed =
            steps.iter().any(|step| !matches!(step, Step::Refused(_))) && bytes != old.snapshot.bytes;
        let outcomes = parallel::map(steps.into_iter().zip(writes), |(step, write)| match step {
            Step::Refused(outcome) => outcome,
            Step::Removed => Outcome::done(Receipt::new(id_of(write).cloned().unwrap_or_default())),
            Step::Stands(at, name) => {
                contents.find(at, &name).map_or(Outcome::Unknown, |(key, e)| Outcome::done(row(key, e)))
            }
        });
        if is_changed {
            let verdict = files::check_size(bytes.len() as u64, MOST_BYTES)
                .and_then(|()| files::replace(&self.path, &old.snapshot.bytes, &bytes));
            if verdict.map_err(|error| failure(&self.path, "written", &error))? == Verdict::Overtaken {
                return Ok(None);
            }
            let loaded =
                Loaded { snapshot: Arc::new(Snapshot { bytes, stamp: None, modified: None }), contents };
            // It notes that the file has bytes now. What else it finds is for the next call to say.
            drop(self.check(call, &loaded));
            *self.cache.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(loaded);
        }
        for outcome in &outcomes {
            if let (Outcome::Done(receipt), Some(sighted)) = (outcome, &sighted) {
                sighted.add(receipt.id.as_str());
            }
        }
        Ok(Some(outcomes))
    }

    /// The writes, with the UID of another hub's copy in each create that has none and has such a copy.
    fn adopting<'w>(&self, writes: &'w [Write], contents: &Contents, sighted: &Sighted) -> Cow<'w, [Write]> {
        let mut copies = HashMap::<Record, Vec<String>>::new();
        for (_, entry) in contents.entries.iter().filter(|(key, _)| !sighted.has(key)) {
            let record = entry.item.to_record();
            if let Some(uid) = items::uid(&record).map(str::to_owned) {
                copies.entry(items::without_uid(record)).or_default().push(uid);
            }
        }
        if copies.is_empty() {
            return writes.into();
        }
        let mut writes = writes.to_vec();
        for write in &mut writes {
            if let Write::Create(create) = write
                && items::uid(&create.fields).is_none()
                && let Ok(item) = Item::like_original(self.format, &create.fields)
                && let Some(uid) = copies.get_mut(&item.to_record()).and_then(Vec::pop)
            {
                create.fields.insert("uid", uid);
            }
        }
        writes.into()
    }
}

/// The position at which a page begins.
fn start_of(page: Option<&PageToken>) -> Result<usize, AdapterError> {
    page.map_or(Some(0), |token| token.as_str().parse().ok()).ok_or_else(super::listing::foreign_token)
}
