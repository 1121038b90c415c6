//! Sorts a file's lines into rows of ours, broken rows, and lines that are passed over.

use std::collections::BTreeMap;

use super::grid::Grid;
use crate::adapters::csv::layout::Keys;
use crate::adapters::csv::lines::Line;
use crate::adapters::csv::marks::{Mark, TEXT};
use crate::adapters::csv::{DecimalMark, dates, numbers};

pub(super) const REMARK: &str = "looks like a note or a row of totals, which is not synced";
pub(super) const CUT: &str = "seems to be cut short; if it is whole, end it with a line break";
/// How many rows below the header show what its columns hold.
const SAMPLE: usize = 20;

/// What a line that has something in our columns seems to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Row,
    /// A note or a total, below the header.
    Remark,
    /// Anything above the header.
    Title,
}

/// The damage that a file's lines show.
#[derive(Default)]
pub(super) struct Survey {
    /// Why each row that cannot be split into the header's columns cannot.
    pub broken: BTreeMap<usize, String>,
    /// The text of those rows' cells, any of which may be a key that has slipped.
    pub broken_cells: BTreeMap<String, usize>,
    /// The file has lost its last line break and more, so that its last cell may be half of one.
    pub is_cut: bool,
}

impl Survey {
    /// The lines that can be split into the header's columns. The others are noted as broken.
    pub fn sort_lines(&mut self, grid: &Grid<'_>) -> Vec<(usize, Role)> {
        let (mut sound, mut broken, mut rows_are_full) = (Vec::new(), Vec::new(), true);
        for (at, line) in grid.lines.iter().enumerate().filter(|(_, line)| grid.is_ours(line)) {
            if at < grid.header.row || is_remark(line) {
                sound.push((at, if at < grid.header.row { Role::Title } else { Role::Remark }));
                continue;
            }
            let is_short = line.cells.len() < grid.header.width;
            if grid.header.is_overrun_by(line) {
                let delimiter = grid.header.delimiter;
                broken.push((
                    at,
                    format!("has more cells than the header; quote any that holds {delimiter:?}"),
                ));
            } else if line.end.is_empty() && (self.is_cut || is_short && rows_are_full) {
                broken.push((at, CUT.into()));
            } else if grid.layout.keys != Keys::Register && grid.key(line).is_none() {
                broken.push((at, format!("has no key; fill in {:?}", grid.layout.anchor.columns())));
            } else {
                sound.push((at, Role::Row));
            }
            rows_are_full &= !is_short;
        }
        broken.into_iter().for_each(|(at, fault)| self.note_broken(grid, at, &fault));
        sound
    }

    pub fn note_broken(&mut self, grid: &Grid<'_>, at: usize, fault: &str) {
        self.broken.insert(at, format!("row {} {fault}", at + 1));
        let texts = grid.lines[at].texts().filter(|text| !text.is_empty());
        self.broken_cells.extend(texts.map(|text| (text.into_owned(), at)));
    }
}

/// Whether a line above the header has a name, and an address or a number where the rows below have theirs.
pub(super) fn looks_like_a_row(grid: &Grid<'_>, title: &Line<'_>) -> bool {
    let kind = |line: &Line<'_>, place: usize| {
        let text = line.text(place);
        let is_plain = !text.contains(char::is_alphabetic) && dates::possibilities(&text).is_empty();
        Some(Mark::of_cell(0, &text).weight).filter(|it| *it > TEXT && (is_plain || text.contains('@')))
    };
    let below = || grid.lines.iter().skip(grid.header.row + 1).take(SAMPLE);
    let fits = |place: &usize| {
        let own = kind(title, *place);
        own.is_some() && (below().next().is_none() || below().any(|row| kind(row, *place) == own))
    };
    // `Contact:` is a label, and no name.
    let is_named = grid.key(title).is_some() && !title.texts().any(|text| text.ends_with(':'));
    is_named && !is_remark(title) && grid.header.columns.iter().any(fits)
}

/// A note, the fence of a pasted block, or a label such as `Total` followed only by sums.
pub(super) fn is_remark(line: &Line<'_>) -> bool {
    const LABELS: [&str; 7] = ["total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt"];
    let is_label =
        |text: &str| LABELS.iter().any(|label| text.trim_end_matches(':').eq_ignore_ascii_case(label));
    let is_sum = |text: &str| text.starts_with('=') || numbers::read(text, Some(DecimalMark::Point)).is_ok();
    let mut filled = line.texts().filter(|text| !text.is_empty()).peekable();
    line.cells.first().is_some_and(|cell| cell.starts_with("# ") || cell.starts_with("```"))
        || filled.next().is_some_and(|text| is_label(&text))
            && filled.peek().is_some()
            && filled.all(|text| is_sum(&text))
}
