//! Knows again the rows that were remembered in format 1.

use super::grid::Grid;
use super::survey::Role;
use crate::adapters::csv::cells::{Codec, unguard};
use crate::adapters::csv::lines::Line;
use crate::adapters::csv::marks::Marks;
use crate::adapters::csv::recognition::Pairing;
use crate::adapters::csv::register::{Halves, Known};
use crate::adapters::files::digest;

/// Format 1 can tell only whether a row's name is the same, and whether all the rest is.
pub(super) fn recognise_by_halves(
    grid: &Grid<'_>,
    old: &[(u64, Known)],
    sound: &[(usize, Role)],
    marks: &[Marks],
    pairing: &mut Pairing<'_>,
) {
    let new = Vec::from_iter(sound.iter().map(|(at, _)| halves_of(grid, &grid.lines[*at])));
    let was = |at: usize| old[at].1.halves;
    let are_alone = |old, new| (old, new) == (1, 1);
    pairing.join_by(was, |at| Some(new[at]), |_, _| true);
    let name = |halves: Halves| Some(halves.name).filter(|name| *name != 0);
    pairing.join_by(|at| name(was(at)?), |at| name(new[at]), are_alone);
    // A company's name alone is not enough.
    let is_personal = |at: usize| {
        let has_digit = |place: &usize| grid.lines[sound[at].0].text(*place).contains(char::is_numeric);
        let mut others = grid.header.columns.iter().filter(|place| !grid.header.key.contains(place));
        marks[at].has_personal_cell() || others.any(has_digit)
    };
    pairing.join_by(|at| Some(was(at)?.rest), |at| is_personal(at).then_some(new[at].rest), are_alone);
    let missing = Vec::from_iter(pairing.missing().filter(|at| was(*at).is_some()));
    let unknown = Vec::from_iter(pairing.unknown().filter(|at| sound[*at].1 == Role::Row));
    let pairs = missing.iter().cycle().zip(unknown.iter().cycle()).take(missing.len().max(unknown.len()));
    pairs.for_each(|(old, new)| pairing.doubt(*old, *new));
}

fn halves_of(grid: &Grid<'_>, line: &Line<'_>) -> Halves {
    let mut halves = Halves::default();
    for Codec { column, place, .. } in &grid.codecs {
        let half = if grid.header.key.contains(place) { &mut halves.name } else { &mut halves.rest };
        match unguard(&line.text(*place)).trim() {
            "" => {}
            text => *half ^= digest(format!("{}\0{text}", column.field.as_str()).as_bytes()),
        }
    }
    halves
}
