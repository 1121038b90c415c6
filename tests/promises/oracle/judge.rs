//! Compares what an engine did with what was predicted.

use std::collections::BTreeSet;
use std::fmt;

use hubsync::{Level, RowId};

use super::{Doubt, Oracle, Presence, Reached, Replica, Rows, Weather};
use crate::card::{self, Card, Part};
use crate::engine::Outcome;
use crate::system::{Habit, NAMES, System};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    Converges,
    GoesQuiet,
    LosesNoEdit,
    InventsNothing,
    NeverDuplicates,
    AbsenceIsNotDeletion,
}

#[derive(Debug)]
pub struct Broken(pub Promise, pub String);

impl fmt::Display for Broken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0, self.1)
    }
}

macro_rules! ensure {
    ($holds:expr, $promise:ident, $($message:tt)+) => {
        if !$holds {
            return Err(Broken(Promise::$promise, format!($($message)+)));
        }
    };
}

/// After a lost reply, a write may wait for this many fine sessions; the next must make it.
const GRACE: usize = 2;

impl Oracle {
    pub fn judge(
        &mut self,
        outcome: &Outcome,
        rows: [&[Rows]; 2],
        weather: &[Weather],
    ) -> Result<(), Broken> {
        self.judge_holds(outcome, weather)?;
        self.judge_records(outcome)?;
        self.judge_journal(outcome)?;
        let emails = outcome.set_aside.iter().filter(|(_, aside)| aside.field == "emails");
        self.left_as_found.extend(emails.map(|(at, aside)| (*at, aside.record.clone())));
        let [before, after] = rows;
        for at in 0..self.systems.len() {
            if self.systems[at].receives() && weather[at] != Weather::Unreadable {
                self.judge_rows(at, &before[at], &after[at], weather[at])?;
            } else {
                ensure!(before[at] == after[at], Converges, "{} must not be written to", NAMES[at]);
            }
            if weather[at] != Weather::Unreadable {
                self.end_session(at);
            }
        }
        self.forget_deleted(weather);
        Ok(())
    }

    fn judge_holds(&self, outcome: &Outcome, weather: &[Weather]) -> Result<(), Broken> {
        let was_read = |at: usize| weather[at] != Weather::Unreadable;
        let expected = BTreeSet::from_iter(self.held.keys().filter(|(at, _)| was_read(*at)));
        let found = BTreeSet::from_iter(outcome.held_rows.iter().filter(|(at, _)| was_read(*at)));
        ensure!(
            found == expected,
            NeverDuplicates,
            "the rows {found:?} are held, but {expected:?} are ambiguous"
        );
        for at in (0..self.systems.len()).filter(|at| was_read(*at)) {
            let held = self.with_presence(at, Presence::Held).into_iter();
            let expected = BTreeSet::from_iter(held.map(|who| card::uid(&self.people[who].card)));
            let found = outcome.held_deletes.iter().filter(|(from, _)| *from == at);
            let found = BTreeSet::from_iter(found.map(|(_, uid)| uid.as_str()));
            let name = NAMES[at];
            ensure!(
                found == expected,
                AbsenceIsNotDeletion,
                "{name} has held deletes {found:?}, not {expected:?}"
            );
        }
        Ok(())
    }

    fn judge_records(&self, outcome: &Outcome) -> Result<(), Broken> {
        let mut records = Vec::from_iter(&outcome.records);
        for expected in self.people.iter().filter(|person| !person.deleted).map(|person| &person.card) {
            let Some(place) = records.iter().position(|found| card::uid(found) == card::uid(expected)) else {
                return Err(Broken(
                    Promise::AbsenceIsNotDeletion,
                    format!("the hub lacks {expected:?}, and has {records:?}"),
                ));
            };
            let found = records.swap_remove(place);
            let is_damage = |part: &Part| {
                let left_by = |system: &System| system.fit(expected).get(part) == found.get(part);
                self.systems.iter().any(left_by)
            };
            let invented = card::differences(found, expected).iter().any(is_damage);
            ensure!(!invented, InventsNothing, "the hub has {found:?}, not {expected:?}");
            ensure!(found == expected, LosesNoEdit, "the hub has {found:?}, not {expected:?}");
        }
        ensure!(records.is_empty(), NeverDuplicates, "the hub should not have {records:?}");
        Ok(())
    }

    fn judge_journal(&self, outcome: &Outcome) -> Result<(), Broken> {
        let mut unexplained = Vec::from_iter(&outcome.losers);
        for loser in &self.losers {
            let place = unexplained.iter().position(|found| *found == loser);
            ensure!(place.is_some(), LosesNoEdit, "{loser:?} lost, but the journal has {unexplained:?}");
            place.map(|place| unexplained.swap_remove(place));
        }
        ensure!(unexplained.is_empty(), LosesNoEdit, "{unexplained:?} lost without a conflict");
        for (at, aside) in &outcome.set_aside {
            let system = &self.systems[*at];
            let habit = match aside.field.as_str() {
                "note" => system.cuts_note,
                "title" => system.drops_title,
                "city" => system.defaults_city,
                "emails" => system.few_emails,
                "start" | "end" | "stay" => system.drops_end,
                _ => Habit::No,
            };
            ensure!(
                habit == Habit::Silent,
                LosesNoEdit,
                "{aside:?} is set aside, but {} did not alter it",
                NAMES[*at]
            );
        }
        Ok(())
    }

    fn judge_rows(&mut self, at: usize, before: &Rows, after: &Rows, weather: Weather) -> Result<(), Broken> {
        let mut unexplained = after.clone();
        for (id, row) in before.iter().filter(|(id, _)| self.owner(at, id).is_none()) {
            let found = take(&mut unexplained, |(found, _)| found == id).map(|(_, row)| row);
            ensure!(found.as_ref() == Some(row), LosesNoEdit, "{}'s own {row:?} became {found:?}", NAMES[at]);
        }
        let existing = Vec::from_iter(self.people.iter().map(|person| {
            let id = &person.copies.get(&at).filter(|copy| copy.presence == Presence::There)?.id;
            take(&mut unexplained, |(found, _)| found == id).map(|(_, row)| row)
        }));
        for (who, found) in existing.into_iter().enumerate() {
            let person = &mut self.people[who];
            let doubt = person.doubts.remove(&at);
            let may_wait =
                weather == Weather::LosesReplies || doubt.as_ref().is_some_and(|it| it.age < GRACE);
            let written = match person.copies.get(&at).map(|copy| copy.presence) {
                Some(Presence::There) if person.deleted => self.judge_delete(who, at, found, may_wait)?,
                Some(Presence::There) => self.judge_update(who, at, found, may_wait)?,
                _ => self.judge_create(who, at, &mut unexplained, may_wait)?,
            };
            let doubt = match (weather, written, doubt) {
                (Weather::LosesReplies, Written::Nothing, doubt) => doubt,
                (Weather::LosesReplies, Written::Fields(sent), doubt) => {
                    let earlier = doubt.map_or(Some(BTreeSet::new()), |doubt| doubt.fields);
                    self.reached.insert(Reached::LostReplyToUpdate);
                    Some(Doubt { fields: earlier.map(|earlier| &earlier | &sent), age: 0 })
                }
                (Weather::LosesReplies, ..) => Some(Doubt::default()),
                (_, Written::Waiting, Some(doubt)) => Some(Doubt { age: doubt.age + 1, ..doubt }),
                _ => None,
            };
            self.people[who].doubts.extend(doubt.map(|doubt| (at, doubt)));
        }
        if weather == Weather::LosesReplies && after.len() > before.len() {
            self.reached.insert(Reached::LostReplyToCreate);
        }
        ensure!(unexplained.is_empty(), NeverDuplicates, "{} should not have {unexplained:?}", NAMES[at]);
        Ok(())
    }

    fn judge_delete(&mut self, who: usize, at: usize, found: Option<Card>, may_wait: bool) -> Judged {
        let person = &mut self.people[who];
        if found.is_none() {
            person.replica(at).presence = Presence::Absent;
            return Ok(Written::Row);
        }
        let waits = may_wait && found.as_ref() == Some(&person.copies[&at].row);
        ensure!(waits, Converges, "{} still has the deleted {found:?}", NAMES[at]);
        Ok(Written::Waiting)
    }

    fn judge_update(&mut self, who: usize, at: usize, found: Option<Card>, may_wait: bool) -> Judged {
        let (system, person) = (&self.systems[at], &mut self.people[who]);
        let (owed, record) = (person.owed(at, system), person.card.clone());
        let copy = person.replica(at);
        let Some(found) = found else {
            return Err(Broken(Promise::AbsenceIsNotDeletion, format!("{} lost {:?}", NAMES[at], copy.row)));
        };
        // Edits that the hub does not take stand until it changes that cell.
        let mut wanted = copy.row.clone();
        let stale =
            if system.level == Level::Full { card::differing_cells(&wanted, &record) } else { owed.clone() };
        stale.iter().for_each(|cell| card::copy_cell(&mut wanted, &record, *cell));
        if system.few_emails != Habit::No {
            wanted.extend(card::only(&record, Part::is_email));
        }
        if self.left_as_found.contains(&(at, card::uid(&record).to_owned())) {
            let was_sent = |part: &Part| part.is_email() && copy.stands_for.contains_key(part);
            wanted
                .retain(|part, _| !was_sent(part) || copy.row.contains_key(part) || found.contains_key(part));
        }
        if !holds(system, &found, &wanted) {
            ensure!(may_wait && found == copy.row, Converges, "{} has {found:?}, for {wanted:?}", NAMES[at]);
            return Ok(Written::Waiting);
        }
        let sent = owed.into_iter().chain(card::differing_cells(&copy.row, &found));
        let sent = BTreeSet::from_iter(sent.map(Part::field));
        self.reached.extend((found != wanted).then_some(Reached::Damage));
        (copy.row, copy.stands_for) = (found, record);
        Ok(if sent.is_empty() { Written::Nothing } else { Written::Fields(sent) })
    }

    fn judge_create(&mut self, who: usize, at: usize, new_rows: &mut Rows, may_wait: bool) -> Judged {
        let (system, person) = (&self.systems[at], &mut self.people[who]);
        let may_be_there =
            self.held.iter().any(|((held_at, _), people)| *held_at == at && people.contains(&who));
        // A held delete waits for a person; an untaken one stands until the record changes.
        let stays_gone = person.copies.get(&at).is_some_and(|copy| copy.presence != Presence::Absent)
            && (system.gives() || person.owed(at, system).is_empty());
        if person.deleted || may_be_there || stays_gone {
            return Ok(Written::Nothing);
        }
        let record = &person.card;
        let Some((id, row)) = take(new_rows, |(_, row)| card::uid(row) == card::uid(record)) else {
            ensure!(may_wait, Converges, "{} lacks {record:?}", NAMES[at]);
            self.unlanded.push((at, record.clone()));
            return Ok(Written::Waiting);
        };
        // A keyed create is repeated just as it was, and the connection may break before its update.
        let repeats = self.unlanded.iter().filter(|(to, _)| *to == at && system.keyed && may_wait);
        let mut sent = std::iter::once(record).chain(repeats.map(|(_, sent)| sent));
        let record = sent.find(|sent| holds(system, &row, sent)).unwrap_or(record);
        ensure!(holds(system, &row, record), Converges, "{} got {row:?}, for {record:?}", NAMES[at]);
        self.reached.extend((row != *record).then_some(Reached::Damage));
        person.copies.insert(
            at,
            Replica { id, row, stands_for: record.clone(), presence: Presence::There, in_step: 0 },
        );
        Ok(Written::Row)
    }

    /// What a system may not be sent is not owed to it.
    fn end_session(&mut self, at: usize) {
        let system = &self.systems[at];
        for person in &mut self.people {
            let Some(copy) = person.copies.get_mut(&at).filter(|copy| copy.presence == Presence::There)
            else {
                continue;
            };
            for part in card::differences(&copy.stands_for, &person.card) {
                if !system.receives() || system.drops(part) == Habit::Declared {
                    card::put(&mut copy.stands_for, part, person.card.get(&part).cloned());
                }
            }
            if card::differences(&copy.stands_for, &person.card).is_empty() {
                copy.in_step = self.session;
            }
        }
    }
}

type Judged = Result<Written, Broken>;

/// What a session had to write for one person in one system.
enum Written {
    Nothing,
    Fields(BTreeSet<&'static str>),
    /// A create or a delete.
    Row,
    /// A write is owed, and has not landed.
    Waiting,
}

fn take(rows: &mut Rows, wanted: impl Fn(&(RowId, Card)) -> bool) -> Option<(RowId, Card)> {
    rows.iter().position(wanted).map(|place| rows.remove(place))
}

/// Whether a row holds all of a card that its system can. A small system may keep any of the e-mails,
/// but as many as fit.
fn holds(system: &System, row: &Card, card: &Card) -> bool {
    let emails = |card: &Card| card.keys().filter(|part| part.is_email()).count();
    let fitted = card::only(&system.fit(card), |part| !part.is_email() || row.contains_key(&part));
    *row == fitted && emails(row) == emails(card).min(system.room_for_emails())
}
