//! Gives each row its id, and brings the register up to date.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;

use super::grid::Grid;
use super::index::Index;
use super::survey::{CUT, REMARK, Role, Survey, looks_like_a_row};
use super::{format_1, hashing, wrecks};
use crate::RowId;
use crate::adapters::csv::layout::Keys;
use crate::adapters::csv::marks::Marks;
use crate::adapters::csv::recognition::Pairing;
use crate::adapters::csv::register::{Known, Register};

const UNCLEAR: &str = "may be an edit of a row that is gone, or another record in its place. If it is an edit, \
                       undo it, and make it a part at a time or in another place. If not, take the row out, \
                       sync, and put it back";
const ABOVE: &str = "is above the header; move the header back to the top";

/// The rows that the register had, each with its number.
type Old = [(u64, Known)];

/// What has become of the rows. All are named by their places among the old rows or the sound lines.
struct Findings {
    sources: Vec<Option<usize>>,
    is_found: Vec<bool>,
    doubts: Vec<(usize, usize)>,
}

pub(super) fn id_of_keyless(number: u64) -> RowId {
    format!("{number:016x}").into()
}

fn id_of_line(at: usize) -> RowId {
    format!("(row {})", at + 1).into()
}

/// The index of a file whose `sound` lines are whole. An error completes a sentence about the file.
pub(super) fn identify(
    grid: &Grid<'_>,
    sound: Vec<(usize, Role)>,
    survey: &mut Survey,
    register: &mut Register,
) -> Result<Index, String> {
    Identifier { grid, survey, register, index: Index::default() }.run(sound)
}

struct Identifier<'a> {
    grid: &'a Grid<'a>,
    survey: &'a mut Survey,
    register: &'a mut Register,
    index: Index,
}

impl Identifier<'_> {
    fn run(mut self, mut sound: Vec<(usize, Role)>) -> Result<Index, String> {
        let old = self.register.rows.iter().filter_map(|(number, known)| Some((*number, known.clone()?)));
        let old = Vec::from_iter(old);
        let unchanged =
            HashMap::<u64, &Marks>::from_iter(old.iter().map(|(_, it)| (it.marks.exact, &it.marks)));
        let marks = |(at, _): &(usize, Role)| match unchanged
            .get(&hashing::exact_hash(self.grid, &self.grid.lines[*at]))
        {
            Some(marks) => (*marks).clone(),
            None => hashing::marks(self.grid, &self.grid.lines[*at], None),
        };
        let mut marks = Vec::from_iter(sound.iter().map(marks));
        if self.is_cut_though_never_closed(&old, &sound, &marks) {
            self.survey.is_cut = true;
            self.survey.note_broken(self.grid, self.grid.lines.len() - 1, CUT);
            sound.pop();
            marks.pop();
        }
        let findings = self.recognise(&old, &sound, &marks);
        let is_misplaced = |(&(at, role), source): (&(usize, Role), &Option<usize>)| {
            role == Role::Title && (source.is_some() || looks_like_a_row(self.grid, &self.grid.lines[at]))
        };
        if sound.iter().zip(&findings.sources).any(is_misplaced) {
            let row = self.grid.header.row + 1;
            return Err(format!(
                "has its header in row {row}, below rows that belong under it; move it to the top"
            ));
        }
        self.enter(&old, &sound, marks, &findings);
        self.index.note_moves(self.grid, self.register);
        Ok(self.index)
    }

    /// A file that did not end with a line break shows a cut only by what is left: its first rows, and part of one.
    fn is_cut_though_never_closed(&self, old: &Old, sound: &[(usize, Role)], marks: &[Marks]) -> bool {
        let (Some((last, before)), Some((at, Role::Row))) = (marks.split_last(), sound.last()) else {
            return false;
        };
        let rows =
            before.iter().zip(sound).filter(|(_, (_, role))| *role == Role::Row).map(|(row, _)| row.exact);
        let mut known = old.iter().map(|(_, known)| known.marks.exact);
        self.register.length.is_none()
            && self.grid.lines[*at].end.is_empty()
            && old.iter().all(|(_, known)| known.halves.is_none())
            && rows.into_iter().all(|row| known.next() == Some(row))
            && known.len() > 1
            && known.all(|row| row != last.exact)
    }

    fn recognise(&self, old: &Old, sound: &[(usize, Role)], marks: &[Marks]) -> Findings {
        let old_marks = Vec::from_iter(old.iter().map(|(_, known)| &known.marks));
        let mut pairing = Pairing::new(&old_marks, marks);
        let number_at = |at: usize| self.grid.key_at(at).map(|id| self.grid.number(&id));
        let keys =
            Vec::from_iter(sound.iter().map(|(at, role)| number_at(*at).filter(|_| *role == Role::Row)));
        if self.grid.layout.keys != Keys::Register {
            pairing.join_by(|at| Some(old[at].0), |at| keys[at], |_, _| true);
            for number in self.survey.broken.keys().filter_map(|at| number_at(*at)) {
                self.register.rows.get_index_of(&number).into_iter().for_each(|at| pairing.set_aside(at));
            }
        }
        if old.iter().any(|(_, known)| known.halves.is_some()) {
            format_1::recognise_by_halves(self.grid, old, sound, marks, &mut pairing);
        }
        pairing.join_unchanged();
        pairing.join_edited(self.grid.layout.keys);
        let unknown = HashMap::<u64, usize>::from_iter(pairing.unknown().map(|new| (marks[new].exact, new)));
        for at in Vec::from_iter(pairing.missing()) {
            let earlier = old[at].1.doubted.and_then(|exact| unknown.get(&exact));
            earlier.into_iter().for_each(|new| pairing.doubt(at, *new));
        }
        let mut doubts = Vec::from_iter(pairing.doubts().filter(|(_, new)| sound[*new].1 == Role::Row));
        let Pairing { mut sources, .. } = pairing;
        // A changed key that another row has too, as after `4.92E+12`, cannot be the row's id.
        let mut holders = HashMap::<u64, usize>::new();
        keys.iter().flatten().for_each(|key| *holders.entry(*key).or_default() += 1);
        for (new, source) in sources.iter_mut().enumerate() {
            let is_taken =
                |at: &mut usize| keys[new].is_some_and(|key| key != old[*at].0 && holders[&key] > 1);
            doubts.extend(source.take_if(is_taken).map(|at| (at, new)));
        }
        let mut is_found = vec![false; old.len()];
        sources.iter().flatten().for_each(|at| is_found[*at] = true);
        Findings { sources, is_found, doubts }
    }

    /// Whether a row that the register lacks was added since the file was last read. That cannot be told at a
    /// first sync, nor after format 1, which kept only the length of a file with keys.
    fn knows_all_earlier_rows(&self, old: &Old) -> bool {
        let top =
            || self.grid.lines.iter().take(self.grid.header.row + 1).map(|line| line.length() as u64).sum();
        !old.is_empty() || self.register.length.is_some_and(|length| length <= top())
    }

    /// Makes the index, and the register's new rows.
    fn enter(&mut self, old: &Old, sound: &[(usize, Role)], marks: Vec<Marks>, findings: &Findings) {
        let knows_earlier_rows = self.knows_all_earlier_rows(old);
        let mut doubted = BTreeMap::<usize, Vec<usize>>::new();
        findings.doubts.iter().for_each(|(old, new)| doubted.entry(*new).or_default().push(*old));
        let (mut rows, mut tries) = (IndexMap::new(), HashMap::new());
        let mut gone = HashMap::<u64, Vec<u64>>::new();
        self.register
            .gone
            .iter()
            .rev()
            .for_each(|(number, exact)| gone.entry(*exact).or_default().push(*number));
        let mut listed =
            BTreeMap::from_iter(self.survey.broken.keys().map(|at| (*at, self.grid.key_at(*at))));
        for (new, (&(at, role), marks)) in sound.iter().zip(marks).enumerate() {
            let key = self.grid.key_at(at);
            let source = findings.sources[new].map(|source| &old[source]);
            // A row stays one when a spreadsheet drops the quotes from `"# 1 Fan"`.
            if role != Role::Row && (source.is_none() || key.is_some()) {
                let why = if role == Role::Title { ABOVE } else { REMARK };
                self.index.passed_over.extend(key.map(|id| (id, format!("row {} {why}", at + 1))));
                rows.extend(source.map(|(number, known)| (*number, Some(known.clone()))));
                continue;
            }
            if let Some(candidates) = doubted.get(&new) {
                let why = format!("row {} {UNCLEAR}", at + 1);
                for (number, known) in candidates.iter().map(|candidate| &old[*candidate]) {
                    rows.entry(*number)
                        .or_insert(Some(Known { doubted: Some(marks.exact), ..known.clone() }));
                    self.index.awaited.entry(*number).or_insert_with(|| why.clone());
                }
                self.index.unclear.insert(at, why);
                listed.insert(at, key);
                continue;
            }
            let number = match (&key, source) {
                (Some(id), _) => self.grid.number(id),
                (None, Some((number, _))) => *number,
                (None, None) => gone.get_mut(&marks.exact).and_then(Vec::pop).unwrap_or_else(|| {
                    self.register.unused(marks.exact, tries.entry(marks.exact).or_default())
                }),
            };
            let (line, last) = (&self.grid.lines[at], source.map(|(_, last)| last));
            let is_unchanged = last.is_some_and(|last| last.marks.exact == marks.exact);
            let marks = match last {
                Some(last) if is_unchanged => last.marks.clone(),
                Some(last) => hashing::marks(self.grid, line, Some(&last.marks)),
                None => marks,
            };
            let wrecks = match last.and_then(|last| last.wrecks.as_ref()) {
                Some(wrecks) if is_unchanged && wrecks::are_current(wrecks) => wrecks.clone(),
                Some(wrecks) => wrecks::next(self.grid, line, &marks, wrecks),
                None => {
                    let is_added = last.is_none() && knows_earlier_rows;
                    wrecks::next(self.grid, line, &marks, &wrecks::first(self.grid, line, is_added))
                }
            };
            let former = source.and_then(|(was, last)| if *was == number { last.former } else { Some(*was) });
            let known = Known { marks, wrecks: Some(wrecks), former, ..Known::default() };
            rows.entry(number).or_insert(Some(known));
            listed.insert(at, Some(key.unwrap_or_else(|| id_of_keyless(number))));
        }
        // Any row that is missed may be one that cannot be made out.
        let missed = old.iter().zip(&findings.is_found).filter(|(_, is_found)| !**is_found);
        for ((number, known), _) in missed.filter(|_| !self.survey.broken.is_empty()) {
            rows.entry(*number).or_insert_with(|| Some(known.clone()));
        }
        // A row without an id is listed all the same, so that it is reported.
        for (at, id) in listed {
            self.index.rows.entry(id.unwrap_or_else(|| id_of_line(at))).or_default().push(at);
        }
        let left = old
            .iter()
            .filter(|(number, _)| self.grid.layout.keys == Keys::Register && !rows.contains_key(number));
        let left = Vec::from_iter(left.map(|(number, known)| (*number, known.marks.exact)));
        self.register.rows = rows;
        self.register.note_gone(left);
    }
}
