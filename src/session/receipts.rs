//! When the outcome of a page of creates cannot be committed, as on a full disk, their row ids may still fit.
//! Without them, a copy that a user deletes next could not be told from one that was never made.

use std::collections::BTreeMap;

use super::{Error, Session, Site};
use crate::connector::delta::{Lifetime, StateChanges, SyncState};
use crate::reconcile::doubt;
use crate::record::RowId;
use crate::store::{ChangeSet, ContextId, Lookup, Mark, Proof};

/// The least that is worth keeping of a commit that failed, if anything is.
pub fn salvage(failed: &ChangeSet) -> Option<ChangeSet> {
    let mut receipts: BTreeMap<ContextId, StateChanges> = BTreeMap::new();
    for (before, after) in failed.entries.iter().filter_map(|it| it.before.as_ref().zip(it.after.as_ref())) {
        for (context, key, row) in doubt::confirmed_creates(before, after) {
            receipts.entry(context.of_receipts()).or_default().set(
                key.to_string(),
                row.as_str(),
                Lifetime::Lasting,
            );
        }
    }
    (!receipts.is_empty())
        .then(|| ChangeSet { sync_states: Vec::from_iter(receipts), ..ChangeSet::default() })
}

impl Session<'_> {
    /// Ties creates in doubt to the rows that an earlier session saw them make. The extract then reads those.
    pub(super) fn redeem_receipts(&mut self, site: Site<'_>) -> Result<(), Error> {
        let (context, scene) = (site.side.id, self.scene(site));
        let receipts = self.setup.store.sync_state(&self.user.id, context.of_receipts())?;
        if receipts == SyncState::new() {
            return Ok(());
        }
        let rows =
            Vec::from_iter(receipts.iter().filter_map(|(key, ..)| receipts.text(key).map(RowId::from)));
        let owners = self.work.read(&Lookup::Rows { context, rows: &rows })?;
        let is_free = |row: &RowId| {
            owners.iter().all(|it| it.link(context).is_none_or(|it| it.row.as_ref() != Some(row)))
        };
        for mut draft in self.work.load_all(context, Mark::InDoubt)? {
            let (entry, effects) = draft.parts();
            let Some(link) = entry.link_mut(context) else { continue };
            let row =
                doubt::key_in_doubt(link).and_then(|key| receipts.text(&key.to_string()).map(RowId::from));
            if let Some(row) = row.filter(is_free) {
                doubt::bind(scene, link, &row, Proof::Seen, effects);
                link.echo_pending = true;
                self.save(site, &mut draft);
            }
        }
        self.work.pending.sync_states.push((context.of_receipts(), receipts.diff(&SyncState::new())));
        self.work.commit()
    }
}
