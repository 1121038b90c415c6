//! What really happened, as the oracle needs it: who entered what, and what the hub could know.
//!
//! Nothing here is read from the engine's state. It comes from the users' actions and from the calls
//! that the simulated systems receive.

use std::collections::{BTreeMap, BTreeSet};

use super::model::{Cell, Cells, Person};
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
}

#[derive(Default)]
pub struct SystemFacts {
    /// The hub has taken in all that its rows held at this time.
    pub checkpoint: Tick,
    /// Its feed has missed something that only a full scan will find.
    pub is_blind: bool,
    pub was_reconfigured: bool,
    /// Something went wrong here in the session that is running.
    pub is_upset: bool,
}

#[derive(Default)]
pub struct Life {
    pub edits: Vec<Edit>,
    pub journal: Vec<Event>,
    /// The group's members as they stood together after each user's action.
    pub pairs: Vec<[Option<Value>; 2]>,
    /// Users made a second row of it, or one that raced a create. It is anybody's guess which is which.
    pub is_tangled: bool,
    /// It has been outside the filters, or has a date that may leave the window.
    pub is_filterable: bool,
    pub has_had_new_id: bool,
    /// A person refused deletes, or the state was lost, after this was deleted.
    pub was_reprieved: bool,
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
    pub last_row: Option<RowId>,
    pub last_delete: Option<Tick>,
    pub has_late_copy: bool,
    /// The hub may still be looking out for the copy of a create whose outcome it never learnt.
    pub had_create_in_doubt: bool,
}

#[derive(Default)]
pub struct RowFacts {
    /// When a user made or restored it. `None` if the hub made it.
    pub made_by_user: Option<Tick>,

    pub was_shown: bool,
    pub was_unreadable: bool,
    /// Its earlier states, each with the time at which it ended. An empty one is a time without the row.
    pub past: Vec<(Tick, Cells)>,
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
    pub at: Tick,
    /// When the world had last been calm.
    pub calm: Tick,
    pub claim: Claim,
    pub novelty: Novelty,
    /// The configuration lets it into the hub.
    pub is_given: bool,
    /// The hub may not have known the result of its own writes to the row.
    pub is_unsure: bool,
    /// When it was first shown to the hub.
    pub seen: Option<(Tick, SessionNumber)>,
    /// The first clean session after it.
    pub settled: Option<SessionNumber>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// If the hub saw it, it must be accounted for.
    Binding,
    /// The hub may not be able to tell that it was made, or a stated limit covers its loss.
    Excused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Novelty {
    /// Nobody had entered this value before.
    New,
    Repeated,
    /// It came with a row that the hub had no base for.
    Baseless,
}

impl Edit {
    pub fn is_delete(&self) -> bool {
        self.cell == Cell::Code && self.value.is_none()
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
    pub fn show(&mut self, person: Person, id: &RowId) {
        let seen = (self.next_tick(), self.session);
        let (Some(row), Some(life)) = (self.rows.get_mut(id), self.people.get_mut(&person)) else { return };
        row.was_shown = true;
        for at in row.authors.values() {
            life.edits[*at].seen.get_or_insert(seen);
        }
    }

    /// The hub is not to be held to what users did in this system and it had yet to settle.
    pub fn excuse_unsettled(&mut self, person: Person, system: usize) {
        let edits = self.life(person).edits.iter_mut();
        edits
            .filter(|edit| edit.system == system && edit.settled.is_none())
            .for_each(|edit| edit.claim = Claim::Excused);
    }

    /// A session that began at `began` has read this system to its end, and written to it, with nothing going wrong.
    pub fn settle(&mut self, system: usize, began: (Tick, Timestamp)) {
        let mut is_sure = true;
        for ((person, _), place) in self.places.iter_mut().filter(|((_, at), _)| *at == system) {
            place.unsure_until.take_if(|until| *until <= began.1);
            is_sure &= place.unsure_until.is_none();
            let edits = self.people.get_mut(person).into_iter().flat_map(|life| &mut life.edits);
            edits
                .filter(|edit| edit.system == system && edit.at < began.0)
                .for_each(|edit| _ = edit.settled.get_or_insert(self.session));
        }
        if is_sure {
            self.systems[system].checkpoint = began.0;
        }
    }
}
