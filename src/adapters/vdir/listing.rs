//! Lists a folder, opening only files that may have changed.
//!
//! Pages come in the order of names, so that the rows of a page are neighbours in a store's index.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use super::creating::is_named_by_content;
use super::folder::Folder;
use super::memo::{self, BUCKETS, Memo};
use super::names;
use super::snapshot::Stamp;
use crate::adapters::files::{self, Directory};
use crate::adapters::parallel;
use crate::{AdapterError, Call, Listed, Page, PageToken, RowId};

const PAGE_FILES: usize = 1000;
/// A page ends once it has opened about this much.
const PAGE_BYTES: usize = 12 << 20;
/// So many files show what the rest of a page will weigh.
const SAMPLE_FILES: usize = 32;
/// So many of a directory's entries are in memory while their files' times are asked for.
const ENTRIES_AT_ONCE: usize = 8000;
/// A listing that is given up leaves its names behind, until so many newer ones have come.
const MOST_LISTINGS: usize = 16;

/// A name, with its stamp if the memo could vouch for that.
type File = (RowId, Option<Stamp>);

/// What a listing has yet to give.
#[derive(Debug)]
struct Listing {
    /// Each has its stamp if the memo has proved it to be plain.
    files: VecDeque<File>,
    /// What the files that were opened add up to, in each bucket.
    sums: [Option<Share>; BUCKETS],
}

/// The listings under way, so that each page need not read the directory.
#[derive(Debug, Default)]
pub(super) struct Listings(Mutex<VecDeque<(PageToken, Listing)>>);

impl Listings {
    fn take(&self, token: &PageToken) -> Option<Listing> {
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let at = open.iter().position(|(known, _)| known == token)?;
        open.remove(at).map(|(_, listing)| listing)
    }

    /// The token has the next name, and a number that no other process's listing will have.
    fn put(&self, next: &RowId, listing: Listing) -> PageToken {
        let token = PageToken::from(format!("{:x}:{}", RandomState::new().hash_one(()), next.as_str()));
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.truncate(MOST_LISTINGS - 1);
        open.push_front((token.clone(), listing));
        token
    }
}

pub(super) fn foreign_token() -> AdapterError {
    AdapterError::rejected("the page token is not this connector's")
}

/// What some files add to their bucket's sum.
#[derive(Clone, Copy, Debug)]
enum Share {
    Plain(u64),
    /// They hold only items of other formats.
    Foreign(u64),
    /// They must be opened every time.
    Irregular,
}

impl Share {
    fn add_to(self, sum: &mut Option<Self>) {
        *sum = Some(match (*sum, self) {
            (None, _) => self,
            (Some(Self::Plain(sum)), Self::Plain(part)) => Self::Plain(sum.wrapping_add(part)),
            (Some(Self::Foreign(sum)), Self::Foreign(part)) => Self::Foreign(sum.wrapping_add(part)),
            _ => Self::Irregular,
        });
    }

    /// A bucket of foreign files is marked by the complement of its sum.
    fn in_memo(self) -> u64 {
        match self {
            Self::Plain(sum) => sum,
            Self::Foreign(sum) => !sum,
            Self::Irregular => 0,
        }
    }
}

impl Folder<'_> {
    pub fn list(
        &self,
        call: &Call<'_>,
        page: Option<&PageToken>,
        open: &Listings,
    ) -> Result<Page, AdapterError> {
        let from = page.map_or(Some(("", "")), |token| token.as_str().split_once(':'));
        let (_, from) = from.ok_or_else(foreign_token)?;
        let kept = page.and_then(|token| open.take(token));
        let mut listing =
            kept.map_or_else(|| self.survey(call, from), Ok).map_err(|error| self.failure("read", &error))?;
        let (mut rows, mut taken, mut bytes) = (Vec::new(), 0, 0_usize);
        while !listing.files.is_empty() && taken < PAGE_FILES && bytes < PAGE_BYTES {
            let fit =
                bytes.checked_div(taken).map_or(SAMPLE_FILES, |mean| (PAGE_BYTES - bytes).div_ceil(mean + 1));
            let count = fit.min(PAGE_FILES - taken).min(listing.files.len());
            bytes += self.list_next(&mut listing, count, &mut rows);
            taken += count;
        }
        if let Some((next, _)) = listing.files.front().cloned() {
            return Ok(Page::new(rows).next(Some(open.put(&next, listing))));
        }
        if listing.sums.iter().any(Option::is_some) {
            let mut memo = Memo::load(call, &self.path, self.format);
            for (known, found) in memo.sums.iter_mut().zip(listing.sums) {
                *known = found.map_or(*known, Share::in_memo);
            }
            memo.save(call);
        }
        Ok(Page::new(rows))
    }

    /// Adds the rows of a listing's next files. Returns the bytes of those that it had to open.
    fn list_next(&self, listing: &mut Listing, count: usize, rows: &mut Vec<Listed>) -> usize {
        let files = Vec::from_iter(listing.files.drain(..count));
        let unproven = files.iter().filter(|(_, stamp)| stamp.is_none());
        let (mut opened, mut total) =
            (parallel::map(unproven, |(name, _)| self.list_file(name)).into_iter(), 0);
        for (name, stamp) in files {
            if let Some(stamp) = stamp {
                rows.push(Listed::Id(name, Some(stamp.version())));
            } else if let Some((listed, share, bytes)) = opened.next() {
                rows.extend(listed);
                share.add_to(&mut listing.sums[memo::bucket(name.as_str())]);
                total += bytes;
            }
        }
        total
    }

    /// The items' files, and the sum of each bucket in which all have stamps. Also clears up after a crash.
    fn files(&self, memo: &Memo) -> io::Result<(Vec<File>, [Option<u64>; BUCKETS])> {
        let (mut entries, mut items, mut leftovers) =
            (fs::read_dir(&self.path)?.peekable(), Vec::new(), Vec::new());
        let mut totals = [Some(0_u64); BUCKETS];
        while entries.peek().is_some() {
            let mut some = Vec::new();
            for entry in entries.by_ref().take(ENTRIES_AT_ONCE) {
                match entry.map(|entry| (entry.file_name(), entry))? {
                    (name, entry) if names::is_item(&name, self.format) => {
                        some.push((RowId::from(&*names::encode(&name)), entry));
                    }
                    (name, _) if files::is_ours(&name) => leftovers.push(name),
                    _ => {}
                }
            }
            let stamps = parallel::map(&some, |(name, entry)| {
                let bucket = memo::bucket(name.as_str());
                let stamp = (memo.sums[bucket] != 0).then(|| self.reader.stamp_of_entry(entry)).flatten();
                (bucket, stamp, stamp.map(|stamp| memo::share(name.as_str(), stamp)))
            });
            for ((name, _), (bucket, stamp, share)) in some.into_iter().zip(stamps) {
                totals[bucket] = totals[bucket].zip(share).map(|(sum, share)| sum.wrapping_add(share));
                items.push((name, stamp));
            }
        }
        Directory::sweep(&self.path, &leftovers);
        Ok((items, totals))
    }

    /// Finds the files from a name on, and which of their buckets are as the memo has them.
    fn survey(&self, call: &Call<'_>, from: &str) -> io::Result<Listing> {
        let memo = Memo::load(call, &self.path, self.format);
        let (mut files, totals) = self.files(&memo)?;
        if from.is_empty() {
            let names = files.iter().map(|(name, _)| name.as_str()).filter(|name| is_named_by_content(name));
            self.sightings.start(call, &self.path, self.format, names);
        }
        let mut sums = [None; BUCKETS];
        files.retain_mut(|(name, stamp)| {
            let (bucket, is_ahead) = (memo::bucket(name.as_str()), name.as_str() >= from);
            match totals[bucket] {
                Some(sum) if sum == memo.sums[bucket] => {}
                Some(sum) if !sum == memo.sums[bucket] => return false,
                _ if is_ahead => *stamp = None,
                // This listing will not open it, so it cannot vouch for the bucket.
                _ => sums[bucket] = Some(Share::Irregular),
            }
            is_ahead
        });
        files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(Listing { files: files.into(), sums })
    }

    fn list_file(&self, name: &RowId) -> (Vec<Listed>, Share, usize) {
        let file = match self.open(name.as_str()) {
            Ok(Some(file)) => file,
            Ok(None) => return (Vec::new(), Share::Irregular, 0),
            Err(_) => return (vec![Listed::Id(name.clone(), None)], Share::Irregular, 0),
        };
        let entries = &file.contents.entries;
        let share = match file.snapshot.stamp.map(|stamp| memo::share(name.as_str(), stamp)) {
            Some(part) if file.is_plain() => Share::Plain(part),
            Some(part) if entries.is_empty() => Share::Foreign(part),
            _ => Share::Irregular,
        };
        let rows = entries.iter().map(|(key, entry)| file.row(name.as_str(), key, entry).into());
        (rows.collect(), share, file.snapshot.bytes.len())
    }
}
