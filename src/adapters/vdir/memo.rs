//! What the connector remembers in the account's data, to spare itself reading.
//!
//! A file's name does not say whether it holds an event or a task, or how many. So the files of a folder
//! fall into buckets by name, and each bucket keeps the sum of the stamps of files that were found to
//! hold just one of the domain's items. While that sum matches, the files need no opening. A memo that
//! is lost or out of date fails to match, and costs only time.

use std::path::Path;

use super::snapshot::Stamp;
use super::stored;
use crate::Call;
use crate::adapters::files::digest;
use crate::adapters::items::Format;

pub(super) const BUCKETS: usize = 256;

pub(super) fn bucket(name: &str) -> usize {
    usize::from(digest(name.as_bytes()).to_le_bytes()[0])
}

/// A file's part in its bucket's sum.
pub(super) fn share(name: &str, stamp: Stamp) -> u64 {
    digest([digest(name.as_bytes()), stamp.0].map(u64::to_le_bytes).as_flattened())
}

/// The sums of one place and format.
pub(super) struct Memo {
    place: [u8; 4],
    pub sums: [u64; BUCKETS],
}

impl Memo {
    pub fn load(call: &Call<'_>, path: &Path, format: Format) -> Self {
        let name = [format.component().as_bytes(), path.as_os_str().as_encoded_bytes()].concat();
        let [a, b, c, d, ..] = digest(&name).to_le_bytes();
        let mut memo = Self { place: [a, b, c, d], sums: [0; BUCKETS] };
        for [a, b, c, d, bucket, sum @ ..] in &stored::load_sums(call) {
            if [*a, *b, *c, *d] == memo.place {
                memo.sums[usize::from(*bucket)] = u64::from_le_bytes(*sum);
            }
        }
        memo
    }

    /// Notes that a file of one item has come, gone or changed.
    pub fn replace(&mut self, name: &str, old: Option<Stamp>, new: Option<Stamp>) {
        let [old, new] = [old, new].map(|stamp| stamp.map_or(0, |stamp| share(name, stamp)));
        let sum = &mut self.sums[bucket(name)];
        *sum = sum.wrapping_sub(old).wrapping_add(new);
    }

    pub fn save(&self, call: &Call<'_>) {
        let mut all = stored::load_sums(call);
        all.retain(|entry| !entry.starts_with(&self.place));
        let ours = (0..=u8::MAX).zip(self.sums).filter(|(_, sum)| *sum != 0);
        let ours = ours.map(|(bucket, sum)| [&self.place[..], &[bucket], &sum.to_le_bytes()].concat());
        all.extend(ours.filter_map(|entry| stored::Sum::try_from(entry).ok()));
        all.sort_unstable();
        stored::save_sums(call, &all);
    }
}
