//! The connector's part of the account's data.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Call;

/// A place's hash, a bucket and its sum.
pub(super) type Sum = [u8; 13];

/// Sums, and nothing else.
const ONLY_SUMS: u8 = 1;
/// The length of the sums, the sums, and then each note's subject, length and bytes.
const WITH_NOTES: u8 = 2;

fn take_sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    bytes.split_off(..usize::try_from(u64::from_le_bytes(*length)).ok()?)
}

fn push_sized(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as u64).to_le_bytes());
    out.extend(bytes);
}

/// The bytes of the sums and of the notes.
fn sections(data: &[u8]) -> (&[u8], &[u8]) {
    match data.split_first() {
        Some((&ONLY_SUMS, sums)) => (sums, &[]),
        Some((&WITH_NOTES, mut rest)) => take_sized(&mut rest).map(|sums| (sums, rest)).unwrap_or_default(),
        _ => Default::default(),
    }
}

fn save(call: &Call<'_>, sums: &[u8], notes: &[u8]) {
    if notes.is_empty() {
        return call.set_account_data([&[ONLY_SUMS], sums].concat());
    }
    let mut data = vec![WITH_NOTES];
    push_sized(sums, &mut data);
    data.extend(notes);
    call.set_account_data(data);
}

pub(super) fn load_sums(call: &Call<'_>) -> Vec<Sum> {
    sections(&call.account_data().unwrap_or_default()).0.as_chunks().0.to_vec()
}

pub(super) fn save_sums(call: &Call<'_>, sums: &[Sum]) {
    save(call, sums.as_flattened(), sections(&call.account_data().unwrap_or_default()).1);
}

/// What is remembered of single files, each note under a hash of its subject.
pub(super) struct Notes(Mutex<BTreeMap<u64, Vec<u8>>>);

impl Notes {
    pub fn load(call: &Call<'_>) -> Self {
        let data = call.account_data().unwrap_or_default();
        let (_, mut rest) = sections(&data);
        let next = || {
            let (subject, after) = rest.split_first_chunk()?;
            rest = after;
            Some((u64::from_le_bytes(*subject), take_sized(&mut rest)?.to_vec()))
        };
        Self(Mutex::new(std::iter::from_fn(next).collect()))
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<u64, Vec<u8>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Empty if there is none.
    pub fn get(&self, subject: u64) -> Vec<u8> {
        self.lock().get(&subject).cloned().unwrap_or_default()
    }

    /// An empty note is no note.
    pub fn set(&self, subject: u64, note: Vec<u8>) {
        if note.is_empty() {
            self.lock().remove(&subject);
        } else {
            self.lock().insert(subject, note);
        }
    }

    pub fn save(&self, call: &Call<'_>) {
        let mut notes = Vec::new();
        for (subject, note) in self.lock().iter() {
            notes.extend(subject.to_le_bytes());
            push_sized(note, &mut notes);
        }
        let data = call.account_data().unwrap_or_default();
        let (sums, old) = sections(&data);
        if notes != old {
            save(call, sums, &notes);
        }
    }
}
