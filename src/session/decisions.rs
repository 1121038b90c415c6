//! Recording what a person has decided. The next session acts on it.

use std::collections::BTreeMap;

use super::work::{Draft, Marked};
use super::{Error, Layout, Session};
use crate::reconcile::decision::{BatchDecision, JoinDecision};
use crate::reconcile::guard::losses;
use crate::record::{ConnectorName, RecordId};
use crate::report::Batch;
use crate::store::{HoldKind, Link, Lookup};

impl<'a> Session<'a> {
    /// The layout as of the last session, with no connector asked.
    pub(super) fn known_layout(&mut self) -> Result<Layout<'a>, Error> {
        let endpoints = self.endpoints()?;
        let layout = self.lay_out(endpoints, BTreeMap::new());
        layout.collections.iter().try_for_each(|collection| self.fill(collection))?;
        Ok(layout)
    }

    /// Returns how many records the batch still had.
    pub fn decide_batch(mut self, batch: Batch, decision: BatchDecision) -> Result<u64, Error> {
        let Batch { context, session, kind } = batch;
        let layout = self.known_layout()?;
        let site = layout.all_sites().find(|site| site.side.id == context);
        let Some(site) = site.filter(|_| self.work.context(context).batches().contains(&(kind, session)))
        else {
            return Err(Error::Stale("that batch is no longer held, or has grown".into()));
        };
        self.wake()?;
        let mut count = 0;
        for mark in kind.marks() {
            let mut walk = Marked::new(context, *mark);
            while let Some(mut page) = self.work.next_page(&mut walk)? {
                for (entry, effects) in page.iter_mut().map(Draft::parts) {
                    let Some(link) = entry.link_mut(context) else { continue };
                    effects.record(&site.side.connector, decision.apply(link));
                    count += 1;
                }
                self.save_all(site, &mut page);
                self.work.commit()?;
            }
        }
        let state = self.work.context(context);
        state.set_batch(kind, None);
        state.guard.away_since.take_if(|_| matches!(kind, HoldKind::Deletes | HoldKind::Rollback));
        losses::start_anew(&mut state.guard, kind);
        self.work.commit()?;
        Ok(count)
    }

    pub fn decide_join(mut self, held: RecordId, decision: JoinDecision) -> Result<(), Error> {
        let layout = self.known_layout()?;
        let not_held = || Error::Stale("that item is no longer held".into());
        let mut draft = self.work.load(&Lookup::Ids(&[held]))?.pop().ok_or_else(not_held)?;
        let collection = draft.collection;
        let link = draft.links.first_mut().filter(|link| decision.applies_to(link)).ok_or_else(not_held)?;
        let site = layout.all_sites().find(|site| site.side.id == link.context).ok_or_else(not_held)?;
        if let JoinDecision::Same(record) = decision {
            let entry = self.work.read(&Lookup::Ids(&[record]))?.pop();
            let entry = entry.filter(|entry| entry.record.is_some() && entry.collection == collection);
            let entry = entry.ok_or_else(|| Error::Stale("that collection has no such record".into()))?;
            if entry.link(link.context).is_some_and(Link::is_present) {
                return Err(Error::Stale(
                    "that record already has a copy there, so delete one of the two".into(),
                ));
            }
        }
        decision.apply(self.scene(site), link);
        self.wake()?;
        self.save(site, &mut draft);
        self.work.commit()
    }

    pub fn resume(mut self, connector: &ConnectorName) -> Result<(), Error> {
        if self.user.accounts.iter().all(|account| account.connector != *connector) {
            let why = format!("user {:?} has no account on {connector:?}", self.user.id);
            return Err(crate::config::ConfigError::new(why).into());
        }
        self.wake()?;
        self.work
            .ledger
            .accounts
            .iter_mut()
            .filter(|state| state.connector == *connector)
            .for_each(|state| state.parked = None);
        self.work.commit()
    }

    /// Asks a connector where the user's account keeps a domain.
    pub fn folders(
        mut self,
        connector: &ConnectorName,
        domain: &crate::record::DomainName,
    ) -> Result<Vec<crate::connector::Folder>, Error> {
        let endpoints = self.endpoints()?;
        let endpoint = endpoints
            .iter()
            .find(|endpoint| endpoint.binding.connector == *connector && endpoint.binding.domain == *domain);
        let missing = || {
            crate::config::ConfigError::new(format_args!(
                "user {:?} has no account on {connector:?} for {domain:?}",
                self.user.id
            ))
        };
        self.call(endpoint.ok_or_else(missing)?, |connector, call| connector.folders(call)).map_err(|stop| {
            match stop {
                super::Stop::Context(error) => Error::Adapter(error),
                super::Stop::Session(error) => error,
            }
        })
    }
}
