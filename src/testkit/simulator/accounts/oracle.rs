//! Judging the accounts whenever a session says "in step", by how they were when one last did and what the user has done since.

use std::collections::{BTreeMap, BTreeSet};

use super::picture::{Calendar, FIELDS, Item, Picture};

/// What the user has done to an item. A later deed in one system replaces an earlier one there.
#[derive(Default)]
pub struct ItemDeeds {
    pub added_to: Option<Calendar>,
    /// The values that were typed, by field and system.
    pub typed: BTreeMap<(&'static str, usize), Vec<String>>,
    pub moves: Vec<(usize, Calendar)>,
    pub is_deleted: bool,
    /// The user removed a folder that had something of it which the hub may not have seen.
    pub is_dropped: bool,
    /// It was added or edited after any of its folders was removed.
    pub outlives_removal: bool,
    /// It was moved while a session ran, or the hub could not see both ends of the move.
    pub is_move_split: bool,
    /// In how many sessions only some folders were read of an account in which it was moved, since all last were.
    pub half_reads: usize,
}

#[derive(Default)]
pub struct CalendarDeeds {
    /// By system.
    pub names: BTreeMap<usize, Vec<String>>,
    /// The user removed one of its folders.
    pub is_dropped: bool,
}

#[derive(Default)]
pub struct Truth {
    pub calm: Picture,
    pub items: BTreeMap<Item, ItemDeeds>,
    pub calendars: BTreeMap<Calendar, CalendarDeeds>,
    /// A person has approved their removal.
    pub approved: BTreeSet<Calendar>,
    /// The values that the journal has as losers.
    pub losers: BTreeSet<String>,
    /// Items that are in two calendars, with an excuse.
    pub doubled: BTreeSet<Item>,
    /// How many have run since one was in step.
    pub sessions: usize,
    /// A write may have landed unseen since then.
    pub has_doubts: bool,
    pub reached: BTreeSet<&'static str>,
    pub breach: Option<String>,
    pub story: Option<Vec<String>>,
}

impl Truth {
    pub fn tell(&mut self, line: impl FnOnce() -> String) {
        if self.breach.is_none() {
            self.story.iter_mut().zip([line]).for_each(|(story, line)| story.push(line()));
        }
    }

    pub fn require(&mut self, holds: bool, breach: impl FnOnce() -> String) {
        if !holds && self.breach.is_none() {
            self.breach = Some(breach());
        }
    }

    pub fn item(&mut self, item: Item) -> &mut ItemDeeds {
        self.items.entry(item).or_default()
    }

    /// After any session: the hub has removed no folder unasked.
    pub fn judge_removals(&mut self, before: &Picture, after: &Picture) {
        for gone in before.0.iter().filter(|it| after.shelves(it.calendar).next().is_none()) {
            let is_approved = self.approved.contains(&gone.calendar);
            self.require(is_approved, || format!("P10: {:?} was removed unasked", gone.calendar));
            self.reached.insert("rule: an approved collection is removed");
        }
    }

    pub fn judge(&mut self, pictures: &[Picture]) {
        let Some(now) = pictures.first() else { return };
        for (at, picture) in pictures.iter().enumerate() {
            let differences = Vec::from_iter(picture.content().symmetric_difference(&now.content()).cloned());
            self.require(differences.is_empty(), || {
                format!("P11: systems 0 and {at} differ: {differences:?}")
            });
            let is_once = picture.0.iter().all(|it| picture.shelves(it.calendar).count() == 1);
            self.require(is_once, || format!("P5: system {at} has a calendar twice: {picture:?}"));
            let is_once = picture.0.iter().all(|it| BTreeSet::from_iter(it.items()).len() == it.rows.len());
            self.require(is_once, || format!("P5: a folder of system {at} has an item twice: {picture:?}"));
        }
        let calm = std::mem::replace(&mut self.calm, now.clone());
        let (mut items, mut calendars) =
            (std::mem::take(&mut self.items), std::mem::take(&mut self.calendars));
        for shelf in calm.0.iter().chain(&now.0) {
            calendars.entry(shelf.calendar).or_default();
            shelf.items().for_each(|item| _ = items.entry(item).or_default());
        }
        calendars.iter().for_each(|(calendar, deeds)| self.judge_calendar(*calendar, deeds, [&calm, now]));
        items.iter().for_each(|(item, deeds)| self.judge_item(item, deeds, [&calm, now]));
        self.approved.retain(|calendar| now.shelves(*calendar).next().is_none());
        (self.sessions, self.has_doubts) = (0, false);
        self.doubled.retain(|item| now.copies(item).len() > 1);
    }

    fn judge_calendar(&mut self, calendar: Calendar, deeds: &CalendarDeeds, pictures: [&Picture; 2]) {
        let [old, new] = pictures.map(|it| it.shelves(calendar).next().map(|shelf| &shelf.name));
        let Some(new) = new else {
            let may_go = self.approved.contains(&calendar) || old.is_none() && deeds.is_dropped;
            return self.require(may_go, || format!("P6: {calendar:?} is gone"));
        };
        let is_right = match deeds.is_dropped {
            true => old == Some(new) || deeds.names.values().flatten().any(|it| it == new),
            false if deeds.names.is_empty() => old == Some(new),
            false => deeds.names.values().any(|names| names.last() == Some(new)),
        };
        self.require(is_right, || format!("P3: {calendar:?} is called {new}"));
        self.reached.extend(old.filter(|old| *old != new).map(|_| "rule: a name spreads"));
        self.reached.extend(old.is_none().then_some("rule: a new collection spreads"));
    }

    fn judge_item(&mut self, item: &Item, deeds: &ItemDeeds, pictures: [&Picture; 2]) {
        let [old, new] = pictures.map(|it| it.copies(item));
        let start = old.first().map(|(calendar, _)| *calendar).or(deeds.added_to);
        let homes = Vec::from_iter(start.into_iter().chain(deeds.moves.iter().map(|(_, to)| *to)));
        let is_with_folder = homes.iter().any(|it| self.approved.contains(it));
        let is_touched = !deeds.typed.is_empty() || !deeds.moves.is_empty();
        if new.len() > 1
            && (deeds.is_move_split || deeds.is_dropped || is_with_folder)
            && !deeds.moves.is_empty()
        {
            self.reached.insert(match deeds.is_dropped || is_with_folder {
                true => "excuse: an item was moved from or to a folder that was removed",
                false => "excuse: a move was seen in halves",
            });
            self.doubled.insert(item.clone());
        }
        if self.doubled.contains(item) {
            let may_go = deeds.is_deleted
                || deeds.is_dropped
                || old.iter().any(|(it, _)| self.approved.contains(it))
                || is_with_folder;
            return self.require(!new.is_empty() || may_go, || format!("P6: {item:?} is gone"));
        }
        self.require(new.len() < 2, || format!("P5: {item:?} is in several calendars: {new:?}"));
        let Some((home, fields)) = new.first() else {
            let must_stay = deeds.outlives_removal && deeds.moves.is_empty();
            let may_go = deeds.is_deleted || !must_stay && (deeds.is_dropped || is_with_folder);
            return self.require(may_go, || format!("P6: {item:?} is gone"));
        };
        self.require(homes.contains(home), || format!("P4: {item:?} is in {home:?}, where nobody put it"));
        let is_plain = !deeds.is_dropped && !is_with_folder;
        self.require(!deeds.is_deleted || is_touched || !is_plain, || {
            format!("P6: the delete of {item:?} did not spread")
        });
        if let Some((system, to)) = deeds.moves.last().filter(|_| is_plain && !deeds.is_deleted) {
            let is_opposed = deeds.moves.iter().any(|(other, _)| other != system);
            self.require(is_opposed || to == home, || {
                format!("P3: the move of {item:?} to {to:?} was undone")
            });
            self.reached.insert(if is_opposed { "rule: two moves meet" } else { "rule: a move spreads" });
            let is_edited = deeds.typed.keys().any(|(_, other)| other != system);
            self.reached.extend(is_edited.then_some("rule: a move meets an edit"));
        }
        for field in FIELDS {
            let (value, was) = (fields.text(field), old.first().and_then(|(_, it)| it.text(field)));
            let mut typed =
                deeds.typed.iter().filter(|((it, _), _)| *it == field).flat_map(|(_, values)| values);
            let is_known = value == was || typed.any(|it| Some(it.as_str()) == value);
            self.require(is_known, || format!("P4: {item:?} has {value:?} as its {field}"));
        }
        if !deeds.is_deleted && !deeds.is_dropped {
            self.judge_values(item, deeds, fields);
        }
    }

    /// Each system's last value is kept, or has lost a conflict, or was replaced by a user who may have seen it.
    fn judge_values(&mut self, item: &Item, deeds: &ItemDeeds, fields: &crate::Record) {
        for ((field, system), values) in &deeds.typed {
            let kept = fields.text(field);
            let is_rivals = |((other_field, other), values): (&(&str, usize), &Vec<String>)| {
                other_field == field && other != system && values.iter().any(|it| Some(it.as_str()) == kept)
            };
            let may_be_replaced = self.sessions > 1 && deeds.typed.iter().any(is_rivals);
            let has_fate = |value: &String| {
                Some(value.as_str()) == kept || self.losers.contains(value) || may_be_replaced
            };
            let lost = values.last().filter(|it| !has_fate(it));
            self.require(lost.is_none(), || format!("P3: {item:?} has lost {lost:?}"));
        }
    }
}
