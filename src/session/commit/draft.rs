//! An entry that is being worked on.

use std::ops::{Deref, DerefMut};

use crate::reconcile::effects::Effects;
use crate::store::{Body, Entry, RecordEntry};

pub struct Draft {
    pub entry: Entry,
    /// What the store will hold if it is not saved.
    pub(super) stored: Option<Entry>,
    pub effects: Effects,
}

impl Draft {
    /// Its record, if it has one, and the effects of deciding about that.
    pub fn record_mut(&mut self) -> Option<(&mut RecordEntry, &mut Effects)> {
        Some((self.entry.body.record_mut()?, &mut self.effects))
    }

    /// Saving it will remove it.
    pub fn discard(&mut self) {
        self.entry.body = Body::Vacant;
    }
}

impl Deref for Draft {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.entry
    }
}

impl DerefMut for Draft {
    fn deref_mut(&mut self) -> &mut Entry {
        &mut self.entry
    }
}
