//! Pairs a file's rows with those that it had when it was last read.

mod evidence;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use evidence::{Evidence, Frequencies, Verdict};

use super::layout::Keys;
use super::marks::Marks;

/// A value that more of the missing rows have is not followed up, so that the work grows as the rows do.
const MOST_CANDIDATES: usize = 16;
/// Each pair that is made may settle a doubt about others.
const MOST_ROUNDS: usize = 4;

/// The old row that the nearest paired row on one side is, and how far away that is.
type Bearing = (Option<usize>, usize);

/// Which `new` row is which `old` one. Both are named by their places in the file.
pub(super) struct Pairing<'a> {
    old: &'a [&'a Marks],
    new: &'a [Marks],
    /// For each new row.
    pub sources: Vec<Option<usize>>,
    /// For each old row.
    is_found: Vec<bool>,
    /// An old row and a new one that may or may not be the same. Some may have been paired otherwise since.
    doubts: BTreeSet<(usize, usize)>,
}

impl<'a> Pairing<'a> {
    pub fn new(old: &'a [&'a Marks], new: &'a [Marks]) -> Self {
        Self {
            old,
            new,
            sources: vec![None; new.len()],
            is_found: vec![false; old.len()],
            doubts: BTreeSet::new(),
        }
    }

    /// Pairs two rows, unless one of them has a pair.
    pub fn join(&mut self, old: usize, new: usize) {
        if self.are_open(old, new) {
            self.sources[new] = Some(old);
            self.is_found[old] = true;
        }
    }

    /// Keeps an old row from being paired.
    pub fn set_aside(&mut self, old: usize) {
        self.is_found[old] = true;
    }

    pub fn doubt(&mut self, old: usize, new: usize) {
        self.doubts.insert((old, new));
    }

    /// The old and new rows that are left, and may or may not be the same.
    pub fn doubts(&self) -> impl Iterator<Item = (usize, usize)> {
        self.doubts.iter().copied().filter(|(old, new)| self.are_open(*old, *new))
    }

    fn are_open(&self, old: usize, new: usize) -> bool {
        !self.is_found[old] && self.sources[new].is_none()
    }

    pub fn missing(&self) -> impl Iterator<Item = usize> {
        (0..self.old.len()).filter(|old| !self.is_found[*old])
    }

    pub fn unknown(&self) -> impl Iterator<Item = usize> {
        (0..self.new.len()).filter(|new| self.sources[*new].is_none())
    }

    fn is_settled(&self) -> bool {
        self.missing().next().is_none() || self.unknown().next().is_none()
    }

    /// Pairs, in their order, the rows that have equal keys. `accepts` is told how many old and new rows have one.
    pub fn join_by<K: Hash + Eq>(
        &mut self,
        old_key: impl Fn(usize) -> Option<K>,
        new_key: impl Fn(usize) -> Option<K>,
        accepts: impl Fn(usize, usize) -> bool,
    ) {
        let mut groups = HashMap::<K, (Vec<usize>, Vec<usize>)>::new();
        for (key, old) in self.missing().filter_map(|old| Some((old_key(old)?, old))) {
            groups.entry(key).or_default().0.push(old);
        }
        for (key, new) in self.unknown().filter_map(|new| Some((new_key(new)?, new))) {
            groups.entry(key).or_default().1.push(new);
        }
        for (old, new) in groups.into_values().filter(|(old, new)| accepts(old.len(), new.len())) {
            old.into_iter().zip(new).for_each(|(old, new)| self.join(old, new));
        }
    }

    /// Pairs the rows that have not changed. Where one of several equal rows has gone, their places tell which.
    pub fn join_unchanged(&mut self) {
        let (old, new) = (self.old, self.new);
        self.join_by(|at| Some(old[at].exact), |at| Some(new[at].exact), |old, new| old == new);
        if self.is_settled() {
            return;
        }
        let (was, is) = self.bearings();
        self.join_by(
            |at| Some((old[at].exact, was[at][0])),
            |at| Some((new[at].exact, is[at][0])),
            |_, _| true,
        );
        self.join_by(
            |at| Some((old[at].exact, was[at][0].0)),
            |at| Some((new[at].exact, is[at][0].0)),
            |_, _| true,
        );
        self.join_by(|at| Some(old[at].exact), |at| Some(new[at].exact), |_, _| true);
    }

    /// Where each old row stood and each new row stands, from above and from below.
    fn bearings(&self) -> (Vec<[Bearing; 2]>, Vec<[Bearing; 2]>) {
        let found = Vec::from_iter(self.is_found.iter().enumerate().map(|(old, is)| is.then_some(old)));
        (bearings(&found), bearings(&self.sources))
    }

    /// Pairs the rows that are surely edits, and notes those that may be.
    pub fn join_edited(&mut self, keys: Keys) {
        if self.is_settled() {
            return;
        }
        let frequencies = Frequencies::new(self.old);
        for _ in 0..MOST_ROUNDS {
            let mut sure = Vec::new();
            for (old, new, is_in_place) in self.candidates() {
                let evidence = Evidence::new(self.old[old], &self.new[new], is_in_place, &frequencies);
                match evidence.verdict(keys) {
                    Verdict::Same => sure.push((old, new, evidence)),
                    Verdict::Unclear => self.doubt(old, new),
                    Verdict::Different => {}
                }
            }
            // Where both rows have namesakes, they follow their names. So a column that was sorted alone
            // changes its rows' values, and not their identity.
            let namesakes = sure.iter().filter(|(.., evidence)| evidence.has_same_name());
            let (named_old, named_new): (HashSet<_>, HashSet<_>) =
                namesakes.map(|(old, new, _)| (*old, *new)).unzip();
            sure.retain(|(old, new, it)| {
                it.has_same_name() || !named_old.contains(old) || !named_new.contains(new)
            });
            let best_for_old = sole_best(sure.iter().map(|(old, new, it)| (*old, *new, it.rank())));
            let best_for_new = sole_best(sure.iter().map(|(old, new, it)| (*new, *old, it.rank())));
            let left = self.missing().count();
            for (old, new, _) in sure {
                match best_for_old.get(&old) == Some(&new) && best_for_new.get(&new) == Some(&old) {
                    true => self.join(old, new),
                    false => self.doubt(old, new),
                }
            }
            if self.is_settled() || self.missing().count() == left {
                break;
            }
        }
    }

    /// The pairs that share a name, a rare value or a place, and whether they share the place.
    fn candidates(&self) -> Vec<(usize, usize, bool)> {
        #[derive(PartialEq, Eq, Hash)]
        enum Clue {
            Value(u32),
            Name(u32),
            Above(Bearing),
            Below(Bearing),
        }
        let clues = |row: &Marks, [above, below]: [Bearing; 2]| {
            let name = row.name.iter().fold(0_u32, |sum, word| sum.wrapping_add(word.value));
            let others = [Clue::Name(name), Clue::Above(above), Clue::Below(below)];
            row.values().into_iter().map(Clue::Value).chain(others)
        };
        let (was, is) = self.bearings();
        let mut holders = HashMap::<Clue, Vec<usize>>::new();
        for old in self.missing() {
            clues(self.old[old], was[old]).for_each(|clue| holders.entry(clue).or_default().push(old));
        }
        let mut pairs = Vec::new();
        for new in self.unknown() {
            let groups = clues(&self.new[new], is[new]).filter_map(|clue| holders.get(&clue));
            let olds = BTreeSet::from_iter(groups.filter(|olds| olds.len() <= MOST_CANDIDATES).flatten());
            // Every row that is added stands last, so only from above does that say anything.
            let is_in_place =
                |old: usize| was[old][0] == is[new][0] || was[old][1] == is[new][1] && is[new][1].0.is_some();
            pairs.extend(olds.into_iter().map(|old| (*old, new, is_in_place(*old))));
        }
        pairs
    }
}

/// `paired` has the old row that each row is, if that is known.
fn bearings(paired: &[Option<usize>]) -> Vec<[Bearing; 2]> {
    let step = |bearing: &mut Bearing, row: &Option<usize>| {
        *bearing = if row.is_some() { (*row, 0) } else { (bearing.0, bearing.1 + 1) };
        Some(*bearing)
    };
    let below = Vec::from_iter(paired.iter().rev().scan((None, 0), step));
    paired.iter().scan((None, 0), step).zip(below.into_iter().rev()).map(Into::into).collect()
}

/// For each row, the other that ranks highest with it, unless two tie.
fn sole_best<R: Ord + Copy>(pairs: impl Iterator<Item = (usize, usize, R)>) -> HashMap<usize, usize> {
    let mut best = HashMap::<usize, (R, Option<usize>)>::new();
    for (row, other, rank) in pairs {
        match best.get_mut(&row) {
            Some((highest, _)) if *highest > rank => {}
            Some((highest, sole)) if *highest == rank => *sole = None,
            _ => _ = best.insert(row, (rank, Some(other))),
        }
    }
    best.into_iter().filter_map(|(row, (_, sole))| Some((row, sole?))).collect()
}
