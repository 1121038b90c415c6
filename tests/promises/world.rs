//! Plays a history to an engine, with the oracle judging every session.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use hubsync::memory::{Fault, MemoryFolder};
use hubsync::{MemoryConnector, RowId};

use crate::card::{self, Card, DOMAIN};
use crate::engine::{Decision, Engine, Outcome, USER};
use crate::history::{History, Step};
use crate::oracle::{Broken, Oracle, Promise, Reached, Rows, Weather};
use crate::system::{NAMES, System};
use crate::users;

/// The most sessions that converging may take.
const SESSIONS_TO_CONVERGE: usize = 3;

struct World<E> {
    engine: E,
    oracle: Oracle,
    sites: Vec<Site>,
    rows_made: usize,
    story: String,
}

struct Site {
    system: System,
    connector: MemoryConnector,
    folder: MemoryFolder,
    has_lost_rows: bool,
    down_for: u8,
    fault: Option<Fault>,
    /// The rows after the last fine session.
    synced: Rows,
    /// What each row held before its last change.
    earlier: BTreeMap<RowId, Card>,
}

/// Returns the situations reached, or the first broken promise with the story so far.
pub fn play<E: Engine>(history: &History) -> Result<BTreeSet<Reached>, Broken> {
    let connectors = Vec::from_iter(history.systems.iter().map(System::connector));
    let mut world = World {
        engine: E::start(&history.systems, &connectors),
        oracle: Oracle::new(&history.systems),
        sites: history.systems.iter().zip(connectors).map(|(system, it)| Site::new(*system, it)).collect(),
        rows_made: 0,
        story: String::new(),
    };
    match history.steps.iter().try_for_each(|step| world.step(*step)).and_then(|()| world.calm_down()) {
        Ok(()) => Ok(world.oracle.reached),
        Err(Broken(promise, how)) => Err(Broken(promise, format!("{how}\n{}", world.story))),
    }
}

impl Site {
    fn new(system: System, connector: MemoryConnector) -> Self {
        let folder = connector.folder(USER, DOMAIN);
        Self {
            system,
            connector,
            folder,
            has_lost_rows: false,
            down_for: 0,
            fault: None,
            synced: Rows::new(),
            earlier: BTreeMap::new(),
        }
    }

    fn rows(&self) -> Rows {
        self.folder.rows().into_iter().map(|(id, row)| (id, card::from_record(&row))).collect()
    }

    fn pick(&self, place: usize) -> Option<(RowId, Card)> {
        let mut rows = self.folder.rows();
        let (id, row) = rows.swap_remove(place.checked_rem(rows.len())?);
        Some((id, card::from_record(&row)))
    }

    /// The first of two new namesakes joins. A feed goes by last change and a listing by age, so
    /// which is first is plain only while the two agree.
    fn would_reorder_new_rows(&self, id: &RowId) -> bool {
        let is_new = self.synced.iter().all(|(known, _)| known != id);
        self.system.feed && is_new && self.folder.rows().last().is_some_and(|(last, _)| last != id)
    }

    /// Sets up this session's faults.
    fn weather(&mut self, rows: &Rows) -> Weather {
        self.connector.come_up();
        let fault = self.fault.take();
        if self.down_for > 0 {
            self.down_for -= 1;
            self.connector.go_down();
            return Weather::Unreadable;
        }
        // With no news on the pages that do arrive, a broken listing must change nothing at all.
        let can_break = !self.system.feed && rows.len() > self.system.page && *rows == self.synced;
        let weather = match fault {
            Some(Fault::ListingAfter(_)) if can_break => Weather::Unreadable,
            Some(Fault::ListingAfter(_)) | None => return Weather::Fine,
            Some(_) => Weather::LosesReplies,
        };
        fault.into_iter().for_each(|fault| self.connector.fail(fault));
        weather
    }
}

impl<E: Engine> World<E> {
    fn step(&mut self, step: Step) -> Result<(), Broken> {
        let count = self.sites.len();
        match step {
            _ if self.oracle.is_open => {}
            Step::Sync => _ = self.session()?,
            Step::Create(on, person, how) => self.create(on % count, person, how),
            Step::Import(on, people) => {
                (0..people).for_each(|how| self.create(on % count, 4 + self.rows_made as u8, how * 41));
            }
            Step::Edit(on, place, change) => {
                let (at, site) = (on % count, &mut self.sites[on % count]);
                if let Some((id, row)) = site.pick(place)
                    && !site.would_reorder_new_rows(&id)
                    && let Some(new) = users::edited(&site.system, &row, site.earlier.get(&id), change)
                    && !self.oracle.is_in_doubt(at, &id, Some(&card::differences(&row, &new)))
                {
                    site.folder.put(&id, card::to_record(&new));
                    site.earlier.insert(id, row);
                    self.tell(at, "edits to", &new);
                }
            }
            Step::Delete(on, place) => _ = self.delete(on % count, place),
            Step::DeleteAllBut(on, left) => {
                (left..self.sites[on % count].folder.len())
                    .rev()
                    .for_each(|row| _ = self.delete(on % count, row));
            }
            Step::Renumber(on, place) => {
                if let Some(mut row) = self.delete(on % count, place) {
                    self.rows_made += 1;
                    row.insert(card::Part::Uid, format!("u{}", self.rows_made));
                    self.add(on % count, &row);
                }
            }
            Step::Down(on, sessions) => self.sites[on % count].down_for = sessions,
            Step::Unanswered(on) => self.sites[on % count].fault = Some(Fault::Unanswered),
            Step::ReplyLost(on, after) => self.sites[on % count].fault = Some(Fault::ReplyLostAfter(after)),
            Step::ListingBreaks(on) => self.sites[on % count].fault = Some(Fault::ListingAfter(1)),
            Step::TokensExpire(on) => self.sites[on % count].folder.expire_tokens(),
            Step::Approve(on) => self.decide(on % count, Decision::Approve),
            Step::Reject(on) => self.decide(on % count, Decision::Reject),
        }
        Ok(())
    }

    fn create(&mut self, at: usize, person: u8, how: u8) {
        self.rows_made += 1;
        self.add(at, &users::new_row(&self.sites[at].system, self.rows_made, person, how));
    }

    fn add(&mut self, at: usize, row: &Card) {
        // It could take a vanished row's place, and so be an untaken edit of that row's e-mails.
        let competes = users::competes_for_slots(&self.sites[at].system) && self.sites[at].has_lost_rows;
        if !competes && !self.oracle.may_be_ours(at, row) {
            self.sites[at].folder.add(card::to_record(row));
            self.tell(at, "adds", row);
        }
    }

    fn delete(&mut self, at: usize, place: usize) -> Option<Card> {
        let (id, row) =
            self.sites[at].pick(place).filter(|(id, _)| !self.oracle.is_in_doubt(at, id, None))?;
        self.sites[at].folder.remove(id);
        self.sites[at].has_lost_rows = true;
        self.tell(at, "deletes", &row);
        Some(row)
    }

    fn decide(&mut self, at: usize, decision: Decision) {
        if self.oracle.decide(at, decision) {
            self.engine.decide(at, decision);
            self.tell(at, "has its held deletes decided:", &decision);
        }
    }

    fn tell(&mut self, at: usize, verb: &str, what: &dyn std::fmt::Debug) {
        writeln!(self.story, "  {} {verb} {what:?}", NAMES[at]).unwrap();
    }

    fn session(&mut self) -> Result<Outcome, Broken> {
        let before = Vec::from_iter(self.sites.iter().map(Site::rows));
        let weather =
            Vec::from_iter(self.sites.iter_mut().zip(&before).map(|(site, rows)| site.weather(rows)));
        writeln!(self.story, "session {weather:?}").unwrap();
        if !self.oracle.is_open {
            self.oracle.predict(&before, &weather);
        }
        let outcome = self.engine.sync();
        let after = Vec::from_iter(self.sites.iter().map(Site::rows));
        if self.oracle.is_open {
            self.oracle.reached.insert(Reached::OpenOutcome);
        } else {
            self.oracle.judge(&outcome, [&before, &after], &weather)?;
        }
        for (at, (before, after)) in before.into_iter().zip(after).enumerate() {
            let site = &mut self.sites[at];
            site.earlier.extend(before.into_iter().filter(|row| !after.contains(row)));
            if weather[at] == Weather::Fine {
                site.synced = after;
            }
        }
        Ok(outcome)
    }

    /// Edits and faults stop.
    fn calm_down(&mut self) -> Result<(), Broken> {
        self.sites.iter_mut().for_each(|site| (site.down_for, site.fault) = (0, None));
        for _ in 0..SESSIONS_TO_CONVERGE {
            self.session()?;
        }
        self.sites.iter().for_each(|site| _ = site.connector.take_calls());
        let entries = self.session()?.journal_entries;
        let writes = Vec::from_iter(self.sites.iter().map(|site| site.connector.take_calls().writes));
        if entries > 0 || writes.iter().any(|count| *count > 0) {
            let how = format!("the last session made {writes:?} writes and {entries} journal entries");
            return Err(Broken(Promise::GoesQuiet, how));
        }
        Ok(())
    }
}
