//! Predicts what each session must make of the rows that it finds.
//!
//! It knows the users' rows and the weather, and is never told what the engine decided. From the rows
//! after a session it learns only what the rules leave open: the ids of new rows, which e-mails a
//! small system kept, and which writes landed before a connection broke.

mod judge;
mod merge;
mod predict;

use std::collections::{BTreeMap, BTreeSet};

use hubsync::RowId;

pub use judge::{Broken, Promise};

use crate::card::{self, Card, Part};
use crate::engine::{Decision, Journaled};
use crate::system::{Habit, System, priorities};

/// One system's rows, oldest first.
pub type Rows = Vec<(RowId, Card)>;

/// How a system behaves during one session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weather {
    Fine,
    Unreadable,
    LosesReplies,
}

/// The situations that a history has reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reached {
    SingleConflict,
    GroupConflict,
    ElementConflict,
    MergeOfDifferentCells,
    Join,
    HeldJoin,
    NewId,
    Delete,
    HeldDeletes,
    Approval,
    Rejection,
    DeleteBeatenByEdit,
    RestoredByLateEdit,
    Damage,
    EditOfDamagedRow,
    TailKept,
    LostReplyToCreate,
    LostReplyToUpdate,
    UntakenEdit,
    /// The history was cut short, and checked only for going quiet from there on.
    OpenOutcome,
}

pub struct Oracle {
    systems: Vec<System>,
    priorities: Vec<usize>,
    session: usize,
    people: Vec<Person>,
    /// Rows that may join a record but never make one, with what they held when they were left: an
    /// inbound system's own rows, and rows that could not be deleted with their record.
    kept_out: BTreeMap<(usize, RowId), Card>,
    /// Rows that match several different people, with those people.
    held: BTreeMap<(usize, RowId), Vec<usize>>,
    /// Creates that may have been sent and did not land. For all the hub knows, they still can.
    unlanded: Vec<(usize, Card)>,
    /// The systems and uids whose e-mails were left as found. A user may have removed one that such a row lacks.
    left_as_found: BTreeSet<(usize, String)>,
    /// What must lose in this session.
    losers: Vec<Journaled>,
    pub reached: BTreeSet<Reached>,
    /// Whether the rules allow more than one outcome for this session, so that prediction must end.
    pub is_open: bool,
}

/// A record that the hub must have, or must have deleted.
struct Person {
    card: Card,
    /// The best system among those that entered each cell's value.
    authors: BTreeMap<Part, usize>,
    /// The parts that a user has ever removed.
    cleared: BTreeSet<Part>,
    /// The system whose row made the record.
    source: usize,
    /// The last session that took an edit.
    edited: usize,
    deleted: bool,
    /// Deleted, and every system has confirmed it, so no row can bring it back.
    forgotten: bool,
    copies: BTreeMap<usize, Replica>,
    /// Systems in which a write for this person may not have been answered.
    doubts: BTreeMap<usize, Doubt>,
}

/// A person's row in one system.
struct Replica {
    id: RowId,
    /// What the row held after the last session that read it.
    row: Card,
    /// The record that this row stands for.
    stands_for: Card,
    presence: Presence,
    /// The last session after which the row was there and was owed nothing.
    in_step: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Presence {
    There,
    /// A user deleted it, and the delete has not spread.
    Gone,
    Held,
    Approved,
    /// Its delete is settled. It is to be made again if the record lives.
    Absent,
}

#[derive(Default)]
struct Doubt {
    /// The fields that were sent, or `None` for a create or a delete.
    fields: Option<BTreeSet<&'static str>>,
    /// Fine sessions since.
    age: usize,
}

impl Oracle {
    pub fn new(systems: &[System]) -> Self {
        Self {
            systems: systems.to_vec(),
            priorities: priorities(systems),
            session: 0,
            people: Vec::new(),
            kept_out: BTreeMap::new(),
            held: BTreeMap::new(),
            unlanded: Vec::new(),
            left_as_found: BTreeSet::new(),
            losers: Vec::new(),
            reached: BTreeSet::new(),
            is_open: false,
        }
    }

    /// Records a decision. Returns false if the system has no held deletes to decide on.
    pub fn decide(&mut self, at: usize, decision: Decision) -> bool {
        let held = self.with_presence(at, Presence::Held);
        for who in &held {
            match decision {
                Decision::Approve => {
                    self.reached.insert(Reached::Approval);
                    self.people[*who].replica(at).presence = Presence::Approved;
                }
                Decision::Reject => {
                    self.reached.insert(Reached::Rejection);
                    self.people[*who].replica(at).presence = Presence::Absent;
                }
            }
        }
        !held.is_empty()
    }

    /// Whether a change to these parts of a row (`None`: to its existence) could be confused with an
    /// unanswered write. No engine could tell a revert there from a write that never landed.
    pub fn is_in_doubt(&self, at: usize, id: &RowId, parts: Option<&BTreeSet<Part>>) -> bool {
        let doubt = self.owner(at, id).and_then(|who| self.people[who].doubts.get(&at));
        doubt.is_some_and(|doubt| match (&doubt.fields, parts) {
            (Some(sent), Some(parts)) => parts.iter().any(|part| sent.contains(part.cell().field())),
            _ => true,
        })
    }

    /// Whether a new row could be the work of an unanswered write, edited since or landed late.
    pub fn may_be_ours(&self, at: usize, card: &Card) -> bool {
        let could_have_made = |person: &Person| {
            person.doubts.get(&at).is_some_and(|doubt| {
                doubt.fields.is_none() && !self.systems[at].keyed
                    || person.likenesses(at).any(|it| namesakes(it, card))
            })
        };
        self.people.iter().any(could_have_made)
            || self
                .unlanded
                .iter()
                .any(|(to, sent)| *to == at && !self.systems[at].keyed && namesakes(sent, card))
    }

    fn owner(&self, at: usize, id: &RowId) -> Option<usize> {
        self.people.iter().position(|person| person.copies.get(&at).is_some_and(|copy| copy.id == *id))
    }

    fn with_presence(&self, at: usize, presence: Presence) -> Vec<usize> {
        let has = |person: &Person| person.copies.get(&at).is_some_and(|copy| copy.presence == presence);
        (0..self.people.len()).filter(|who| !self.people[*who].deleted && has(&self.people[*who])).collect()
    }
}

fn namesakes(a: &Card, b: &Card) -> bool {
    a.get(&Part::Name) == b.get(&Part::Name)
}

impl Person {
    fn replica(&mut self, at: usize) -> &mut Replica {
        self.copies.get_mut(&at).expect("a copy in that system")
    }

    /// What a new row in this system may resemble: the record, or the row that vanished there.
    fn likenesses(&self, at: usize) -> impl Iterator<Item = &Card> {
        self.copies.get(&at).map(|copy| &copy.row).into_iter().chain([&self.card])
    }

    /// The cells that changed since a system's row was last brought in step, and that it may be sent.
    fn owed(&self, at: usize, system: &System) -> BTreeSet<Part> {
        let parts = card::differences(&self.card, &self.copies[&at].stands_for).into_iter();
        parts
            .filter(|part| system.receives() && system.drops(*part) != Habit::Declared)
            .map(Part::cell)
            .collect()
    }
}
