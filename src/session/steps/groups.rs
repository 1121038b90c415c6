//! Keeping group cards and categories in step, where a collection's contexts use different forms.

use std::collections::BTreeSet;

use foldhash::HashMap;
use indexmap::IndexMap;

use crate::config::Domain;
use crate::reconcile::groups::bridge::Changes;
use crate::reconcile::groups::{bridge, forms};
use crate::reconcile::rules::context::GroupForm;
use crate::reconcile::uids;
use crate::record::RecordId;
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{Body, Key};

/// `context` is any of the collection's. The report counts nothing for this, since no row has changed.
pub fn bridge(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<(), Error> {
    let keys = [bridge::key_of_waiting(context.collection)];
    let mut walk = Walk::referring(&keys);
    while context.collection.bridges_groups && !walk.is_done() {
        let page = session.next_page(&mut walk)?;
        bridge_page(session, context, page)?;
    }
    Ok(())
}

fn bridge_page(session: &mut Session<'_>, context: SyncContext<'_>, page: Vec<Draft>) -> Result<(), Error> {
    let (collection, domain, now) = (context.collection, &*context.collection.domain, session.now());
    let (mut work, mut changes) = (Work::default(), Changes::default());
    let is_new = |draft: &&Draft| draft.record().is_some_and(|record| record.bridged.is_none());
    let newcomers = BTreeSet::from_iter(page.iter().filter(is_new).map(|draft| uids::of_entry(draft)));
    work.add(domain, page);
    work.drafts.values_mut().for_each(|draft| changes.take(domain, &mut draft.entry, now));
    let keys = Vec::from_iter(newcomers.iter().map(|uid| uids::key_of_referrers(collection, uid)));
    for group in referring(session, &keys)?.iter().filter_map(|draft| draft.record()) {
        changes.welcome(domain, group, &newcomers, now);
    }
    work.add(domain, session.store.owners_of(collection, changes.people.keys().map(String::as_str))?);
    let keys =
        Vec::from_iter(changes.group_names().iter().map(|name| bridge::key_of_group(collection, name)));
    work.add(domain, referring(session, &keys)?);
    for group in work.groups.values().flatten().filter_map(|id| work.drafts[id].record()) {
        changes.keep_members_of(domain, group);
    }
    for Draft { entry, .. } in work.drafts.values_mut() {
        for change in changes.people.get(&uids::of_entry(entry)).into_iter().flatten() {
            change.apply(domain, entry);
        }
    }
    for (name, change) in &mut changes.groups {
        for id in work.groups.get(name).into_iter().flatten() {
            let group = &mut work.drafts[id];
            change.apply(domain, &mut group.entry);
        }
        if change.needs_group() && forms::is_wanted(collection, GroupForm::Cards) {
            let mut group = session.store.draft(collection, Body::Vacant);
            group.body = change.new_group(group.id);
            change.apply(domain, &mut group.entry);
            work.drafts.insert(group.id, group);
        }
    }
    session.commit_all(context, &mut Vec::from_iter(work.drafts.into_values()))
}

/// A page of waiting records and those that they change, each loaded once.
#[derive(Default)]
struct Work {
    drafts: IndexMap<RecordId, Draft>,
    /// The groups among them, by each of their names.
    groups: HashMap<String, Vec<RecordId>>,
}

impl Work {
    fn add(&mut self, domain: &Domain, drafts: Vec<Draft>) {
        for draft in drafts {
            if !self.drafts.contains_key(&draft.id) {
                for name in draft.record().map(|record| bridge::names(domain, record)).unwrap_or_default() {
                    self.groups.entry(name).or_default().push(draft.id);
                }
                self.drafts.insert(draft.id, draft);
            }
        }
    }
}

fn referring(session: &Session<'_>, keys: &[Key]) -> Result<Vec<Draft>, Error> {
    session.store.load_rest(Walk::referring(keys))
}
