//! Gathering how each context stands.

use super::super::{Error, Session, Site};
use crate::config::Level;
use crate::report::operator::{ContextOverview, Overview};
use crate::store::{Lookup, Mark};

impl Session<'_> {
    /// For a shadow only: it joins, to learn what each held row may be.
    pub fn overview(mut self) -> Result<Overview, Error> {
        let layout = self.known_layout()?;
        let contexts =
            layout.all_sites().map(|site| self.context_overview(site)).collect::<Result<_, _>>()?;
        Ok(Overview { user: self.user.id.clone(), contexts, skipped: self.skipped(&layout) })
    }

    fn context_overview(&mut self, site: Site<'_>) -> Result<ContextOverview, Error> {
        let context = site.side.id;
        let (state, due) = (self.work.context(context).clone(), self.count_due(site)?);
        let records = self.work.count(context, Mark::Linked)?;
        // Rows that have yet to be joined would make records, which the next context would then show.
        if self.work.has(context, Mark::Contested)? && !self.work.has(context, Mark::Unjoined)? {
            self.join(site)?;
        }
        let due = due + self.work.count(context, Mark::Unjoined)?;
        let report = self.context_report(site, self.now())?;
        Ok(ContextOverview {
            place: site.place(),
            is_off: !site.endpoint.plug.settings.enabled || site.side.level == Level::None,
            records,
            last_sync: state.last_sync,
            last_good_sync: state.last_good_sync,
            error: state.error,
            retry_at: state.retry_at.filter(|time| *time > self.now()),
            is_parked: self.work.account(site.endpoint).parked.is_some(),
            is_unfinished: state.has_feed_warned || state.bookmark.is_some() || self.slice.handover.is_some(),
            due,
            pending_deletes: self.work.count(context, Mark::Gone)?,
            pending_changes: self.work.count(context, Mark::Suspect)?,
            owed: report.owed,
            in_doubt: report.in_doubt,
            holds: report.holds,
            held_deletes: report.held_deletes,
            held_joins: report.held_joins,
            failures: report.failures,
        })
    }

    fn count_due(&mut self, site: Site<'_>) -> Result<u64, Error> {
        let (context, by, limit) = (site.side.id, self.now(), self.setup.settings.page_size);
        let (mut after, mut count) = (None, 0);
        loop {
            self.checkpoint()?;
            let page = self.work.read(&Lookup::Due { context, by, after, limit })?;
            count +=
                page.iter().filter_map(|entry| entry.link(context)).filter(|it| it.trouble.is_none()).count();
            after = page.last().and_then(|entry| Some((entry.link(context)?.due?, entry.id)));
            if page.len() < limit || after.is_none() {
                return Ok(count as u64);
            }
        }
    }
}
