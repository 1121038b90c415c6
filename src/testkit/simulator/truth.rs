//! What really happened, as the oracle needs it: who entered what, and what the hub could know.
//!
//! Nothing here is read from the engine's links. It comes from the users' actions, from the calls that the
//! simulated systems receive, and from the journal.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::model::{Cell, Cells, Person};
use super::tally::Excuse;
use crate::store::Event;
use crate::{RowId, Timestamp, Value};

/// Orders all that happens in a history.
pub type Tick = u64;
pub type SessionNumber = u32;

#[derive(Default)]
pub struct Truth {
    pub tick: Tick,
    pub session: SessionNumber,
    pub session_began: Option<Tick>,
    /// Everything done before this had reached every system that could take it.
    pub calm: Tick,
    pub people: BTreeMap<Person, Life>,
    pub places: BTreeMap<(Person, usize), Place>,
    pub rows: BTreeMap<RowId, RowFacts>,
    pub systems: Vec<SystemFacts>,
    pub state_lost: Option<Tick>,
    /// When the state was last lost, or the configuration last changed.
    pub disturbed: Option<Tick>,
}

#[derive(Default)]
pub struct SystemFacts {
    /// The hub has taken in all that its rows held at this time.
    pub checkpoint: Tick,
    /// Its feed has missed something that only a full scan will find.
    pub is_blind: bool,
    /// Something went wrong here in the session that is running.
    pub is_upset: bool,
    /// When a person last rejected a rollback of it.
    pub rollback_rejected: Tick,
    pub has_had_filter: bool,
    pub has_retracted: bool,
    /// Its rows can outlive their records, by its configuration or by its long absence.
    pub has_spared_rows: bool,
    /// When it last stopped being a system that is sent no updates.
    pub unwritten_until: Tick,
}

#[derive(Default)]
pub struct Life {
    pub edits: Vec<Edit>,
    pub journal: Vec<Journalled>,
    /// The group's members as they stood together after each user's action.
    pub pairs: Vec<[Option<Value>; 2]>,
    /// It has had two rows in one system through no fault of the hub's. It is anybody's guess which is which.
    pub is_tangled: bool,
    /// The hub has met a system's respelling of one of its elements with nothing to show what it was made of.
    pub has_stray_respelling: bool,
    /// It has been outside the filters, or has a date that may leave the window.
    pub is_filterable: bool,
    pub has_had_new_id: bool,
}

pub struct Journalled {
    pub event: Event,
    /// `None` for an operator.
    pub system: Option<usize>,
    pub at: Tick,
    /// When the world had last been calm.
    pub calm: Tick,
    /// The world had not been calm since the state was lost or the configuration changed.
    pub is_disturbed: bool,
    /// The state has since been lost, or restored from an earlier backup.
    pub is_rolled_back: bool,
}

/// A person in a system.
#[derive(Default)]
pub struct Place {
    /// The hub may not know what became of its writes here, until a clean session that starts after this.
    pub unsure_until: Option<Timestamp>,
    /// When the hub's writes landed.
    pub landings: Vec<Tick>,
    /// The last session in which one of its creates did.
    pub created_in: Option<SessionNumber>,
    /// The fields of the last write that landed, unless it was a create.
    pub last_fields: Option<Vec<String>>,
    pub last_row: Option<RowId>,
    pub last_delete: Option<Tick>,
    /// When its row last got a new id.
    pub moved: Option<Tick>,
    /// When the world had last been calm before a user deleted its row, until it has one that is in step again.
    pub stale_since: Option<Tick>,
    /// A user made a row while the hub was waiting for one of its own.
    pub has_raced_create: bool,
    pub has_late_copy: bool,
    /// A user made a row just as an unconditional write that was still on its way would leave it.
    pub has_feigned_write: bool,
    /// The hub may still be looking out for the copy of a create whose outcome it never learnt.
    pub had_create_in_doubt: bool,
    /// What its creates in doubt would make a row of.
    pub awaited: Vec<Cells>,
}

#[derive(Default)]
pub struct RowFacts {
    /// When a user made or restored it. `None` if the hub made it.
    pub made_by_user: Option<Tick>,
    pub was_shown: bool,
    pub last_shown: Tick,
    /// From when it first could not be read to when it last could again, which is `Tick::MAX` until it can.
    pub unreadable: Option<Range<Tick>>,
    /// When it last changed.
    pub changed: Tick,
    /// When a user last changed it.
    pub edited: Tick,
    /// What the hub may take it to hold: what it was last shown, and each write since. An
    /// empty one says that the hub may have nothing to compare it with.
    pub known: Vec<Cells>,
    /// What the hub's writes in doubt would make of it.
    pub awaited: Vec<Cells>,
    /// The edits whose values it holds, by their places in its person's life.
    pub authors: BTreeMap<Cell, usize>,
    /// Cells in which it may rightly differ from the hub.
    pub own: BTreeSet<Cell>,
}

/// One value entered in one cell. Deleting a row is clearing [`Cell::Code`].
#[derive(Clone, Debug)]
pub struct Edit {
    pub system: usize,
    pub cell: Cell,
    pub value: Option<Value>,
    /// What its user saw in the row.
    pub over: Arc<Cells>,
    pub at: Tick,
    /// When the world had last been calm with its row in it.
    pub calm: Tick,
    pub source: Source,
    pub passage: Passage,
    /// The hub may not have known the result of its own writes to the row.
    pub is_unsure: bool,
    /// The hub may have had no base for the row.
    pub is_unlinked: bool,
    /// Why no engine could be held to it.
    pub excuse: Option<Excuse>,
    /// When it was first shown to the hub.
    pub seen: Option<(Tick, SessionNumber)>,
    /// The first clean session after it.
    pub settled: Option<SessionNumber>,
    /// What became of it, once nothing more can.
    pub fate: Option<Fate>,
}

/// How a value came to be in its row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A user entered it for the first time.
    New,
    /// A user entered what somebody had entered before.
    Repeated,
    /// A user made the row with it.
    NewRow,
    /// It was in a row that was restored, or that the hub met anew. Nobody typed it then, so it is not counted.
    OldRow,
}

/// Whether the configuration lets an edit into the hub.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    Given,
    /// Only if its row makes a record, or the configuration changed before the hub took it.
    Perhaps,
    Withheld,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    AccountedFor,
    /// It would have been a breach, but for this.
    Excused(Excuse),
}

impl Edit {
    pub fn is_delete(&self) -> bool {
        self.cell == Cell::Code && self.value.is_none()
    }

    /// Whether it came with a row that the hub had no base for.
    pub fn is_baseless(&self) -> bool {
        matches!(self.source, Source::NewRow | Source::OldRow)
    }
}

impl RowFacts {
    pub fn know(&mut self, cells: Cells) {
        self.known.retain(|known| *known != cells);
        self.known.push(cells);
    }

    pub fn may_be_unlinked(&self) -> bool {
        self.known.iter().any(Cells::is_empty)
    }
}

impl Truth {
    pub fn next_tick(&mut self) -> Tick {
        self.tick += 1;
        self.tick
    }

    pub fn life(&mut self, person: Person) -> &mut Life {
        self.people.entry(person).or_default()
    }

    pub fn place(&mut self, person: Person, system: usize) -> &mut Place {
        self.places.entry((person, system)).or_default()
    }

    pub fn row(&mut self, id: &RowId) -> &mut RowFacts {
        self.rows.entry(id.clone()).or_default()
    }

    pub fn doubt(&mut self, person: Person, system: usize, until: Timestamp) {
        let place = self.place(person, system);
        place.unsure_until = place.unsure_until.max(Some(until));
    }

    /// The hub has been given this row's content.
    pub fn show(&mut self, person: Person, id: &RowId, cells: Cells) {
        let seen = (self.next_tick(), self.session);
        let (Some(row), Some(life)) = (self.rows.get_mut(id), self.people.get_mut(&person)) else { return };
        row.was_shown = true;
        row.last_shown = seen.0;
        row.know(cells);
        for at in row.authors.values() {
            life.edits[*at].seen.get_or_insert(seen);
        }
    }

    /// A session that began at `began` has read this system to its end, and written to it, with nothing going wrong.
    /// It has taken nothing from the rows of the people in `held`.
    pub fn settle(&mut self, system: usize, began: (Tick, Timestamp), held: &[Person]) {
        let mut is_sure = true;
        for ((person, _), place) in self.places.iter_mut().filter(|((_, at), _)| *at == system) {
            place.unsure_until.take_if(|until| *until <= began.1);
            place.awaited.retain(|_| place.unsure_until.is_some());
            place.has_feigned_write &= place.unsure_until.is_some();
            is_sure &= place.unsure_until.is_none();
            let edits = self.people.get_mut(person).into_iter().flat_map(|life| &mut life.edits);
            edits
                .filter(|edit| edit.system == system && edit.at < began.0 && !held.contains(person))
                .for_each(|edit| _ = edit.settled.get_or_insert(self.session));
        }
        if is_sure {
            self.systems[system].checkpoint = began.0;
        }
    }
}
