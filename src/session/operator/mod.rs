//! Moving the data of an operator's actions. Those that only look are run on a shadow of the hub.

mod activity;
mod conflicts;
mod dry_run;
mod explain;
mod journal;
mod overview;
mod split;
mod undo;
mod verify;

pub use dry_run::Witness;
pub use undo::UndoOptions;

use super::{Error, Layout, Session, Site};
use crate::reconcile::Collection;
use crate::report::operator::Place;
use crate::store::{CollectionId, Entry, Lookup};

impl Site<'_> {
    fn place(&self) -> Place {
        let context = &self.endpoint.context;
        Place {
            domain: context.domain.clone(),
            collection: context.collection.clone(),
            connector: self.side.connector.clone(),
        }
    }
}

impl Layout<'_> {
    fn collection(&self, id: CollectionId) -> Option<&Collection> {
        self.collections.iter().find(|collection| collection.id == id)
    }
}

impl Session<'_> {
    /// The next page of a collection's entries. `after` is the walk's place.
    fn next_entries(
        &mut self,
        collection: CollectionId,
        after: &mut Option<crate::record::RecordId>,
    ) -> Result<Option<Vec<Entry>>, Error> {
        self.checkpoint()?;
        let limit = self.setup.settings.page_size;
        let page = self.work.read(&Lookup::Collection { collection, after: *after, limit })?;
        *after = page.last().map(Entry::id).or(*after);
        Ok(Some(page).filter(|page| !page.is_empty()))
    }
}
