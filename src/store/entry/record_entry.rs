//! A hub record with all its links.

use super::hub_record::HubRecord;
use super::link::Link;
use crate::record::Record;
use crate::store::ContextId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RecordEntry {
    pub record: HubRecord,
    /// At most one for each context.
    links: Vec<Link>,
}

impl RecordEntry {
    pub fn new(record: HubRecord, links: Vec<Link>) -> Self {
        Self { record, links }
    }

    /// The record's fields, unless it is deleted.
    pub fn fields(&self) -> Option<&Record> {
        (!self.is_deleted()).then_some(&self.record.fields)
    }

    pub fn is_deleted(&self) -> bool {
        self.record.deleted.is_some()
    }

    /// Whether the record's source has taken it out of sync, and its copies with it.
    pub fn is_withdrawn(&self) -> bool {
        self.links.iter().any(|link| link.withdraws)
    }

    pub fn links(&self) -> &[Link] {
        &self.links
    }

    pub fn links_mut(&mut self) -> &mut Vec<Link> {
        self.parts_mut().1
    }

    pub fn parts_mut(&mut self) -> (&mut HubRecord, &mut Vec<Link>) {
        (&mut self.record, &mut self.links)
    }

    pub fn link(&self, context: ContextId) -> Option<&Link> {
        self.links.iter().find(|link| link.context == context)
    }

    pub fn link_mut(&mut self, context: ContextId) -> Option<&mut Link> {
        Some(self.linked(context)?.1)
    }

    /// The hub record and one of its links.
    pub fn linked(&mut self, context: ContextId) -> Option<(&mut HubRecord, &mut Link)> {
        let (record, links) = self.parts_mut();
        Some((record, links.iter_mut().find(|link| link.context == context)?))
    }

    /// Adds a link, in place of any that its context had.
    pub fn put_link(&mut self, link: Link) {
        let links = self.links_mut();
        links.retain(|other| other.context != link.context);
        links.push(link);
    }

    /// The record has changed, so every context but the one that changed it has something to look at.
    pub fn wake_links(&mut self, except: Option<ContextId>) {
        for link in self.links_mut().iter_mut().filter(|link| Some(link.context) != except) {
            link.owes_write = true;
            link.retry_now();
        }
    }
}
