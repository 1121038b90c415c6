//! Lists a folder, opening only files that may have changed.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use super::folder::Folder;
use super::memo::{self, BUCKETS, Memo};
use super::snapshot::Stamp;
use super::{names, parallel};
use crate::adapters::files::{self, Directory};
use crate::{AdapterError, Call, Listed, Page, PageToken, RowId};

const PAGE_FILES: usize = 1000;
/// A listing that is given up leaves its names behind, until so many newer ones have come.
const MOST_LISTINGS: usize = 16;

/// The files in each bucket.
type Names = Vec<Vec<RowId>>;

/// The names that listings under way have yet to give, so that each page need not read the directory.
#[derive(Debug, Default)]
pub(super) struct Listings(Mutex<(u64, VecDeque<(PageToken, Names)>)>);

impl Listings {
    fn take(&self, token: &PageToken) -> Option<Names> {
        let (_, open) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.remove(open.iter().position(|(known, _)| known == token)?).map(|(_, names)| names)
    }

    fn put(&self, bucket: usize, names: Names) -> PageToken {
        let (serial, open) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *serial += 1;
        let token = PageToken::from(format!("{bucket}:{serial}"));
        open.truncate(MOST_LISTINGS - 1);
        open.push_front((token.clone(), names));
        token
    }
}

/// The number with which a token of ours begins.
pub(super) fn start_of(page: Option<&PageToken>) -> Result<usize, AdapterError> {
    let number = page.map_or(Some(0), |token| token.as_str().split(':').next()?.parse().ok());
    number.ok_or_else(|| AdapterError::rejected("the page token is not this connector's"))
}

/// What a file adds to its bucket's sum.
#[derive(Clone, Copy)]
enum Share {
    Plain(u64),
    /// It holds only items of other formats.
    Foreign(u64),
    /// It must be opened every time.
    Irregular,
}

/// A bucket of foreign files is marked by the complement of its sum.
fn sum(shares: &[Share]) -> Option<u64> {
    let add = |pick: fn(Share) -> Option<u64>| {
        shares.iter().try_fold(0_u64, |sum, share| Some(sum.wrapping_add(pick(*share)?)))
    };
    add(|share| if let Share::Plain(part) = share { Some(part) } else { None }).or_else(|| {
        add(|share| if let Share::Foreign(part) = share { Some(part) } else { None }).map(|sum| !sum)
    })
}

impl Folder {
    pub fn list(
        &self,
        call: &Call<'_>,
        page: Option<&PageToken>,
        open: &Listings,
    ) -> Result<Page, AdapterError> {
        let kept = page.and_then(|token| open.take(token));
        let mut names =
            kept.map_or_else(|| self.names(), Ok).map_err(|error| self.failure("read", &error))?;
        let (mut buckets, mut count, mut next) = (Vec::new(), 0, start_of(page)?);
        while let Some(files) = names.get_mut(next).filter(|_| count < PAGE_FILES) {
            count += files.len();
            buckets.push((next, std::mem::take(files)));
            next += 1;
        }
        let mut memo = Memo::load(call, &self.path, self.format);
        let (mut rows, unproven) = self.list_proven(buckets, &memo);
        let files = unproven.iter().flat_map(|(_, files)| files);
        let mut opened = parallel::map(files, |name| self.list_file(name)).into_iter();
        for (bucket, files) in &unproven {
            let (listed, shares): (Vec<_>, Vec<_>) = opened.by_ref().take(files.len()).unzip();
            rows.extend(listed.into_iter().flatten());
            memo.sums[*bucket] = sum(&shares).unwrap_or(0);
        }
        if !unproven.is_empty() {
            memo.save(call);
        }
        rows.sort_unstable_by(|a, b| a.id().cmp(b.id()));
        Ok(if next < BUCKETS { Page::new(rows).next(open.put(next, names)) } else { Page::new(rows) })
    }

    /// Also clears up after a crash.
    fn names(&self) -> io::Result<Names> {
        let (mut buckets, mut strays) = (vec![Vec::new(); BUCKETS], Vec::new());
        let mut add = |name: &std::ffi::OsStr| {
            let name = names::encode(name);
            buckets[memo::bucket(&name)].push(RowId::from(name));
        };
        for entry in fs::read_dir(&self.path)? {
            match entry?.file_name() {
                name if names::is_item(&name, self.format) => add(&name),
                name if files::is_ours(&name) => strays.push(name),
                _ => {}
            }
        }
        Directory::sweep(&self.path, &strays);
        Ok(buckets)
    }

    /// Lists the buckets that are as the memo has them, and returns the others.
    fn list_proven(
        &self,
        buckets: Vec<(usize, Vec<RowId>)>,
        memo: &Memo,
    ) -> (Vec<Listed>, Vec<(usize, Vec<RowId>)>) {
        let stat = |name: &RowId| {
            let stamp = Stamp::of(&fs::metadata(self.path_of(name.as_str()).ok()?).ok()?)?;
            Some((memo::share(name.as_str(), stamp), Listed::Id(name.clone(), Some(stamp.version()))))
        };
        let (known, mut unproven): (Vec<_>, Vec<_>) =
            buckets.into_iter().partition(|(bucket, files)| memo.sums[*bucket] != 0 || files.is_empty());
        let mut stats = parallel::map(known.iter().flat_map(|(_, files)| files), stat).into_iter();
        let mut rows = Vec::new();
        for (bucket, files) in known {
            let (shares, listed): (Vec<u64>, Vec<_>) = stats.by_ref().take(files.len()).flatten().unzip();
            match (listed.len() == files.len()).then(|| shares.into_iter().fold(0, u64::wrapping_add)) {
                Some(sum) if sum == memo.sums[bucket] => rows.extend(listed),
                Some(sum) if !sum == memo.sums[bucket] => {}
                _ => unproven.push((bucket, files)),
            }
        }
        (rows, unproven)
    }

    fn list_file(&self, name: &RowId) -> (Vec<Listed>, Share) {
        let file = match self.open(name.as_str()) {
            Ok(Some(file)) => file,
            Ok(None) => return (Vec::new(), Share::Irregular),
            Err(_) => return (vec![Listed::Id(name.clone(), None)], Share::Irregular),
        };
        let entries = &file.contents.entries;
        let share = match file.snapshot.stamp.map(|stamp| memo::share(name.as_str(), stamp)) {
            Some(part) if file.is_plain() => Share::Plain(part),
            Some(part) if entries.is_empty() => Share::Foreign(part),
            _ => Share::Irregular,
        };
        (entries.iter().map(|(key, entry)| file.row(name.as_str(), key, entry).into()).collect(), share)
    }
}
