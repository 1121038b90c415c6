//! One context's part in a page that is written to several at once.
//!
//! They share the page's drafts, since most records that are owed to one are owed to the others. Each stage is done for
//! every lane before the next begins, so that no record changes between a write's plan and its outcome.

use std::collections::BTreeSet;

use super::client::SyncContext;
use super::commit::draft::Draft;
use super::error::{Error, Stop};
use super::state::Session;

/// Its entries are known by their places among the drafts.
pub struct Lane<'c> {
    pub context: SyncContext<'c>,
    /// Those that are due here, or that a write here has changed.
    pub own: BTreeSet<usize>,
    /// Those that may still need a write.
    pub open: BTreeSet<usize>,
    /// Those whose rows must be read before they are planned.
    pub stale: BTreeSet<usize>,
    /// Those whose rows have been read since their last write.
    pub fresh: BTreeSet<usize>,
    pub has_kept_out_rows: Option<bool>,
    /// A row has yet to be joined, and a create could double it.
    pub awaits_join: bool,
}

impl<'c> Lane<'c> {
    pub fn new(context: SyncContext<'c>) -> Self {
        let [own, open, stale, fresh] = Default::default();
        Self { context, own, open, stale, fresh, has_kept_out_rows: None, awaits_join: false }
    }

    /// All together, because a row may have passed from one of them to another.
    pub fn save(&self, session: &mut Session<'_>, drafts: &mut [Draft]) {
        self.own.iter().for_each(|at| session.save(self.context, &mut drafts[*at]));
    }

    /// Does a step unless the context has failed. A failure ends this lane alone, and keeps what it has done.
    pub fn attempt(
        &mut self,
        session: &mut Session<'_>,
        drafts: &mut [Draft],
        step: impl FnOnce(&mut Session<'_>, &mut [Draft], &mut Self) -> Result<(), Stop>,
    ) -> Result<(), Error> {
        session.attempt(self.context.client, |session| {
            let result = step(session, drafts, self);
            if let Err(Stop::Context(_)) = result {
                self.save(session, drafts);
            }
            result
        })?;
        if !session.may_call(self.context.client) {
            self.open.clear();
            self.stale.clear();
        }
        Ok(())
    }
}
