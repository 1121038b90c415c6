//! What the user does to their folders and items.

use super::picture::{self, Calendar, FIELDS, Item, Picture, Shelf, USER};
use super::script::{Deed, Step};
use super::world::State;
use crate::testkit::simulator::dice::Dice;
use crate::{MemoryConnector, Record, Report, RowId, Target};

impl State {
    fn number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    /// Does nothing if there is nothing to do it to.
    pub fn act(&mut self, step: &Step, is_in_session: bool) -> Option<()> {
        let (at, dice) = (step.system, &mut Dice::new(step.roll));
        let system = self.systems[at].clone();
        let picture = Picture::of(&system);
        let (shelf, row) = (dice.pick(&picture.0), dice.pick(picture.rows()));
        let may_leave = row.is_some_and(|(shelf, ..)| !self.relocated.contains(&shelf.calendar));
        let told = match &step.deed {
            Deed::Delete | Deed::Move if !may_leave => return None,
            Deed::MakeFolder => self.make_folder(&[at]),
            Deed::MakeFolderTwice => self.make_folder(&[at, (at + 1) % self.systems.len()]),
            Deed::Rename => self.rename(at, shelf?)?,
            Deed::Relocate => self.relocate(&system, shelf?)?,
            Deed::RemoveFolder => self.remove_folder(at, shelf?)?,
            Deed::Restore => self.restore().or_else(|| self.remake(at))?,
            Deed::Add => {
                let (shelf, item) = (shelf?, Item(format!("item{}", self.number())));
                picture::folder(&system, &shelf.target).put(item.0.as_str(), item.record());
                self.truth.item(item.clone()).outlives_removal = true;
                self.truth.item(item.clone()).added_to = Some(shelf.calendar);
                format!("adds {item:?} to {}", shelf.target)
            }
            Deed::Edit => {
                let ((shelf, id, fields), field, value) =
                    (row?, dice.one_of(FIELDS), format!("v{}", self.number()));
                picture::folder(&system, &shelf.target).edit(id, [(field, value.as_str())]);
                self.truth.item(Item::of(fields)).typed.entry((field, at)).or_default().push(value.clone());
                self.truth.item(Item::of(fields)).outlives_removal = true;
                format!("gives {:?} in {} the {field} {value}", Item::of(fields), shelf.target)
            }
            Deed::Delete => {
                let (shelf, id, fields) = row?;
                picture::folder(&system, &shelf.target).remove(id);
                // A folder that is back with fewer rows may be another.
                let is_dropped =
                    self.truth.calendars.get(&shelf.calendar).is_some_and(|deeds| deeds.is_dropped);
                let deeds = self.truth.item(Item::of(fields));
                (deeds.is_deleted, deeds.is_dropped) = (true, deeds.is_dropped || is_dropped);
                format!("deletes {:?} from {}", Item::of(fields), shelf.target)
            }
            Deed::Move => self.move_row(at, row?, shelf?, is_in_session)?,
            Deed::DownOrUp => {
                let was_down = !self.down.insert(at) && self.down.remove(&at);
                if was_down {
                    system.come_up()
                } else {
                    system.go_down()
                }
                self.truth.reached.insert("fault: a system is down");
                format!("is {}", if was_down { "up" } else { "down" })
            }
            Deed::Fail(fault) => {
                system.fail(fault.clone());
                self.truth.has_doubts = true;
                format!("will meet {fault:?}")
            }
            Deed::Approve | Deed::Reject | Deed::Sync(_) => return None,
        };
        self.truth.tell(|| format!("{}s{at}: {told}", if is_in_session { "    " } else { "" }));
        Some(())
    }

    fn make_folder(&mut self, systems: &[usize]) -> String {
        let (calendar, name) = (Calendar(self.number()), format!("name{}", self.numbers));
        for at in systems {
            let target = Target::from(format!("{}-s{at}", calendar.0));
            put(&self.systems[*at], &Shelf { target, calendar, name: name.clone(), rows: Vec::new() });
            self.truth
                .calendars
                .entry(calendar)
                .or_default()
                .names
                .entry(*at)
                .or_default()
                .push(name.clone());
        }
        format!("makes {calendar:?} in {systems:?}")
    }

    /// Two folders that the hub has yet to pair are only known as one by their name.
    fn is_paired(&self, shelf: &Shelf) -> bool {
        self.truth.calm.shelves(shelf.calendar).next().is_some()
            && !self.truth.approved.contains(&shelf.calendar)
    }

    /// Whether a folder has all the items that it last had in step, and none has been moved.
    fn is_untouched(&self, shelf: &Shelf) -> bool {
        let is_unmoved = |item: &Item| self.truth.items.get(item).is_none_or(|deeds| deeds.moves.is_empty());
        let mut old = self.truth.calm.shelves(shelf.calendar).flat_map(Shelf::items);
        old.all(|item| shelf.items().any(|it| it == item) && is_unmoved(&item))
    }

    fn rename(&mut self, at: usize, shelf: &Shelf) -> Option<String> {
        let name = format!("name{}", self.number());
        (self.is_paired(shelf) && !self.relocated.contains(&shelf.calendar)).then_some(())?;
        self.systems[at].name_folder(USER, &shelf.target, &name);
        self.truth
            .calendars
            .entry(shelf.calendar)
            .or_default()
            .names
            .entry(at)
            .or_default()
            .push(name.clone());
        Some(format!("calls {} {name}", shelf.target))
    }

    /// A folder with a new id that has lost a row, or has none and a new name, could be any other.
    fn relocate(&mut self, system: &MemoryConnector, shelf: &Shelf) -> Option<String> {
        let is_as_it_was = self.truth.sessions == 0 && !self.truth.calendars.contains_key(&shelf.calendar);
        (self.is_paired(shelf) && is_as_it_was && self.is_untouched(shelf)).then_some(())?;
        let target = Target::from(format!("{}-r{}", shelf.calendar.0, self.number()));
        system.remove_folder(USER, &shelf.target);
        put(system, &Shelf { target: target.clone(), ..shelf.clone() });
        self.relocated.insert(shelf.calendar);
        self.truth.reached.insert("user: gave a folder a new id");
        Some(format!("relocates {} to {target}", shelf.target))
    }

    fn remove_folder(&mut self, at: usize, shelf: &Shelf) -> Option<String> {
        self.systems[at].remove_folder(USER, &shelf.target);
        self.truth.calendars.entry(shelf.calendar).or_default().is_dropped = true;
        let moved_here = self.truth.items.iter().filter(|(_, it)| {
            it.moves.contains(&(at, shelf.calendar)) || it.added_to == Some(shelf.calendar)
        });
        let earlier = self
            .truth
            .calm
            .shelves(shelf.calendar)
            .flat_map(Shelf::items)
            .chain(moved_here.map(|(item, _)| item.clone()));
        for item in Vec::from_iter(shelf.items().chain(earlier)) {
            self.truth
                .items
                .entry(item)
                .and_modify(|deeds| (deeds.is_dropped, deeds.outlives_removal) = (true, false));
        }
        self.removed = Some((at, shelf.clone()));
        Some(format!("removes {}", shelf.target))
    }

    fn restore(&mut self) -> Option<String> {
        let (at, shelf) = self.removed.take()?;
        Picture::of(&self.systems[at]).shelves(shelf.calendar).next().is_none().then_some(())?;
        put(&self.systems[at], &shelf);
        self.truth.reached.insert("user: restored a folder");
        Some(format!("restores {} in s{at}", shelf.target))
    }

    /// Makes a new, empty folder with the id of one that is gone everywhere.
    fn remake(&mut self, at: usize) -> Option<String> {
        let is_gone =
            |it: &&Calendar| self.truth.sessions == 0 && self.truth.calm.shelves(**it).next().is_none();
        let (calendar, name) = (*self.truth.approved.iter().find(is_gone)?, format!("name{}", self.number()));
        let target = Target::from(format!("{}-s0", calendar.0));
        put(&self.systems[at], &Shelf { target, calendar, name: name.clone(), rows: Vec::new() });
        self.truth.approved.remove(&calendar);
        self.truth.calendars.entry(calendar).or_default().names.entry(at).or_default().push(name);
        self.truth.reached.insert("user: made a removed folder again");
        Some(format!("makes {calendar:?} again"))
    }

    /// An item that is moved into a folder after a session has read that, may get a copy beside it. The user deletes the one that is held.
    pub fn delete_held(&mut self, report: &Report) {
        let held =
            Vec::from_iter(report.contexts.iter().flat_map(|it| &it.held_joins.samples).map(|it| &it.row));
        for system in &self.systems {
            for (shelf, id, fields) in Picture::of(system).rows().filter(|(_, id, _)| held.contains(id)) {
                let is_twice = shelf.items().filter(|it| *it == Item::of(fields)).count() > 1;
                if let Some(deeds) =
                    self.truth.items.get_mut(&Item::of(fields)).filter(|it| is_twice && it.is_move_split)
                {
                    deeds.is_dropped = true;
                    picture::folder(system, &shelf.target).remove(id);
                    self.truth
                        .reached
                        .insert("excuse: a move after the session's reading met the hub's copy");
                }
            }
        }
    }

    fn move_row(
        &mut self,
        at: usize,
        (from, id, fields): (&Shelf, &RowId, &Record),
        to: &Shelf,
        is_in_session: bool,
    ) -> Option<String> {
        let item = Item::of(fields);
        to.items().all(|it| it != item).then_some(())?;
        picture::folder(&self.systems[at], &from.target).remove(id);
        let id = format!("moved{}", self.number());
        picture::folder(&self.systems[at], &to.target).put(id, fields.clone());
        let is_dropped = [from, to]
            .iter()
            .any(|it| self.truth.calendars.get(&it.calendar).is_some_and(|deeds| deeds.is_dropped));
        let is_unseen = self.truth.has_doubts
            && self.truth.calm.shelves(from.calendar).flat_map(Shelf::items).all(|it| it != item);
        let deeds = self.truth.item(item.clone());
        deeds.moves.push((at, to.calendar));
        deeds.is_move_split |= is_in_session || is_dropped || is_unseen;
        Some(format!("moves {item:?} from {} to {}", from.target, to.target))
    }
}

fn put(system: &MemoryConnector, shelf: &Shelf) {
    let folder = picture::folder(system, &shelf.target);
    shelf.rows.iter().for_each(|(id, fields)| folder.put(id, fields.clone()));
    system.name_folder(USER, &shelf.target, &shelf.name);
}
