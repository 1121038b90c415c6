//! Looking among a context's kept-out rows for one that a record may have there after all.

use std::collections::HashSet;

use super::work::Draft;
use super::{Error, Session, Site};
use crate::reconcile::{keys, stray};
use crate::store::{Key, Lookup};

/// How many kept-out rows are recalled for one key at a time.
const MOST_RECALLED: usize = 4;

impl Session<'_> {
    /// Marks for reading the rows that match the drafts in the places `seekers`. Returns the places of
    /// those that must wait for one to be joined.
    pub(super) fn recall_rows(
        &mut self,
        site: Site<'_>,
        drafts: &mut [Draft],
        seekers: &[usize],
    ) -> Result<HashSet<usize>, Error> {
        let context = site.side.id;
        let sought: Vec<_> =
            seekers.iter().map(|at| (*at, keys::kept_out(context, drafts[*at].keys()))).collect();
        let all: Vec<Key> = sought.iter().flat_map(|(_, keys)| keys.iter().copied()).collect();
        self.work.commit()?;
        let mut found = HashSet::new();
        for mut row in
            self.work.load(&Lookup::Keys { keys: &all, lacking: None, limit_each: MOST_RECALLED })?
        {
            // One that has been recalled and kept out again belongs to none of these records.
            let is_pending = row.links.iter().any(|link| link.behind);
            if row.record.is_none() && (self.run(context).tried.insert(row.id) || is_pending) {
                found.extend(row.keys());
                let row = drafts.iter_mut().find(|draft| draft.id == row.id).unwrap_or(&mut row);
                row.links.iter_mut().for_each(stray::recall);
                self.save(site, row);
            }
        }
        Ok(sought
            .into_iter()
            .filter(|(_, keys)| keys.iter().any(|key| found.contains(key)))
            .map(|(at, _)| at)
            .collect())
    }
}
