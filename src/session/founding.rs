//! The first sync of a full context with empty ones. No row can have a record to join, so each becomes
//! one as it is read, which saves a pass over the store.

use std::collections::HashSet;

use super::work::Draft;
use super::{Session, Site, Stop};
use crate::config::Level;
use crate::reconcile::promote;
use crate::store::Lookup;

/// A first page under this share of a full one is not worth the calls that it takes to find out.
const LEAST_SHARE: usize = 20;

impl Session<'_> {
    /// Finds out whether a scan whose first page has `rows` rows founds its collection.
    pub(super) fn consider_founding(
        &mut self,
        site: Site<'_>,
        peers: &[Site<'_>],
        rows: usize,
    ) -> Result<(), Stop> {
        let first = Lookup::Collection { collection: site.collection.id, after: None, limit: 1 };
        let may_found = rows.saturating_mul(LEAST_SHARE) >= self.setup.settings.page_size
            && promote::can_found(site.side)
            && self.work.context(site.side.id).last_scan.is_none()
            && self.work.read(&first)?.is_empty();
        if !may_found {
            return Ok(());
        }
        for peer in peers.iter().filter(|peer| peer.side.id != site.side.id && peer.side.level != Level::None)
        {
            if !self.run(peer.side.id).is_extracted && !self.is_empty(*peer)? {
                return Ok(());
            }
        }
        self.run(site.side.id).founded = Some(HashSet::new());
        Ok(())
    }

    fn is_empty(&mut self, site: Site<'_>) -> Result<bool, super::Error> {
        let mut is_empty = false;
        self.guarded(site, |session| {
            let page = session.call(site.endpoint, |connector, call| connector.list(call, None))?;
            is_empty = page.rows.is_empty() && page.next.is_none();
            Ok(())
        })?;
        Ok(is_empty)
    }

    /// Saves a page of rows that have been read, which become records at once if the scan is founding.
    pub(super) fn save_read(&mut self, site: Site<'_>, drafts: &mut [Draft]) {
        let scene = self.scene(site);
        // In one pass, since a page is larger than the processor's cache.
        for draft in drafts {
            if let Some(identities) = &mut self.run(site.side.id).founded {
                let (entry, effects) = draft.parts();
                promote::found_record(scene, entry, identities, effects);
            }
            self.save(site, draft);
        }
    }
}
