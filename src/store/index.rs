//! What a store finds entries by.

use serde::{Deserialize, Serialize};

use crate::record::{CollectionName, Digest, DomainName, RecordId, RowId, Timestamp, Version};

/// One of a user's contexts. A context that starts afresh gets a new id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ContextId(pub u32);

/// One of a user's collections: a hash of its domain and its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CollectionId(pub i64);

/// A hash by which entries are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Key(pub i64);

impl CollectionId {
    /// The id of a domain's collection of this name.
    pub fn new(domain: &DomainName, collection: &CollectionName) -> Self {
        Self(Digest::new("collection").text(domain.as_str()).text(collection.as_str()).finish().cast_signed())
    }
}

impl Key {
    pub(crate) fn new(digest: &Digest) -> Self {
        Self(digest.finish().cast_signed())
    }

    /// Stands for a reference to this record.
    pub(crate) fn of_record(record: RecordId) -> Self {
        Self::new(&Digest::new("record").bytes(&record.to_bytes()))
    }

    /// Stands for a reference to this row.
    pub(crate) fn of_row(context: ContextId, row: &RowId) -> Self {
        Self::new(&Digest::new("row").number(context.0.into()).text(row.as_str()))
    }

    /// The same key in a space of its own.
    pub(crate) fn tagged(self, tag: Key) -> Self {
        Self(self.0 ^ tag.0)
    }
}

/// A state of a link by which it is paged and counted. It has nothing to do with a user's
/// [`SyncMark`](super::SyncMark)s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Mark {
    /// It ties a row to a hub record. Most links have this mark; it is only counted, and seldom.
    Linked = 0,
    /// Its row has yet to be joined.
    Unjoined = 1,
    /// Its row waits for a person to say what it is.
    Held = 2,
    /// Its row is remembered, but does not sync.
    KeptOut = 3,
    /// The system has yet to report our write.
    EchoPending = 4,
    /// A create may or may not have landed.
    InDoubt = 5,
    /// A delete has yet to pass the guard.
    Gone = 6,
    /// A delete waits for a person.
    HeldDelete = 7,
    /// Its row cannot be read or written.
    Failing = 8,
    /// Records that refer to it have yet to learn of its row.
    Arrived = 9,
    /// A create was given up, and its copy may yet appear.
    Abandoned = 10,
    /// It is held, and names records that it may be.
    Contested = 11,
    /// A change to its row has yet to pass the guard.
    Suspect = 12,
    /// Its row has lost a field, and that waits for a person.
    HeldClear = 13,
    /// Its row is part of a shuffle that waits for a person.
    HeldShuffle = 14,
    /// Its row is part of a rollback that waits for a person.
    HeldRollback = 15,
}

impl Mark {
    /// Every mark, in the order of their bits.
    pub const ALL: &[Self] = &[
        Self::Linked,
        Self::Unjoined,
        Self::Held,
        Self::KeptOut,
        Self::EchoPending,
        Self::InDoubt,
        Self::Gone,
        Self::HeldDelete,
        Self::Failing,
        Self::Arrived,
        Self::Abandoned,
        Self::Contested,
        Self::Suspect,
        Self::HeldClear,
        Self::HeldShuffle,
        Self::HeldRollback,
    ];

    /// Its bit in [`Marks::bits`], which is the same in every release.
    pub const fn bit(self) -> u32 {
        1 << self as u32
    }
}

/// A set of marks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marks(u32);

impl Marks {
    /// Whether this mark is among them.
    pub fn contains(self, mark: Mark) -> bool {
        self.0 & mark.bit() != 0
    }

    /// The marks.
    pub fn iter(self) -> impl Iterator<Item = Mark> {
        let mut bits = self.0;
        std::iter::from_fn(move || {
            let mark = Mark::ALL.get(bits.trailing_zeros() as usize)?;
            bits &= !mark.bit();
            Some(*mark)
        })
    }

    /// The sum of their bits.
    pub fn bits(self) -> u32 {
        self.0
    }

    pub(super) fn with(self, mark: Mark, on: bool) -> Self {
        Self(self.0 | if on { mark.bit() } else { 0 })
    }
}

/// What a store must know of one link. An entry has at most one link for each context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkIndex<'a> {
    /// Its context.
    pub context: ContextId,
    /// Its row, which no other link of the context has.
    pub row: Option<&'a RowId>,
    /// Whether that row is believed to exist. Never true without a row.
    pub present: bool,
    /// The version under which a scan may pass the row by.
    pub version: Option<&'a Version>,
    /// Its marks.
    pub marks: Marks,
    /// When it next needs attention. [`Timestamp::EPOCH`] means at once.
    pub due: Option<Timestamp>,
    /// Its state in a word or two, for an administrator.
    pub status: &'static str,
    /// Why it is failing, for an administrator.
    pub error: Option<&'a str>,
}
