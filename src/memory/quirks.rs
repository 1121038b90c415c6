//! The ways in which an in-memory system can be made to act like a real one.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::connector::{AdapterError, Capabilities, Creates, ErrorKind, Fidelity, Outcome, Versions, Write};
use crate::record::Record;

/// A failure that a [`MemoryConnector`](super::MemoryConnector) is told to have, once.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The next call for rows or changes fails with this kind of error.
    Call(ErrorKind),
    /// A listing fails after this many more pages.
    ListingAfter(usize),
    /// After this many more writes have been carried out, the call fails, so their outcomes are lost.
    ReplyLostAfter(usize),
    /// The next write is not carried out, and has this outcome.
    Answer(Outcome),
    /// The next write is carried out, but its outcome is `Unknown`.
    Unanswered,
    /// The next write has the outcome `Unknown`, and is carried out only by
    /// [`land_late_writes`](super::MemoryConnector::land_late_writes).
    Late,
}

pub(super) type Alteration = Arc<dyn Fn(&mut Record) + Send + Sync>;
pub(super) type Rejection = Arc<dyn Fn(&Write) -> Option<String> + Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Listing {
    Rows,
    Ids,
}

pub(super) struct Quirks {
    /// What it declares. Its versions and its handling of repeated creates follow from this.
    pub capabilities: Capabilities,
    pub alterations: Vec<Alteration>,
    pub rejection: Option<Rejection>,
    pub has_feed: bool,
    pub moves_rows: bool,
    pub is_shared: bool,
    pub listing: Listing,
    pub page_size: usize,
    pub down: bool,
    pub faults: VecDeque<Fault>,
}

impl Default for Quirks {
    fn default() -> Self {
        let capabilities = Capabilities {
            versions: Versions::Unique,
            creates: Creates::Keyed,
            fidelity: Fidelity::Exact,
            batch_size: 500,
            ..Capabilities::new()
        };
        Self {
            capabilities,
            alterations: Vec::new(),
            rejection: None,
            has_feed: true,
            moves_rows: true,
            is_shared: false,
            listing: Listing::Rows,
            page_size: 500,
            down: false,
            faults: VecDeque::new(),
        }
    }
}

impl Quirks {
    pub fn check_up(&self) -> Result<(), AdapterError> {
        if self.down { Err(AdapterError::retry("the system is down")) } else { Ok(()) }
    }

    pub fn begin_call(&mut self) -> Result<(), AdapterError> {
        self.check_up()?;
        match self.faults.pop_front_if(|fault| matches!(fault, Fault::Call(_))) {
            Some(Fault::Call(kind)) => Err(AdapterError::new(kind, "the call was told to fail")),
            _ => Ok(()),
        }
    }

    pub fn begin_page(&mut self) -> Result<(), AdapterError> {
        if self.faults.pop_front_if(|fault| *fault == Fault::ListingAfter(0)).is_some() {
            return Err(AdapterError::retry("the listing broke off"));
        }
        if let Some(Fault::ListingAfter(left)) = self.faults.front_mut() {
            *left -= 1;
        }
        Ok(())
    }

    /// What the system makes of a row that the hub writes.
    pub fn alter(&self, mut fields: Record) -> Record {
        self.alterations.iter().for_each(|alter| alter(&mut fields));
        fields
    }
}
