//! What is remembered of a file in the account's data: hashes of its rows, and never their content.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::marks::{Mark, Marks};
use crate::adapters::files::digest;
use crate::{AdapterError, Call};

/// The data begins with this and the format's number. Other data is another kind of connector's.
const TAG: &[u8] = b"csv";
const FORMAT: u8 = 2;
/// How many rows that have gone are remembered, unless more went at once.
const MOST_GONE: usize = 1000;

/// A row as it was last seen.
#[derive(Clone, Debug, Default)]
pub(super) struct Known {
    pub marks: Marks,
    /// Hashes of the errors and cut numbers that a spreadsheet may make of its cells. Formats 1 and 2 had none.
    pub wrecks: Option<Vec<u32>>,
    /// The number that it had before its key was changed in the file.
    pub former: Option<u64>,
    /// It is missing, but may have become the row with this exact hash.
    pub doubted: Option<u64>,
    /// In place of marks, all that format 1 kept.
    pub halves: Option<Halves>,
}

/// Hashes of the cells that name a row, and of the rest. Zero stands for blank ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Halves {
    pub name: u64,
    pub rest: u64,
}

/// One file as it was last seen.
#[derive(Debug, Default)]
pub(super) struct Register {
    /// In the file's order. A row's number is the hash of its key or, if it has none, its id.
    /// `None` keeps the place of one that has just been deleted.
    pub rows: IndexMap<u64, Option<Known>>,
    /// The exact hashes of rows without keys that have gone, by their numbers, the latest last.
    /// One that comes back has its id again.
    pub gone: IndexMap<u64, u64>,
    /// The length of its text, if that ended with a line break.
    pub length: Option<u64>,
    /// The stamp of a large file that was refused, and why.
    pub refusal: Option<(u64, String)>,
}

/// The path plays no part, so that rows keep their ids when the file is moved.
fn file_of(call: &Call<'_>) -> u64 {
    let target = call.target().map_or("", |target| target.as_str());
    digest([call.domain().name().as_str(), target].join("\0").as_bytes())
}

/// The stored register of each of the account's files.
fn sections(call: &Call<'_>) -> Result<BTreeMap<u64, Vec<u8>>, AdapterError> {
    let data = call.account_data().unwrap_or_default();
    let mut reader = match data.strip_prefix(TAG) {
        None => return Ok(BTreeMap::new()),
        Some([1, body @ ..]) => return Ok(migrate(body)),
        Some([FORMAT, body @ ..]) => Reader(body),
        Some(_) => {
            return Err(AdapterError::misconfigured("the account's data was written by a newer hubsync"));
        }
    };
    let mut sections = BTreeMap::new();
    while !reader.0.is_empty() {
        let (file, bytes) = reader.number().zip(reader.bytes()).ok_or_else(damaged)?;
        sections.insert(file, bytes.to_vec());
    }
    Ok(sections)
}

fn damaged() -> AdapterError {
    AdapterError::misconfigured("the account's data is damaged")
}

/// Format 1 has four numbers for each row: its file, its id and its halves. Under the complement of a
/// file's number, the file's length stands for the id.
fn migrate(body: &[u8]) -> BTreeMap<u64, Vec<u8>> {
    let (mut reader, mut registers) = (Reader(body), BTreeMap::<u64, Register>::new());
    while let [Some(file), Some(id), Some(name), Some(rest)] = [(); 4].map(|()| reader.number()) {
        if (name, rest) == (0, 0) {
            registers.entry(!file).or_default().length = Some(id);
        } else {
            let known = Known { halves: Some(Halves { name, rest }), ..Known::default() };
            registers.entry(file).or_default().rows.insert(id, Some(known));
        }
    }
    registers.into_iter().map(|(file, register)| (file, register.encode())).collect()
}

impl Register {
    pub fn load(call: &Call<'_>) -> Result<Self, AdapterError> {
        match sections(call)?.get(&file_of(call)) {
            Some(bytes) => Self::decode(&mut Reader(bytes)).ok_or_else(damaged),
            None => Ok(Self::default()),
        }
    }

    pub fn save(&self, call: &Call<'_>) -> Result<(), AdapterError> {
        let mut sections = sections(call)?;
        sections.insert(file_of(call), self.encode());
        let mut data = Writer([TAG, &[FORMAT]].concat());
        for (file, bytes) in sections {
            data.number(file);
            data.bytes(&bytes);
        }
        call.set_account_data(data.0);
        Ok(())
    }

    pub fn get(&self, number: u64) -> Option<&Known> {
        self.rows.get(&number)?.as_ref()
    }

    /// Notes rows that have just gone, and forgets those that are back or went long ago.
    pub fn note_gone(&mut self, rows: Vec<(u64, u64)>) {
        let most = if rows.is_empty() { usize::MAX } else { rows.len().max(MOST_GONE) };
        self.gone.extend(rows);
        self.gone.retain(|number, _| !self.rows.contains_key(number));
        self.gone.drain(..self.gone.len().saturating_sub(most));
    }

    /// A number for a new row without a key. `tries` counts those that equal rows have taken.
    pub fn unused(&self, exact: u64, tries: &mut u64) -> u64 {
        loop {
            let number = digest([exact, *tries].map(u64::to_le_bytes).as_flattened());
            *tries += 1;
            if !self.rows.contains_key(&number) && !self.gone.contains_key(&number) {
                return number;
            }
        }
    }

    fn encode(&self) -> Vec<u8> {
        let mut data = Writer(Vec::new());
        data.number(self.gone.len() as u64);
        self.gone.iter().flat_map(|(number, exact)| [*number, *exact]).for_each(|number| data.number(number));
        data.option(self.length);
        data.option(self.refusal.as_ref().map(|(stamp, _)| *stamp));
        data.bytes(self.refusal.as_ref().map_or(&[], |(_, why)| why.as_bytes()));
        for (number, known) in self.rows.iter().filter_map(|(number, known)| Some((number, known.as_ref()?)))
        {
            data.number(*number);
            data.number(known.marks.exact);
            data.marks(&known.marks.name);
            data.marks(&known.marks.cells);
            data.option(known.former);
            data.option(known.doubted);
            data.option(known.halves.map(|halves| halves.name));
            data.option(known.halves.map(|halves| halves.rest));
            data.hashes(known.wrecks.as_deref());
        }
        data.0
    }

    fn decode(reader: &mut Reader<'_>) -> Option<Self> {
        let gone =
            (0..reader.number()?).map(|_| reader.number().zip(reader.number())).collect::<Option<_>>()?;
        let length = reader.option()?;
        let refusal = reader.option()?.zip(Some(str::from_utf8(reader.bytes()?).ok()?.to_owned()));
        let mut rows = IndexMap::new();
        while !reader.0.is_empty() {
            let number = reader.number()?;
            let known = Known {
                marks: Marks { exact: reader.number()?, name: reader.marks()?, cells: reader.marks()? },
                former: reader.option()?,
                doubted: reader.option()?,
                halves: reader.option()?.zip(reader.option()?).map(|(name, rest)| Halves { name, rest }),
                wrecks: reader.hashes()?,
            };
            rows.insert(number, Some(known));
        }
        Some(Self { rows, gone, length, refusal })
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: u64) {
        self.0.extend(number.to_le_bytes());
    }

    fn option(&mut self, number: Option<u64>) {
        self.0.push(number.is_some().into());
        number.into_iter().for_each(|number| self.number(number));
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.extend(bytes);
    }

    /// Too many to count in a byte are written as none.
    fn hashes(&mut self, hashes: Option<&[u32]>) {
        let hashes = hashes.filter(|hashes| hashes.len() < u8::MAX.into());
        self.0.push(hashes.map_or(u8::MAX, |hashes| hashes.len() as u8));
        self.0.extend(hashes.into_iter().flatten().flat_map(|hash| hash.to_le_bytes()));
    }

    /// A row has few enough to count in a byte.
    fn marks(&mut self, marks: &[Mark]) {
        self.0.push(marks.len() as u8);
        for mark in marks {
            self.0.extend([mark.value, mark.damaged, mark.class].map(u32::to_le_bytes).as_flattened());
            self.0.push(mark.weight);
        }
    }
}

/// Reads what [`Writer`] wrote. `None` means that the data ends too soon.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn number(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn option(&mut self) -> Option<Option<u64>> {
        if self.array()? == [0] { Some(None) } else { self.number().map(Some) }
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?.try_into().ok()?;
        self.0.split_off(..length)
    }

    fn hashes(&mut self) -> Option<Option<Vec<u32>>> {
        match self.array()? {
            [u8::MAX] => Some(None),
            [count] => {
                (0..count).map(|_| self.array().map(u32::from_le_bytes)).collect::<Option<_>>().map(Some)
            }
        }
    }

    fn marks(&mut self) -> Option<Vec<Mark>> {
        let [count] = self.array()?;
        let mark = |_| {
            let [value, damaged, class] = [(); 3].map(|()| self.array().map(u32::from_le_bytes));
            let [weight] = self.array()?;
            Some(Mark { value: value?, damaged: damaged?, class: class?, weight })
        };
        (0..count).map(mark).collect()
    }
}
