//! What is remembered of a file in the account's data: its length, and ids for rows that have no key.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::adapters::files::digest;
use crate::{AdapterError, Call, RowId};

/// The data begins with this and the format's number. Other data is another kind of connector's.
const TAG: &[u8] = b"csv";
const FORMAT: u8 = 1;
/// The hash of the file's domain and target, the id and the two marks. Under the hash's complement, the length stands for the id.
const ENTRY_BYTES: usize = 32;

/// Hashes of a row's two halves. Zero stands for a blank one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Marks {
    /// The cells that it is recognised by.
    pub name: u64,
    /// Its other synced cells.
    pub rest: u64,
}

/// One file's rows as they were last seen.
#[derive(Debug, Default)]
pub(super) struct Register {
    file: u64,
    rows: IndexMap<u64, Marks>,
    /// The length of its text, if that ended with a line break.
    pub length: Option<u64>,
}

fn body(data: &[u8]) -> Option<&[u8]> {
    data.strip_prefix(TAG)?.strip_prefix(&[FORMAT])
}

fn entries(data: &[u8]) -> impl Iterator<Item = [u64; 4]> {
    let entries = body(data).unwrap_or_default().as_chunks::<ENTRY_BYTES>().0;
    entries.iter().map(|entry| std::array::from_fn(|at| u64::from_le_bytes(entry.as_chunks().0[at])))
}

fn row_id(id: u64) -> RowId {
    format!("{id:016x}").into()
}

fn number(id: &RowId) -> Option<u64> {
    u64::from_str_radix(id.as_str(), 16).ok()
}

impl Register {
    /// The path plays no part, so that rows keep their ids when the file is moved.
    pub fn load(call: &Call<'_>) -> Result<Self, AdapterError> {
        let data = call.account_data().unwrap_or_default();
        if data.starts_with(TAG) && body(&data).is_none() {
            return Err(AdapterError::misconfigured("the account's data was written by a newer hubsync"));
        }
        let target = call.target().map_or("", |target| target.as_str());
        let file = digest([call.domain().name().as_str(), target].join("\0").as_bytes());
        let ours = entries(&data).filter(|entry| entry[0] == file);
        let length = entries(&data).find(|entry| entry[0] == !file).map(|entry| entry[1]);
        Ok(Self { file, length, rows: ours.map(|[_, id, name, rest]| (id, Marks { name, rest })).collect() })
    }

    pub fn save(&self, call: &Call<'_>) {
        let data = call.account_data().unwrap_or_default();
        let ours = self.rows.iter().map(|(id, marks)| [self.file, *id, marks.name, marks.rest]);
        let others = entries(&data).filter(|entry| entry[0] != self.file && entry[0] != !self.file);
        let mut all: Vec<_> =
            others.chain(ours).chain(self.length.map(|length| [!self.file, length, 0, 0])).collect();
        all.sort_unstable();
        let bytes = all.into_iter().flatten().flat_map(u64::to_le_bytes);
        if !data.is_empty() || !self.rows.is_empty() || self.length.is_some() {
            call.set_account_data(TAG.iter().copied().chain([FORMAT]).chain(bytes).collect::<Vec<_>>());
        }
    }

    /// The id of each row: that of the row that it is the same as, or else the only one with its name,
    /// or else the only one with the rest. Unless the rows are `all` there are, the others are kept.
    pub fn recognise(&mut self, rows: &[Marks], all: bool) -> Vec<RowId> {
        let mut same = HashMap::<Marks, Vec<u64>>::new();
        self.rows.iter().rev().for_each(|(id, marks)| same.entry(*marks).or_default().push(*id));
        let mut ids: Vec<Option<u64>> = rows.iter().map(|marks| same.get_mut(marks)?.pop()).collect();
        let mut missing: HashMap<u64, Marks> =
            same.into_iter().flat_map(|(marks, ids)| ids.into_iter().map(move |id| (id, marks))).collect();
        for half in [|marks: &Marks| marks.name, |marks: &Marks| marks.rest] {
            let mut groups = HashMap::<u64, (Vec<u64>, Vec<usize>)>::new();
            missing.iter().for_each(|(id, marks)| groups.entry(half(marks)).or_default().0.push(*id));
            let new = rows.iter().enumerate().filter(|(at, _)| ids[*at].is_none());
            new.for_each(|(at, marks)| groups.entry(half(marks)).or_default().1.push(at));
            for (hash, (old, new)) in groups {
                if let (1.., [id], [at]) = (hash, &old[..], &new[..]) {
                    ids[*at] = missing.remove(id).map(|_| *id);
                }
            }
        }
        let mut tries = HashMap::new();
        let mut settle = |(id, marks): (Option<u64>, &Marks)| {
            let id = id.unwrap_or_else(|| self.unused(*marks, tries.entry(*marks).or_default()));
            self.rows.insert(id, *marks);
            row_id(id)
        };
        let ids = ids.into_iter().zip(rows).map(&mut settle).collect();
        self.rows.retain(|id, _| !all || !missing.contains_key(id));
        ids
    }

    /// It follows from the row, so that one which is taken out and put back has the id that it had.
    fn unused(&self, marks: Marks, tries: &mut u64) -> u64 {
        loop {
            let id = digest([marks.name, marks.rest, *tries].map(u64::to_le_bytes).as_flattened());
            *tries += 1;
            if !self.rows.contains_key(&id) {
                return id;
            }
        }
    }

    /// The id that a new row would get.
    pub fn next(&self, marks: Marks) -> RowId {
        row_id(self.unused(marks, &mut 0))
    }

    /// Notes a write of ours. A row without marks is gone.
    pub fn put(&mut self, id: &RowId, marks: Option<Marks>) {
        match (number(id), marks) {
            (Some(id), Some(marks)) => self.rows.insert(id, marks),
            (id, _) => id.and_then(|id| self.rows.swap_remove(&id)),
        };
    }
}
