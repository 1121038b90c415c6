//! Looking up what rows and records refer to.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::draft::Draft;
use super::user_store::UserStore;
use crate::reconcile::references::Referents;
use crate::reconcile::rules::context::CollectionRules;
use crate::reconcile::uids::Aliases;
use crate::reconcile::{references, uids};
use crate::record::{Record, RowId};
use crate::session::client::SyncContext;
use crate::session::error::Error;
use crate::store::{ContextId, Lookup};

impl UserStore<'_> {
    /// What the ids and UIDs in these rows stand for.
    pub fn referents_of<'r>(
        &self,
        context: SyncContext<'_>,
        rows: impl Iterator<Item = &'r Record>,
    ) -> Result<Referents, Error> {
        let (mut wanted, mut named) = (BTreeMap::<ContextId, Vec<RowId>>::new(), Vec::new());
        for row in rows {
            named.extend(uids::in_row(&context, row));
            if !context.reference_fields.is_empty() {
                let referred = references::rows_in(&context, &context.view(row));
                referred.into_iter().for_each(|(target, row)| wanted.entry(target).or_default().push(row));
            }
        }
        let aliases = self.aliases(context, named.iter().map(String::as_str))?;
        let mut referents = Referents::with(aliases);
        for (context, rows) in wanted {
            self.read(&Lookup::Rows { context, rows: &rows })?
                .iter()
                .for_each(|entry| referents.learn(entry));
        }
        Ok(referents)
    }

    /// What a context calls the records that have these UIDs, there or in the hub.
    pub fn aliases<'u>(
        &self,
        context: SyncContext<'_>,
        uids: impl Iterator<Item = &'u str>,
    ) -> Result<Aliases, Error> {
        let mut aliases = Aliases::default();
        self.owners_of(context.collection, uids)?.iter().for_each(|owner| aliases.learn(&context, owner));
        Ok(aliases)
    }

    /// The records that have these UIDs, themselves or in a row.
    pub fn owners_of<'u>(
        &self,
        collection: &CollectionRules,
        uids: impl Iterator<Item = &'u str>,
    ) -> Result<Vec<Draft>, Error> {
        const MOST_OWNERS: usize = 8;
        let uids = BTreeSet::from_iter(uids);
        let keys = Vec::from_iter(uids.iter().flat_map(|uid| uids::keys_of_owner(collection, uid)));
        let mut owners = self.load(&Lookup::Keys { keys: &keys, lacking: None, limit_each: MOST_OWNERS })?;
        // A record that has no UID goes by its id.
        let found = HashSet::<String>::from_iter(owners.iter().map(|owner| uids::of_entry(owner)));
        let ids = uids.iter().filter(|uid| !found.contains(**uid)).filter_map(|uid| uid.parse().ok());
        owners.extend(self.load(&Lookup::Ids(&Vec::from_iter(ids)))?);
        owners.retain(|owner| owner.collection == collection.id && owner.record().is_some());
        Ok(owners)
    }
}
