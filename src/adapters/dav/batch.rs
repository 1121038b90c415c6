//! The writes of one call, several in flight at a time for as long as the server bears that.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::collection::{Collection, Fetched};
use crate::adapters::http::overlap::overlap;
use crate::{AdapterError, ErrorKind, Outcome, Write};

/// A write, and its member as it was just before.
type Job<'w> = (&'w Write, Option<Fetched>);
/// `None` if the write was not begun. After an error it has not been carried out either.
type Attempted = Option<Result<Outcome, AdapterError>>;

impl Collection<'_> {
    pub(super) fn write(&self, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let results = match self.jobs(writes) {
            Ok(jobs) => self.write_all(&jobs),
            Err(error) => vec![Some(Err(error))],
        };
        let (mut outcomes, mut errors) = (Vec::new(), Vec::new());
        for result in results {
            outcomes.push(result.and_then(|it| it.map_err(|error| errors.push(error)).ok()));
        }
        let wait = errors.iter().filter_map(AdapterError::wait).max();
        // An error would put the writes that are done in doubt. One that lasts meets the next call too.
        if let Some(error) = errors.into_iter().find(|it| it.kind() != ErrorKind::Retry)
            && outcomes.iter().all(Option::is_none)
        {
            return Err(error);
        }
        let later = Outcome::RetryLater(wait.or(self.client.call.is_overdue().then_some(Duration::ZERO)));
        outcomes.resize(writes.len(), None);
        let mut outcomes = Vec::from_iter(outcomes.into_iter().map(|it| it.unwrap_or_else(|| later.clone())));
        self.confirm(&mut outcomes);
        Ok(outcomes)
    }

    /// Changing the server's own bytes keeps every other line as it is, and also guards against a server that ignores
    /// If-Match. SOGo ignores If-None-Match, so there a create that is repeated would undo an edit.
    fn jobs<'w>(&self, writes: &'w [Write]) -> Result<Vec<Job<'w>>, AdapterError> {
        let id = |write: &Write| match write {
            Write::Create(create) => self.url.is_sogos().then(|| self.name_for(create)),
            _ => write.id().cloned(),
        };
        let mut fetched = self.fetch(&Vec::from_iter(writes.iter().filter_map(id)))?.into_iter();
        Ok(writes.iter().map(|write| (write, id(write).and_then(|_| fetched.next()))).collect())
    }

    /// It has no results for the writes after an error.
    fn write_all(&self, jobs: &[Job<'_>]) -> Vec<Attempted> {
        // The first goes alone, so that a wrong password is tried once.
        let (first, rest) = jobs.split_at(jobs.len().min(1));
        // A new item may need the UID or the room that a delete frees.
        let turns = rest.chunk_by(|a, b| matches!(a.0, Write::Delete(_)) == matches!(b.0, Write::Delete(_)));
        let mut results = Vec::new();
        for turn in [first].into_iter().chain(turns) {
            results.extend(self.write_together(turn));
            if results.iter().flatten().any(Result::is_err) {
                break;
            }
        }
        results
    }

    fn write_together(&self, jobs: &[Job<'_>]) -> Vec<Attempted> {
        let write = |(write, fetched): &Job<'_>| self.write_one(write, fetched.clone());
        let has_balked = || self.has_balked.load(Ordering::Relaxed);
        if jobs.len() < 2
            || self.client.settings.most_in_flight < 2
            || self.memo.takes_one_at_a_time
            || has_balked()
            || self.client.http.must_keep_order(&self.url)
        {
            return overlap(&self.url, jobs, 1, write, Result::is_err);
        }
        let width = self.client.settings.most_in_flight;
        let mut results = overlap(&self.url, jobs, width, write, |result| result.is_err() || has_balked());
        if !has_balked() {
            return results;
        }
        // If that cannot be kept, the next call finds out again.
        drop(self.remember(|memo| memo.takes_one_at_a_time = true));
        if results.iter().flatten().any(|it| it.as_ref().is_err_and(|error| error.wait().is_some())) {
            return results;
        }
        for (job, result) in jobs.iter().zip(&mut results) {
            let is_owed = match result {
                // A server that names items itself may have stored it before it failed.
                Some(Ok(Outcome::Rejected(_))) => !matches!(job.0, Write::Create(_)),
                Some(Ok(_)) => false,
                None | Some(Err(_)) => true,
            };
            if is_owed && result.insert(write(job)).is_err() {
                break;
            }
        }
        results
    }
}
