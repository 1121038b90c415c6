//! A batch of writes, for a system that takes one at a time.

use std::time::Duration;

use super::{AdapterError, Call, ErrorKind, Outcome, Write};

impl Call<'_> {
    /// Carries out a batch with one `send` for each write, as [`Connector::write`](super::Connector::write)
    /// must for a system without batches.
    ///
    /// It starts no write after the deadline, after a [`RetryLater`](Outcome::RetryLater) or after an
    /// error, and answers those that it has not started with `RetryLater`. So only the write that failed
    /// is in doubt, and its outcome is [`Unknown`](Outcome::Unknown). An error of the kind
    /// [`Rejected`](ErrorKind::Rejected) is that outcome instead, and the batch goes on.
    ///
    /// ```
    /// use hubsync::{AdapterError, Call, Domain, Outcome, Record, Row, Write};
    ///
    /// let writes = ["a", "b", "c"].map(|id| Write::delete(&Row::new(id, Record::new())));
    /// let outcomes = Call::new("ada", &Domain::contacts()).write_each(&writes, |write| match write.id() {
    ///     Some(id) if id == "a" => Ok(Outcome::done(id)),
    ///     _ => Err(AdapterError::retry("the connection was lost")),
    /// })?;
    /// assert_eq!(outcomes[1..], [Outcome::Unknown, Outcome::RetryLater(None)]);
    /// # Ok::<(), AdapterError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// That of the first write, if it is the only one or if a person must act on the error.
    pub fn write_each<'w>(
        &self,
        writes: &'w [Write],
        mut send: impl FnMut(&'w Write) -> Result<Outcome, AdapterError>,
    ) -> Result<Vec<Outcome>, AdapterError> {
        let mut batch = Batch::new(writes);
        while let Some(write) = batch.next(self) {
            batch.answer(send(write))?;
        }
        Ok(batch.outcomes)
    }

    /// As [`write_each`](Self::write_each), for an async connector.
    ///
    /// # Errors
    ///
    /// As for `write_each`.
    pub async fn write_each_async<'w, F: Future<Output = Result<Outcome, AdapterError>>>(
        &self,
        writes: &'w [Write],
        mut send: impl FnMut(&'w Write) -> F,
    ) -> Result<Vec<Outcome>, AdapterError> {
        let mut batch = Batch::new(writes);
        while let Some(write) = batch.next(self) {
            batch.answer(send(write).await)?;
        }
        Ok(batch.outcomes)
    }
}

struct Batch<'w> {
    writes: &'w [Write],
    outcomes: Vec<Outcome>,
}

impl<'w> Batch<'w> {
    fn new(writes: &'w [Write]) -> Self {
        Self { writes, outcomes: Vec::with_capacity(writes.len()) }
    }

    fn next(&mut self, call: &Call<'_>) -> Option<&'w Write> {
        if call.is_overdue() {
            self.leave_the_rest(Some(Duration::ZERO));
        }
        self.writes.get(self.outcomes.len())
    }

    fn answer(&mut self, answer: Result<Outcome, AdapterError>) -> Result<(), AdapterError> {
        let is_first = self.outcomes.is_empty();
        match answer {
            Ok(Outcome::RetryLater(wait)) => self.leave_the_rest(wait),
            Ok(outcome) => self.outcomes.push(outcome),
            Err(error) if error.kind() == ErrorKind::Rejected => {
                self.outcomes.push(Outcome::Rejected(error.full_message()));
            }
            Err(error) if is_first && (error.kind() != ErrorKind::Retry || self.writes.len() == 1) => {
                return Err(error);
            }
            // Failing would put the whole batch in doubt. An error that lasts meets the next call too.
            Err(error) => {
                self.outcomes.push(Outcome::Unknown);
                self.leave_the_rest(error.wait());
            }
        }
        Ok(())
    }

    fn leave_the_rest(&mut self, wait: Option<Duration>) {
        self.outcomes.resize(self.writes.len(), Outcome::RetryLater(wait));
    }
}

#[cfg(test)]
mod tests {
    use super::Outcome::{Gone, Mismatch, Rejected, RetryLater, Unknown};
    use super::*;
    use crate::config::Domain;
    use crate::connector::Row;
    use crate::host::ManualClock;
    use crate::record::{Record, Timestamp};

    const WAIT: Duration = Duration::from_secs(7);

    /// Three writes that take a second each, of which just so many are sent as there are answers.
    fn three<const N: usize>(
        seconds: u64,
        answers: [Result<Outcome, AdapterError>; N],
    ) -> Result<Vec<Outcome>, ErrorKind> {
        let (domain, clock) = (Domain::contacts(), ManualClock::new(Timestamp::EPOCH));
        let call = Call { clock: &clock, ..Call::new("ada", &domain) };
        let call = call.with_time_left(Duration::from_secs(seconds));
        let writes = ["a", "b", "c"].map(|id| Write::delete(&Row::new(id, Record::new())));
        let mut answers = answers.into_iter();
        let outcomes = call.write_each(&writes, |_| {
            clock.advance(Duration::from_secs(1));
            answers.next().expect("a write was started that should not have been")
        });
        assert_eq!(answers.len(), 0, "a write was left out");
        outcomes.map_err(|error| error.kind())
    }

    #[test]
    fn one_rows_trouble_does_not_stop_the_batch() {
        let outcomes = three(60, [Err(AdapterError::rejected("no")), Ok(Unknown), Ok(Mismatch)]);
        assert_eq!(outcomes, Ok(vec![Rejected("no".into()), Unknown, Mismatch]));
    }

    #[test]
    fn a_busy_system_is_sent_no_more() {
        let later = RetryLater(Some(WAIT));
        assert_eq!(three(60, [Ok(Gone), Ok(later.clone())]), Ok(vec![Gone, later.clone(), later]));
    }

    #[test]
    fn no_write_starts_after_the_deadline() {
        assert_eq!(three(2, [Ok(Gone), Ok(Gone)]), Ok(vec![Gone, Gone, RetryLater(Some(Duration::ZERO))]));
        assert_eq!(three(0, []), Ok(vec![RetryLater(Some(Duration::ZERO)); 3]));
    }

    #[test]
    fn only_the_write_that_failed_is_in_doubt() {
        let (lost, later) = (AdapterError::retry_after(WAIT, "lost"), RetryLater(Some(WAIT)));
        assert_eq!(three(60, [Err(lost)]), Ok(vec![Unknown, later.clone(), later]));
        let outcomes = three(60, [Ok(Gone), Err(AdapterError::sign_in("revoked"))]);
        assert_eq!(outcomes, Ok(vec![Gone, Unknown, RetryLater(None)]));
    }

    #[test]
    fn an_error_that_needs_a_person_fails_a_batch_that_has_not_begun() {
        assert_eq!(three(60, [Err(AdapterError::sign_in("revoked"))]), Err(ErrorKind::SignIn));
    }
}
