//! The place of a walk through the pages of a look-up.

use crate::record::Timestamp;
use crate::store::{CollectionId, ContextId, Entry, Key, Lookup, Mark};

/// The look-up for the next page, until there is none.
#[derive(Clone)]
pub struct Walk<'a> {
    next: Option<Lookup<'a>>,
    page_size: usize,
}

impl<'a> Walk<'a> {
    /// A context's entries that have a mark.
    pub fn marked(context: ContextId, mark: Mark) -> Self {
        Self::of(Lookup::Marked { context, mark, after: None, limit: 0 })
    }

    pub fn due(context: ContextId, by: Timestamp) -> Self {
        Self::of(Lookup::Due { context, by, after: None, limit: 0 })
    }

    pub fn collection(collection: CollectionId) -> Self {
        Self::of(Lookup::Collection { collection, after: None, limit: 0 })
    }

    pub fn referring(keys: &'a [Key]) -> Self {
        Self::of(Lookup::Referring { keys, after: None, limit: 0 })
    }

    fn of(first: Lookup<'a>) -> Self {
        Self { next: Some(first), page_size: usize::MAX }
    }

    /// The same walk in pages of no more than this.
    pub fn in_pages_of(self, page_size: usize) -> Self {
        Self { page_size, ..self }
    }

    /// The context whose entries it goes through, if it has just one.
    pub fn context(&self) -> Option<ContextId> {
        match self.next {
            Some(Lookup::Marked { context, .. } | Lookup::Due { context, .. }) => Some(context),
            _ => None,
        }
    }

    pub fn end(&mut self) {
        self.next = None;
    }

    pub fn is_done(&self) -> bool {
        self.next.is_none()
    }

    /// `None` once there are no more entries.
    pub(super) fn step<E>(
        &mut self,
        most: usize,
        load: impl FnOnce(&Lookup<'_>) -> Result<Vec<Entry>, E>,
    ) -> Result<Option<Vec<Entry>>, E> {
        let (Some(lookup), size) = (self.next.take(), self.page_size.min(most)) else { return Ok(None) };
        let page = load(&lookup.limited_to(size))?;
        self.next = page.last().filter(|_| page.len() >= size).and_then(|last| lookup.following(last));
        Ok(Some(page).filter(|page| !page.is_empty()))
    }
}
