//! A file's lines, and which of their cells are ours.

use crate::RowId;
use crate::adapters::csv::cells::{Codec, unguard};
use crate::adapters::csv::header::{self, Header};
use crate::adapters::csv::layout::{Keys, Layout};
use crate::adapters::csv::lines::Line;
use crate::adapters::files::digest;

pub(super) struct Grid<'a> {
    pub layout: &'a Layout,
    pub header: Header,
    /// Every row of the file, ours or not. A deleted one has no cells and no end.
    pub lines: Vec<Line<'a>>,
    /// One for each synced column, once the rows have shown how they write dates and numbers.
    pub codecs: Vec<Codec<'a>>,
}

impl Grid<'_> {
    /// The id that a line's key makes.
    pub fn key(&self, line: &Line<'_>) -> Option<RowId> {
        let parts: Vec<_> =
            self.header.key.iter().map(|place| unguard(&line.text(*place)).trim().to_owned()).collect();
        parts.iter().any(|part| !part.is_empty()).then(|| self.layout.anchor.join(parts))
    }

    pub fn key_at(&self, at: usize) -> Option<RowId> {
        Some(at).filter(|_| self.layout.keys != Keys::Register).and_then(|at| self.key(&self.lines[at]))
    }

    /// What the register knows a row by.
    pub fn number(&self, id: &RowId) -> u64 {
        let own = u64::from_str_radix(id.as_str(), 16).ok().filter(|_| self.layout.keys == Keys::Register);
        own.unwrap_or_else(|| digest(id.as_str().as_bytes()))
    }

    /// Blank rows, repeated headers and rows that fill only other people's columns are not.
    pub fn is_ours(&self, line: &Line<'_>) -> bool {
        let mut places = self.header.key.iter().chain(&self.header.columns);
        places.any(|place| !line.text(*place).trim().is_empty())
            && !header::is_repeated(line, &self.header, self.layout)
    }
}
