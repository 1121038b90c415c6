//! A file's text as rows that can be read and changed.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;

use indexmap::IndexMap;
use siphasher::sip128::{Hasher128, SipHasher};

use super::cells::{Codec, unguard};
use super::encoding::Charset;
use super::header::{self, Header};
use super::layout::Keys;
use super::lines::{self, Line, Quoting};
use super::register::{Marks, Register};
use super::{DecimalMark, Layout, numbers};
use crate::adapters::files::digest;
use crate::{Create, FieldName, Listed, Outcome, Read, Receipt, Record, Row, RowId, Value, Version, Write};

const MOST_ROWS: usize = 2_000_000;
const MOST_CELLS: usize = 20_000_000;
const REMARK: &str = "looks like a note or a row of totals, which is not synced";

pub(super) struct Sheet<'a> {
    layout: &'a Layout,
    charset: Charset,
    header: Header,
    codecs: Vec<Codec<'a>>,
    quoting: Quoting,
    /// What ends the header row.
    line_end: &'a str,
    /// Every row of the file, ours or not. A deleted one has no cells and no end.
    lines: Vec<Line<'a>>,
    /// The rows that have each id.
    index: IndexMap<RowId, Vec<usize>>,
    /// Why each row that cannot be split into the header's columns cannot.
    broken: BTreeMap<usize, String>,
    /// The text of those rows' cells, any of which may be a key that has slipped.
    strays: BTreeMap<String, usize>,
    /// The ids that notes and totals would have. They are not listed, but neither are they absent.
    remarks: BTreeMap<RowId, usize>,
    /// It has lost its last line break and more, so that its last cell may be half of one.
    is_cut: bool,
    pub register: Register,
}

impl<'a> Sheet<'a> {
    /// An error completes a sentence about the file.
    pub fn parse(
        text: &'a str,
        charset: Charset,
        layout: &'a Layout,
        register: Register,
    ) -> Result<Self, String> {
        let header = Header::find(text, layout)?;
        let (mut lines, mut cells) = (Vec::new(), 0);
        for line in lines::split(text, header.delimiter) {
            let line = line?;
            cells += line.cells.len();
            if cells > MOST_CELLS || lines.len() >= MOST_ROWS {
                return Err("has more than 2 million rows or 20 million cells".into());
            }
            lines.push(line);
        }
        let top = lines.get(header.row).cloned().unwrap_or_default();
        let is_quoted = top.cells.iter().all(|cell| cell.is_empty() || cell.starts_with('"'));
        let is_cut = lines.last().is_some_and(|last| last.end.is_empty())
            && register.length.is_some_and(|length| ((text.len() + top.end.len()) as u64) < length);
        let mut sheet = Self {
            layout,
            is_cut,
            charset,
            header,
            codecs: Vec::new(),
            quoting: if is_quoted { Quoting::All } else { Quoting::WhereNeeded },
            line_end: if top.end.is_empty() { "\r\n" } else { top.end },
            lines,
            index: IndexMap::new(),
            broken: BTreeMap::new(),
            strays: BTreeMap::new(),
            remarks: BTreeMap::new(),
            register,
        };
        sheet.index_rows();
        sheet.note_length();
        let sound = || sheet.index.values().flatten().filter(|at| !sheet.broken.contains_key(at));
        let codecs = layout.columns.iter().zip(&sheet.header.columns).map(|(column, &place)| {
            Codec::new(
                layout,
                column,
                place,
                sound().filter_map(|at| Some(sheet.lines.get(*at)?.text(place))),
            )
        });
        sheet.codecs = codecs.collect();
        Ok(sheet)
    }

    /// Has the register keep the length that the file has now, unless it is cut.
    pub fn note_length(&mut self) {
        let lines = || self.lines.iter().filter(|line| !line.cells.is_empty());
        if !self.is_cut {
            let is_closed = lines().next_back().is_some_and(|last| !last.end.is_empty());
            self.register.length = is_closed.then(|| lines().map(|line| line.length() as u64).sum());
        }
    }

    fn index_rows(&mut self) {
        let (width, mut rows_are_full) = (self.header.width, true);
        let (has_keys, mut keyless) = (self.layout.keys != Keys::Register, Vec::new());
        for (at, line) in self.lines.iter().enumerate().skip(self.header.row + 1) {
            if !self.is_ours(line) {
                continue;
            }
            let id = self.id(line).filter(|_| has_keys);
            if is_remark(line) {
                self.remarks.extend(id.map(|id| (id, at)));
                continue;
            }
            let fault = match &id {
                _ if line.texts().skip(width).any(|text| !text.is_empty()) => Some(format!(
                    "has more cells than the header; quote any that holds {:?}",
                    self.header.delimiter
                )),
                _ if line.end.is_empty() && (self.is_cut || line.cells.len() < width && rows_are_full) => {
                    Some("seems to be cut short; if it is whole, end it with a line break".into())
                }
                None if has_keys => Some(format!("has no key; fill in {:?}", self.layout.anchor.columns())),
                _ => None,
            };
            rows_are_full &= line.cells.len() >= width;
            if let Some(fault) = fault {
                self.broken.insert(at, format!("row {} {fault}", at + 1));
                self.strays
                    .extend(line.texts().filter(|text| !text.is_empty()).map(|text| (text.into_owned(), at)));
            } else if !has_keys {
                keyless.push((at, self.marks(line)));
                continue;
            }
            // A row without a key is listed all the same, so that it is reported.
            self.index.entry(id.unwrap_or_else(|| format!("(row {})", at + 1).into())).or_default().push(at);
        }
        let (places, marks): (Vec<_>, Vec<_>) = keyless.into_iter().unzip();
        let ids = self.register.recognise(&marks, self.broken.is_empty());
        self.index.extend(ids.into_iter().zip(places).map(|(id, at)| (id, vec![at])));
    }

    /// Blank cells and the order of the columns make no difference.
    fn marks(&self, line: &Line<'_>) -> Marks {
        let mut marks = Marks { name: 0, rest: 0 };
        for (column, place) in self.layout.columns.iter().zip(&self.header.columns) {
            let half = if self.header.key.contains(place) { &mut marks.name } else { &mut marks.rest };
            match unguard(&line.text(*place)).trim() {
                "" => {}
                text => *half ^= digest(format!("{}\0{text}", column.field.as_str()).as_bytes()),
            }
        }
        marks
    }

    /// Blank rows, repeated headers and rows that fill only other people's columns are not.
    fn is_ours(&self, line: &Line<'_>) -> bool {
        let mut places = self.header.key.iter().chain(&self.header.columns);
        places.any(|place| !line.text(*place).trim().is_empty())
            && !header::is_repeated(line, &self.header, self.layout)
    }

    fn id(&self, line: &Line<'_>) -> Option<RowId> {
        let parts: Vec<_> =
            self.header.key.iter().map(|place| unguard(&line.text(*place)).trim().to_owned()).collect();
        parts.iter().any(|part| !part.is_empty()).then(|| self.layout.anchor.join(parts))
    }

    pub fn list(&self) -> impl Iterator<Item = Listed> {
        self.index.keys().map(|id| match self.read(id) {
            Read::Found(row) => Listed::Row(row),
            _ => Listed::Id(id.clone(), None),
        })
    }

    pub fn read(&self, id: &RowId) -> Read {
        self.find(id).map_or_else(Read::Unreadable, |found| found.map(|(_, row)| row).into())
    }

    fn find(&self, id: &RowId) -> Result<Option<(usize, Row)>, String> {
        let at = match self.index.get(id).map_or(&[][..], Vec::as_slice) {
            [only] => Some(*only),
            [first, second, ..] => {
                return Err(format!("rows {} and {} have the same key", first + 1, second + 1));
            }
            [] if self.layout.keys == Keys::Register || self.is_cut => {
                // Any row that is missed may be one that cannot be made out.
                self.broken.keys().next().copied().filter(|_| !id.as_str().starts_with("(row "))
            }
            [] => {
                if let Some(at) = self.remarks.get(id) {
                    return Err(format!("row {} {REMARK}", at + 1));
                }
                let parts = self.layout.anchor.split(id).unwrap_or_default();
                let strays =
                    parts.iter().filter(|part| !part.is_empty()).map(|part| self.strays.get(part).copied());
                strays.collect::<Option<BTreeSet<_>>>().and_then(|rows| rows.first().copied())
            }
        };
        let Some((at, line)) = at.and_then(|at| Some((at, self.lines.get(at)?))) else { return Ok(None) };
        self.broken.get(&at).map_or(Ok(()), |fault| Err(fault.clone()))?;
        self.decode(id, at, line).map(|row| Some((at, row)))
    }

    fn decode(&self, id: &RowId, at: usize, line: &Line<'_>) -> Result<Row, String> {
        let (mut fields, mut hasher) = (Record::new(), SipHasher::new());
        for codec in &self.codecs {
            let cell =
                || format!("cell {}{} ({:?})", header::letters(codec.place), at + 1, codec.column.header);
            let value = codec.read(&line.text(codec.place)).map_err(|fault| format!("{} {fault}", cell()))?;
            // The value, not the cell's text, for a setting or a neighbour can change how that is read.
            for element in value.iter().flat_map(Value::elements) {
                hasher.write(element.as_text().map_or_else(|| element.to_string(), Into::into).as_bytes());
                hasher.write(&[0xfe]);
            }
            hasher.write(&[0xff]);
            value.map(|value| fields.insert(&codec.column.field, value));
        }
        let mut row = Row::new(id, fields).version(format!("{:032x}", hasher.finish128().as_u128()));
        row.create_key = id.as_str().parse().ok().filter(|_| self.layout.keys == Keys::Hub);
        Ok(row)
    }

    pub fn write(&mut self, write: &Write) -> Outcome {
        let result = match write {
            Write::Create(create) => self.create(create),
            Write::Update(update) => self.expected(&update.id, update.expected.as_ref()).and_then(|at| {
                let line = self.lines.get(at).cloned().unwrap_or_default();
                self.store(at, Some(&update.id), self.changed(line, update.changes.iter())?)
            }),
            Write::Delete(delete) => self.expected(&delete.id, delete.expected.as_ref()).map(|at| {
                self.lines.get_mut(at).map(std::mem::take);
                self.index.swap_remove(&delete.id);
                self.register.put(&delete.id, None);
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
        let mut line = Line { cells: vec![self.quote("").into(); self.header.width], end: self.line_end };
        if self.layout.keys == Keys::Hub {
            let key = create.key.to_string();
            if self.index.contains_key(key.as_str()) {
                return Ok(Receipt::new(key));
            }
            self.header.key.iter().for_each(|place| self.set(&mut line, *place, &key));
        }
        let line = self.changed(line, create.fields.iter().map(|(field, value)| (field, Some(value))))?;
        self.store(self.lines.len(), None, line)
    }

    fn changed<'v>(
        &self,
        mut line: Line<'a>,
        changes: impl Iterator<Item = (&'v FieldName, Option<&'v Value>)>,
    ) -> Result<Line<'a>, Box<Outcome>> {
        for (field, value) in changes {
            let codec = self.codecs.iter().find(|codec| codec.column.field == *field);
            let codec = codec.ok_or_else(|| rejected(format!("the file has no column for {field:?}")))?;
            let text = codec
                .write(value, self.header.delimiter)
                .and_then(|text| self.charset.check(&text).map(|()| text));
            let text =
                text.map_err(|fault| rejected(format!("the column {:?} {fault}", codec.column.header)))?;
            self.set(&mut line, codec.place, &text);
        }
        Ok(line)
    }

    fn set(&self, line: &mut Line<'a>, place: usize, text: &str) {
        line.cells.resize(line.cells.len().max(self.header.width), "".into());
        if let Some(cell) = line.cells.get_mut(place) {
            *cell = self.quote(text).into();
        }
    }

    fn quote(&self, text: &str) -> String {
        lines::quote(text, self.header.delimiter, self.quoting)
    }

    /// Puts a row in its place, but only if it will read back.
    fn store(&mut self, at: usize, old: Option<&RowId>, line: Line<'a>) -> Result<Receipt, Box<Outcome>> {
        let marks = (self.layout.keys == Keys::Register).then(|| self.marks(&line));
        let id = match marks {
            _ if !self.is_ours(&line) => Err("would be blank".to_owned()),
            Some(marks) => Ok(old.cloned().unwrap_or_else(|| self.register.next(marks))),
            None => self
                .id(&line)
                .ok_or_else(|| format!("would have no key in {:?}", self.layout.anchor.columns())),
        };
        let id = id.map_err(|fault| rejected(format!("the row {fault}")))?;
        if is_remark(&line) {
            return Err(rejected(format!("the row {REMARK}")));
        }
        if old != Some(&id) && self.index.contains_key(&id) {
            return Err(rejected(format!("the file has a row with the key {id} already")));
        }
        let row = self.decode(&id, at, &line).map_err(rejected)?;
        let last = self.lines.last().filter(|last| !last.cells.is_empty() && last.end.is_empty());
        let (is_open, is_cut) =
            (last.is_some(), last.is_some_and(|last| self.is_cut || last.cells.len() < self.header.width));
        match self.lines.get_mut(at) {
            Some(place) => *place = line,
            // With a row after it, it would pass for a whole row whose last cells were cleared.
            None if is_cut && self.broken.contains_key(&(at - 1)) => {
                return Err(rejected(self.broken.get(&(at - 1)).cloned().unwrap_or_default()));
            }
            None => {
                self.lines
                    .last_mut()
                    .into_iter()
                    .filter(|_| is_open)
                    .for_each(|last| last.end = self.line_end);
                self.lines.push(line);
            }
        }
        old.map(|old| self.index.swap_remove(old));
        self.register.put(&id, marks);
        self.index.insert(id, vec![at]);
        Ok(row.into())
    }

    /// `None` if they would not read back as this text.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let mut text = String::new();
        self.lines.iter().for_each(|line| line.write_to(&mut text, self.header.delimiter));
        let reads_back = |bytes: &Vec<u8>| {
            Charset::decode(bytes, self.layout.encoding.as_deref()).is_ok_and(|(_, read)| read == text)
        };
        Some(self.charset.encode(&text)).filter(reads_back)
    }
}

/// A note, the fence of a pasted block, or a label such as `Total` followed only by sums.
fn is_remark(line: &Line<'_>) -> bool {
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

fn rejected(reason: String) -> Box<Outcome> {
    Box::new(Outcome::Rejected(reason))
}
