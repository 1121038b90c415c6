//! Recording what a person has decided. The next session acts on it.

use std::collections::BTreeMap;

use super::work::{Draft, Marked};
use super::{Error, Layout, Session};
use crate::reconcile::{settle, stray};
use crate::record::{ConnectorName, RecordId};
use crate::report::DeleteBatch;
use crate::store::{Admission, Event, Link, Lookup, Mark, Removal, Standing};

/// What a held row is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JoinDecision {
    /// It is this record, which must have no row in that context.
    Same(RecordId),
    /// It is a record of its own. If another row has its identity, its copies are sent without one.
    /// This also lets a row sync again that was ignored, or left behind by a delete or an undo.
    Different,
    /// It is to be left where it is, and never synced.
    Ignore,
}

#[derive(Clone, Copy)]
pub enum DeleteDecision {
    Approve,
    Reject,
}

impl<'a> Session<'a> {
    /// The layout as of the last session, with no connector asked.
    pub(super) fn known_layout(&mut self) -> Result<Layout<'a>, Error> {
        let endpoints = self.endpoints()?;
        let layout = self.lay_out(endpoints, BTreeMap::new());
        layout.collections.iter().try_for_each(|collection| self.fill(collection))?;
        Ok(layout)
    }

    /// Returns how many deletes the batch still had.
    pub fn decide_deletes(mut self, batch: DeleteBatch, decision: DeleteDecision) -> Result<u64, Error> {
        let layout = self.known_layout()?;
        let site = layout.all_sites().find(|site| site.side.id == batch.context);
        let Some(site) = site.filter(|_| self.work.context(batch.context).held_in == Some(batch.session))
        else {
            return Err(Error::Stale("that batch is no longer held, or has grown"));
        };
        self.wake()?;
        let (mut walk, mut count) = (Marked::new(batch.context, Mark::HeldDelete), 0);
        while let Some(mut page) = self.work.next_page(&mut walk)? {
            for (entry, effects) in page.iter_mut().map(Draft::parts) {
                let Some(link) = entry.link_mut(batch.context) else { continue };
                let event = match decision {
                    DeleteDecision::Approve => {
                        link.removal = Some(Removal::Approved);
                        Event::DeleteApproved
                    }
                    DeleteDecision::Reject => {
                        settle::refuse(link);
                        Event::DeleteRejected
                    }
                };
                effects.record(&site.side.connector, event);
                count += 1;
            }
            self.save_all(site, &mut page);
            self.work.commit()?;
        }
        self.work.context(batch.context).held_in = None;
        self.work.commit()?;
        Ok(count)
    }

    pub fn decide_join(mut self, held: RecordId, decision: JoinDecision) -> Result<(), Error> {
        let layout = self.known_layout()?;
        let not_held = || Error::Stale("that row is no longer held");
        let mut draft = self.work.load(&Lookup::Ids(&[held]))?.pop().ok_or_else(not_held)?;
        let collection = draft.collection;
        let is_open = |link: &&mut Link| match link.standing {
            Standing::Held(..) => true,
            Standing::KeptOut(admission) => {
                admission != Admission::Open && decision == JoinDecision::Different
            }
            _ => false,
        };
        let link = draft.links.first_mut().filter(is_open).ok_or_else(not_held)?;
        let site = layout.all_sites().find(|site| site.side.id == link.context).ok_or_else(not_held)?;
        match decision {
            JoinDecision::Same(record) => {
                let entry = self
                    .work
                    .read(&Lookup::Ids(&[record]))?
                    .pop()
                    .filter(|entry| entry.record.is_some() && entry.collection == collection);
                if entry
                    .ok_or(Error::Stale("that collection has no such record"))?
                    .link(link.context)
                    .is_some_and(Link::is_present)
                {
                    return Err(Error::Stale(
                        "that record already has a row there, so delete one of the two",
                    ));
                }
                link.standing = Standing::Unjoined(Admission::SameAs(record));
            }
            JoinDecision::Different if matches!(link.standing, Standing::KeptOut(_)) => {
                link.standing = Standing::KeptOut(Admission::Distinct);
                stray::recall(link);
            }
            JoinDecision::Different => link.standing = Standing::Unjoined(Admission::Distinct),
            JoinDecision::Ignore => {
                link.standing = Standing::KeptOut(Admission::Ignored);
                stray::keep_out(site.collection, site.side, link, &Default::default(), self.now());
            }
        }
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
