//! Writes a batch to a folder: the drafts, a flush, the renames, and another flush.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::contents::{Naming, Revision, Step};
use super::creating::{Choices, Destination, is_named_by_content};
use super::folder::{Folder, ItemFile, MOST_BYTES, by_file};
use super::memo::Memo;
use super::names;
use super::sightings::Sighted;
use super::snapshot::{Snapshot, Stamp};
use crate::adapters::files::{self, Directory, Draft, Verdict, digest, parent};
use crate::adapters::items::{self, Item};
use crate::adapters::parallel;
use crate::{AdapterError, Call, Create, Outcome, Receipt, Record, Write};

/// A batch with more jobs is made in halves, so that each is flushed while the other is worked on.
const MOST_IN_ONE_PART: usize = 256;

/// The writes that concern one file, by their positions in the batch.
enum Job<'a> {
    Create(usize, &'a Create, Choices),
    Revise(&'a str, Vec<usize>),
}

impl Job<'_> {
    fn positions(&self) -> &[usize] {
        match self {
            Self::Create(at, ..) => std::slice::from_ref(at),
            Self::Revise(_, all) => all,
        }
    }
}

/// The directories that a batch has entered.
type Directories = BTreeMap<PathBuf, Directory>;

/// A file's change, ready to be made.
struct Plan {
    name: String,
    action: Action,
    /// What the writes come to if it is made. A plain file's version is not known yet.
    outcomes: Vec<Outcome>,
    /// The stamp that it had as a plain file.
    was: Option<Stamp>,
    /// The digest that it will have as a plain file.
    becomes: Option<u64>,
    /// What they come to if someone else gets there first.
    overtaken: Outcome,
}

enum Action {
    Nothing,
    Publish(Draft),
    Remove(PathBuf, u64),
}

impl Plan {
    fn settled(outcomes: Vec<Outcome>) -> Self {
        let (name, action) = (String::new(), Action::Nothing);
        Self { name, action, outcomes, was: None, becomes: None, overtaken: Outcome::Mismatch }
    }

    fn give_up(&mut self, outcome: &Outcome) {
        let done = self.outcomes.iter_mut().filter(|outcome| matches!(outcome, Outcome::Done(_)));
        done.for_each(|done| *done = outcome.clone());
        (self.was, self.becomes) = (None, None);
    }

    fn carry_out(&mut self) {
        let verdict = match std::mem::replace(&mut self.action, Action::Nothing) {
            Action::Nothing => Ok(Verdict::Made),
            Action::Publish(draft) => draft.publish(),
            Action::Remove(path, old) => files::remove(&path, old),
        };
        match verdict {
            Ok(Verdict::Made) => {}
            Ok(Verdict::Overtaken) => self.give_up(&self.overtaken.clone()),
            Err(error) => self.give_up(&Outcome::Rejected(unwritable(&self.name, &error))),
        }
    }
}

fn unwritable(name: &str, error: &io::Error) -> String {
    format!("{name} cannot be written: {error}")
}

fn receipt(id: impl Into<crate::RowId>, stored: Record) -> Receipt {
    let mut receipt = Receipt::new(id);
    receipt.stored = Some(stored);
    receipt
}

pub(super) fn id_of(write: &Write) -> Option<&crate::RowId> {
    match write {
        Write::Create(_) => None,
        Write::Update(update) => Some(&update.id),
        Write::Delete(delete) => Some(&delete.id),
    }
}

impl Folder<'_> {
    pub fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let failure = |error| self.failure("written", &error);
        let mut directories =
            BTreeMap::from([(self.path.clone(), Directory::enter(&self.path).map_err(failure)?)]);
        let sighted = self.sightings.get(call, &self.path, self.format);
        let jobs = self.jobs(writes, sighted.as_ref());
        let positions = Vec::from_iter(jobs.iter().flat_map(Job::positions).copied());
        let mut plans = self.make(&jobs, writes, &mut directories).map_err(failure)?;
        let (flushed, stamps) = parallel::during(
            || directories.values().try_for_each(Directory::flush),
            || parallel::map(&mut plans, |plan| self.learn_version(plan)),
        );
        flushed.map_err(failure)?;
        // No listing sweeps the directories that links lead to.
        for path in directories.into_keys().filter(|path| *path != self.path).collect::<Vec<_>>() {
            drop(Directory::enter_swept(&path));
        }

        let mut memo = Memo::load(call, &self.path, self.format);
        plans.iter().zip(stamps).for_each(|(plan, stamp)| memo.replace(&plan.name, plan.was, stamp));
        memo.save(call);
        let outcomes = plans.into_iter().flat_map(|plan| plan.outcomes);
        let mut outcomes: Vec<(usize, Outcome)> = positions.into_iter().zip(outcomes).collect();
        outcomes.sort_unstable_by_key(|(at, _)| *at);
        for (_, outcome) in &outcomes {
            if let (Outcome::Done(Receipt { id, .. }), Some(sighted)) = (outcome, &sighted)
                && is_named_by_content(id.as_str())
            {
                sighted.add(id.as_str());
            }
        }
        Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
    }

    fn jobs<'a>(&self, writes: &'a [Write], sighted: Option<&Sighted>) -> Vec<Job<'a>> {
        let ids = writes.iter().enumerate().filter_map(|(at, write)| Some((at, id_of(write)?)));
        let files = by_file(ids);
        // A new file must not ask for a name that the batch has a use for, even in another case.
        let mut claimed: HashSet<_> = files.keys().map(|name| name.to_ascii_lowercase()).collect();
        let mut jobs: Vec<_> = files.into_iter().map(|(name, all)| Job::Revise(name, all)).collect();
        for (at, write) in writes.iter().enumerate() {
            let Write::Create(create) = write else { continue };
            jobs.push(Job::Create(at, create, self.choices(create, &mut claimed, sighted)));
        }
        // Before any draft is made, since that locks the directory against look-ups.
        parallel::map(&mut jobs, |job| {
            if let Job::Create(_, create, choices) = job {
                self.look_up(create, choices);
            }
        });
        jobs
    }

    /// Drafts, flushes and publishes the files of these jobs.
    fn make(
        &self,
        jobs: &[Job<'_>],
        writes: &[Write],
        directories: &mut Directories,
    ) -> io::Result<Vec<Plan>> {
        let plan = |jobs: &[Job<'_>]| parallel::map(jobs, |job| self.plan(job, writes));
        let (first, second) = jobs.split_at(if jobs.len() > MOST_IN_ONE_PART { jobs.len() / 2 } else { 0 });
        let mut first = plan(first);
        let mut second = flush_drafts(&first, directories, || plan(second))?;
        flush_drafts(&second, directories, || publish(&mut first))?;
        publish(&mut second);
        first.append(&mut second);
        Ok(first)
    }

    fn plan(&self, job: &Job<'_>, writes: &[Write]) -> Plan {
        let plan = match job {
            Job::Create(_, create, choices) => self.plan_create(create, choices),
            Job::Revise(name, all) => {
                self.plan_revision(name, &Vec::from_iter(all.iter().map(|at| &writes[*at])))
            }
        };
        plan.unwrap_or_else(|why| Plan::settled(vec![Outcome::Rejected(why); job.positions().len()]))
    }

    fn plan_create(&self, create: &Create, choices: &Choices) -> Result<Plan, String> {
        let sent = items::with_uid(create);
        let item = Item::like_original(self.format, &sent).map_err(|fault| fault.to_string())?;
        // Most items read back as they were sent. The hub compares a record with its own clone at no cost.
        let stored = Some(item.to_record()).filter(|stored| *stored != sent).unwrap_or(sent);
        let name = &match self.destination(create, choices, &stored) {
            Destination::Free(name) => name,
            Destination::Exists(name) => return Ok(Plan::settled(vec![Outcome::done(Receipt::new(name))])),
        };
        let draft = Draft::creating(&self.path.join(name), item.as_bytes());
        Ok(Plan {
            name: name.clone(),
            action: Action::Publish(draft.map_err(|error| unwritable(name, &error))?),
            becomes: Some(digest(item.as_bytes())),
            // It may have been an earlier attempt, which a repeat finds out.
            overtaken: Outcome::Unknown,
            ..Plan::settled(vec![Outcome::Done(receipt(name, stored))])
        })
    }

    fn plan_revision(&self, name: &str, writes: &[&Write]) -> Result<Plan, String> {
        let Some(file) = self.open(name)? else {
            return Ok(Plan::settled(vec![Outcome::Gone; writes.len()]));
        };
        let key = |write| id_of(write).and_then(|id| names::split(id.as_str()).1).unwrap_or_default();
        let keyed = writes.iter().map(|write| (*write, key(write)));
        let revision = file.contents.revise(keyed, |entry| file.version(entry), Naming::UnlessAlone);
        let Revision { bytes, contents, steps } = revision.map_err(|fault| fault.to_string())?;
        let (path, old) = (self.path_of(name)?, digest(&file.snapshot.bytes));
        let contents = self.reader.follow_renames(&path, contents.into());
        let new = ItemFile { snapshot: Snapshot { bytes, stamp: None, modified: None }, contents };
        let action = match &new.snapshot.bytes {
            _ if new.is_empty() => Action::Remove(path, old),
            bytes if *bytes == file.snapshot.bytes => Action::Nothing,
            bytes => Action::Publish(draft(&path, old, bytes).map_err(|error| unwritable(name, &error))?),
        };
        let outcome = |(step, write): (Step, &&Write)| match step {
            Step::Refused(outcome) => outcome,
            Step::Removed => Outcome::done(Receipt::new(id_of(write).cloned().unwrap_or_default())),
            Step::Stands(position, known_as) => new
                .contents
                .find(position, &known_as)
                .map_or(Outcome::Unknown, |(key, e)| Outcome::done(new.row(name, key, e))),
        };
        Ok(Plan {
            name: name.into(),
            action,
            was: file.snapshot.stamp.filter(|_| file.is_plain()),
            becomes: new.is_plain().then(|| digest(&new.snapshot.bytes)),
            ..Plan::settled(steps.into_iter().zip(writes).map(outcome).collect())
        })
    }

    /// A plain file's stamp is its version only if no one has edited it since it was published.
    fn learn_version(&self, plan: &mut Plan) -> Option<Stamp> {
        let written = plan.becomes?;
        let snapshot =
            self.path_of(&plan.name).ok().and_then(|path| self.reader.snapshot(&path, MOST_BYTES).ok()?);
        let snapshot = snapshot.filter(|snapshot| digest(&snapshot.bytes) == written);
        let version = snapshot.as_ref().map_or_else(|| super::snapshot::version(written), Snapshot::version);
        for outcome in &mut plan.outcomes {
            if let Outcome::Done(receipt @ Receipt { stored: Some(_), .. }) = outcome {
                receipt.version = Some(version.clone());
            }
        }
        snapshot?.stamp
    }
}

/// A new file takes only a rename, and a directory allows one at a time, so more threads would only spin.
fn publish(plans: &mut [Plan]) {
    let is_new = |plan: &&mut Plan| matches!(&plan.action, Action::Publish(draft) if draft.is_new());
    let (new, others): (Vec<_>, Vec<_>) = plans.iter_mut().partition(is_new);
    parallel::map(others, Plan::carry_out);
    new.into_iter().for_each(Plan::carry_out);
}

/// A link is written through, so that it stays a link.
fn draft(path: &Path, old: u64, bytes: &[u8]) -> io::Result<Draft> {
    files::check_size(bytes.len() as u64, MOST_BYTES)?;
    let real = if fs::symlink_metadata(path)?.is_symlink() { fs::canonicalize(path)? } else { path.into() };
    Draft::replacing(&real, old, bytes)
}

/// Does `work` meanwhile. Adds to `directories` those that links lead to.
fn flush_drafts<R>(plans: &[Plan], directories: &mut Directories, work: impl FnOnce() -> R) -> io::Result<R> {
    let mut drafts = BTreeMap::<&Path, Vec<&Draft>>::new();
    for plan in plans {
        if let Action::Publish(draft) = &plan.action {
            drafts.entry(parent(draft.destination())).or_default().push(draft);
        }
    }
    if drafts.is_empty() {
        return Ok(work());
    }
    for &path in drafts.keys() {
        if !directories.contains_key(path) {
            directories.insert(path.into(), Directory::enter(path)?);
        }
    }
    let flush = || drafts.iter().try_for_each(|(path, drafts)| directories[*path].flush_drafts(drafts));
    let (flushed, result) = parallel::during(flush, work);
    flushed.map(|()| result)
}
