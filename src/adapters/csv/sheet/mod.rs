//! A file's text as rows that can be read and changed.

mod carry_over;
mod format_1;
mod grid;
mod hashing;
mod identity;
mod index;
mod survey;
mod wrecks;

use std::collections::BTreeSet;
use std::hash::Hasher;

use grid::Grid;
use index::Index;
use siphasher::sip128::{Hasher128, SipHasher};
use survey::{REMARK, Role, Survey, is_remark};

use super::Layout;
use super::cells::Codec;
use super::encoding::Charset;
use super::header::{self, Header};
use super::layout::Keys;
use super::lines::{self, Line, Quoting};
use super::register::{Known, Register};
use crate::{Create, FieldName, Listed, Outcome, Read, Receipt, Record, Row, RowId, Value, Version, Write};

pub(super) struct Sheet<'a> {
    grid: Grid<'a>,
    survey: Survey,
    index: Index,
    charset: Charset,
    quoting: Quoting,
    /// What ends the header row.
    line_end: &'a str,
    pub register: Register,
}

fn about_cell(codec: &Codec<'_>, at: usize, fault: &str) -> String {
    format!("cell {}{} ({:?}) {fault}", header::letters(codec.place), at + 1, codec.column.header)
}

impl<'a> Sheet<'a> {
    /// An error completes a sentence about the file.
    pub fn parse(
        text: &'a str,
        charset: Charset,
        header: Header,
        layout: &'a Layout,
        mut register: Register,
    ) -> Result<Self, String> {
        let lines = lines::split(text, header.delimiter).collect::<Result<Vec<_>, _>>()?;
        let top = lines.get(header.row).cloned().unwrap_or_default();
        let is_quoted = top.cells.iter().all(|cell| cell.is_empty() || cell.starts_with('"'));
        let is_cut = lines.last().is_some_and(|last| last.end.is_empty())
            && register.length.is_some_and(|length| ((text.len() + top.end.len()) as u64) < length);
        let mut grid = Grid { layout, header, lines, codecs: Vec::new() };
        let mut survey = Survey { is_cut, ..Survey::default() };
        let sound = survey.sort_lines(&grid);
        let rows = || sound.iter().filter(|(_, role)| *role == Role::Row).map(|(at, _)| &grid.lines[*at]);
        let columns = layout.columns.iter().zip(&grid.header.columns);
        let codecs = columns
            .map(|(column, &place)| Codec::new(layout, column, place, rows().map(|row| row.text(place))));
        grid.codecs = codecs.collect();
        let index = identity::identify(&grid, sound, &mut survey, &mut register)?;
        let quoting = if is_quoted { Quoting::All } else { Quoting::WhereNeeded };
        let line_end = if top.end.is_empty() { "\r\n" } else { top.end };
        let mut sheet = Self { grid, survey, index, charset, quoting, line_end, register };
        sheet.note_length();
        Ok(sheet)
    }

    /// Has the register keep the length that the file has now, unless it is cut.
    pub fn note_length(&mut self) {
        let lines = || self.grid.lines.iter().filter(|line| !line.cells.is_empty());
        if !self.survey.is_cut {
            let is_closed = lines().next_back().is_some_and(|last| !last.end.is_empty());
            self.register.length = is_closed.then(|| lines().map(|line| line.length() as u64).sum());
        }
    }

    pub fn list(&self) -> impl Iterator<Item = Listed> {
        self.index.rows.keys().map(|id| match self.read(id) {
            Read::Found(row) => Listed::Row(row),
            _ => Listed::Id(id.clone(), None),
        })
    }

    pub fn read(&self, id: &RowId) -> Read {
        self.find(id).map_or_else(Read::Unreadable, |found| found.map(|(_, row)| row).into())
    }

    /// The id that a row has since its key was changed in the file.
    pub fn moved(&self, id: &RowId) -> Option<&RowId> {
        self.index.moved(self.grid.number(id))
    }

    fn find(&self, id: &RowId) -> Result<Option<(usize, Row)>, String> {
        let at = match self.index.rows.get(id).map_or(&[][..], Vec::as_slice) {
            [only] => Some(*only),
            [first, second, ..] => {
                return Err(format!("rows {} and {} have the same key", first + 1, second + 1));
            }
            [] if let Some(why) = self.index.awaited.get(&self.grid.number(id)) => return Err(why.clone()),
            [] if let Some(to) = self.moved(id) => return Err(format!("its key has been changed to {to}")),
            [] if self.grid.layout.keys == Keys::Register || self.survey.is_cut => {
                // Any row that is missed may be one that cannot be made out.
                self.survey.broken.keys().next().copied().filter(|_| !id.as_str().starts_with("(row "))
            }
            [] => {
                if let Some(why) = self.index.passed_over.get(id) {
                    return Err(why.clone());
                }
                let parts = self.grid.layout.anchor.split(id).unwrap_or_default();
                let holders = parts
                    .iter()
                    .filter(|part| !part.is_empty())
                    .map(|part| self.survey.broken_cells.get(part).copied());
                holders.collect::<Option<BTreeSet<_>>>().and_then(|rows| rows.first().copied())
            }
        };
        let Some((at, line)) = at.and_then(|at| Some((at, self.grid.lines.get(at)?))) else {
            return Ok(None);
        };
        self.survey
            .broken
            .get(&at)
            .or(self.index.unclear.get(&at))
            .map_or(Ok(()), |fault| Err(fault.clone()))?;
        let last = self.register.get(self.grid.number(id)).and_then(|known| known.wrecks.as_deref());
        for codec in &self.grid.codecs {
            wrecks::check(codec, &line.text(codec.place), last)
                .map_err(|fault| about_cell(codec, at, &fault))?;
        }
        self.decode(id, at, line).map(|row| Some((at, row)))
    }

    fn decode(&self, id: &RowId, at: usize, line: &Line<'_>) -> Result<Row, String> {
        let (mut fields, mut hasher) = (Record::new(), SipHasher::new());
        let last = self.register.get(self.grid.number(id)).map(|known| &known.marks);
        for codec in &self.grid.codecs {
            let value = codec
                .read_knowing(&line.text(codec.place), last)
                .map_err(|fault| about_cell(codec, at, &fault))?;
            // The value, not the cell's text, for a setting or a neighbour can change how that is read.
            for element in value.iter().flat_map(Value::elements) {
                hasher.write(element.as_text().map_or_else(|| element.to_string(), Into::into).as_bytes());
                hasher.write(&[0xfe]);
            }
            hasher.write(&[0xff]);
            value.map(|value| fields.insert(&codec.column.field, value));
        }
        let mut row = Row::new(id, fields).version(format!("{:032x}", hasher.finish128().as_u128()));
        row.create_key = id.as_str().parse().ok().filter(|_| self.grid.layout.keys == Keys::Hub);
        Ok(row)
    }

    pub fn write(&mut self, write: &Write) -> Outcome {
        let result = match write {
            Write::Create(create) => self.create(create),
            Write::Update(update) => self.expected(&update.id, update.expected.as_ref()).and_then(|at| {
                let line = self.grid.lines.get(at).cloned().unwrap_or_default();
                self.store(at, Some(&update.id), self.changed(line, update.changes.iter())?)
            }),
            Write::Delete(delete) => self.expected(&delete.id, delete.expected.as_ref()).map(|at| {
                self.grid.lines.get_mut(at).map(std::mem::take);
                self.index.rows.swap_remove(&delete.id);
                self.register.rows.insert(self.grid.number(&delete.id), None);
                Receipt::new(&delete.id)
            }),
        };
        result.map_or_else(|outcome| *outcome, Outcome::Done)
    }

    fn expected(&self, id: &RowId, version: Option<&Version>) -> Result<usize, Box<Outcome>> {
        match self.find(id).map_err(rejected)? {
            None => Err(Outcome::Gone.into()),
            Some((_, row)) if version.is_some() && row.version.as_ref() != version => {
                Err(Outcome::Mismatch.into())
            }
            Some((at, _)) => Ok(at),
        }
    }

    fn create(&mut self, create: &Create) -> Result<Receipt, Box<Outcome>> {
        let mut line =
            Line { cells: vec![self.quote("").into(); self.grid.header.width], end: self.line_end };
        if self.grid.layout.keys == Keys::Hub {
            let key = create.key.to_string();
            if self.index.rows.contains_key(key.as_str()) {
                return Ok(Receipt::new(key));
            }
            self.grid.header.key.iter().for_each(|place| self.set(&mut line, *place, &key));
        }
        let line = self.changed(line, create.fields.iter().map(|(field, value)| (field, Some(value))))?;
        self.store(self.grid.lines.len(), None, line)
    }

    fn changed<'v>(
        &self,
        mut line: Line<'a>,
        changes: impl Iterator<Item = (&'v FieldName, Option<&'v Value>)>,
    ) -> Result<Line<'a>, Box<Outcome>> {
        for (field, value) in changes {
            let codec = self.grid.codecs.iter().find(|codec| codec.column.field == *field);
            let codec = codec.ok_or_else(|| rejected(format!("the file has no column for {field:?}")))?;
            let text = codec
                .write(value, self.grid.header.delimiter)
                .and_then(|text| self.charset.check(&text).map(|()| text));
            let text =
                text.map_err(|fault| rejected(format!("the column {:?} {fault}", codec.column.header)))?;
            self.set(&mut line, codec.place, &text);
        }
        Ok(line)
    }

    fn set(&self, line: &mut Line<'a>, place: usize, text: &str) {
        line.cells.resize(line.cells.len().max(self.grid.header.width), "".into());
        if let Some(cell) = line.cells.get_mut(place) {
            *cell = self.quote(text).into();
        }
    }

    fn quote(&self, text: &str) -> String {
        lines::quote(text, self.grid.header.delimiter, self.quoting)
    }

    /// Puts a row in its place, but only if it will read back.
    fn store(&mut self, at: usize, old: Option<&RowId>, line: Line<'a>) -> Result<Receipt, Box<Outcome>> {
        let known = old.and_then(|old| self.register.get(self.grid.number(old)));
        let known = Known {
            marks: hashing::marks(&self.grid, &line, known.map(|known| &known.marks)),
            wrecks: Some(wrecks::of_row(&self.grid, &line)),
            ..Known::default()
        };
        let id = match (self.grid.layout.keys, old) {
            _ if !self.grid.is_ours(&line) => Err("would be blank".to_owned()),
            (Keys::Register, Some(old)) => Ok(old.clone()),
            (Keys::Register, None) => {
                Ok(identity::id_of_keyless(self.register.unused(known.marks.exact, &mut 0)))
            }
            _ => self
                .grid
                .key(&line)
                .ok_or_else(|| format!("would have no key in {:?}", self.grid.layout.anchor.columns())),
        };
        let id = id.map_err(|fault| rejected(format!("the row {fault}")))?;
        if is_remark(&line) {
            return Err(rejected(format!("the row {REMARK}")));
        }
        if old != Some(&id) && self.index.rows.contains_key(&id) {
            return Err(rejected(format!("the file has a row with the key {id} already")));
        }
        let row = self.decode(&id, at, &line).map_err(rejected)?;
        let last = self.grid.lines.last().filter(|last| !last.cells.is_empty() && last.end.is_empty());
        let (is_open, is_cut) = (
            last.is_some(),
            last.is_some_and(|last| self.survey.is_cut || last.cells.len() < self.grid.header.width),
        );
        match self.grid.lines.get_mut(at) {
            Some(place) => *place = line,
            // With a row after it, it would pass for a whole row whose last cells were cleared.
            None if is_cut && self.survey.broken.contains_key(&(at - 1)) => {
                return Err(rejected(self.survey.broken.get(&(at - 1)).cloned().unwrap_or_default()));
            }
            None => {
                self.grid
                    .lines
                    .last_mut()
                    .into_iter()
                    .filter(|_| is_open)
                    .for_each(|last| last.end = self.line_end);
                self.grid.lines.push(line);
            }
        }
        if let Some(old) = old {
            self.index.rows.swap_remove(old);
            self.register.rows.insert(self.grid.number(old), None);
        }
        self.index.forget_move(&self.grid, &mut self.register, self.grid.number(&id));
        self.register.rows.insert(self.grid.number(&id), Some(known));
        self.index.rows.insert(id, vec![at]);
        Ok(row.into())
    }

    /// `None` if they would not read back as this text.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let mut text = String::new();
        self.grid.lines.iter().for_each(|line| line.write_to(&mut text, self.grid.header.delimiter));
        let reads_back = |bytes: &Vec<u8>| {
            Charset::decode(bytes, self.grid.layout.encoding.as_deref()).is_ok_and(|(_, read)| read == text)
        };
        Some(self.charset.encode(&text)).filter(reads_back)
    }
}

fn rejected(reason: String) -> Box<Outcome> {
    Box::new(Outcome::Rejected(reason))
}
