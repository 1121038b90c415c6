//! The connector itself.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::folder::Folder;
use super::listing::Listings;
use super::reader::Reader;
use super::sightings::Sightings;
use super::single::{Cache, Single};
use super::subfolders::{self, Subfolders};
use crate::adapters::files::{self, mistake, plain_name};
use crate::adapters::items::Format;
use crate::{
    AdapterError, Call, Capabilities, Connector, Domain, DomainName, Fields, FolderWrite, Outcome, Page,
    PageToken, Read, RowId, Target, Versions, Write,
};

/// A connector to `.vcf` and `.ics` files. A domain's class says which of them it is kept in, so events
/// and tasks can share a folder or a file.
///
/// A folder or file that is missing is an error, never an empty one.
#[derive(Clone, Debug, Default)]
pub struct VdirConnector {
    domains: BTreeMap<DomainName, Location>,
    listings: Arc<Listings>,
    sightings: Arc<Sightings>,
}

#[derive(Clone)]
enum Location {
    Folder(PathBuf),
    Accounts(PathBuf),
    File(PathBuf, Arc<Cache>),
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Folder(path) | Self::Accounts(path) | Self::File(path, _)) = self;
        path.fmt(f)
    }
}

enum Place<'a> {
    Folder(Folder<'a>),
    File(Single<'a>),
}

impl VdirConnector {
    /// A connector with no folders yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps a domain's records in this folder, a file for each, whatever the account. A context's target
    /// names a folder within it.
    #[must_use]
    pub fn folder(self, domain: impl Into<DomainName>, path: impl Into<PathBuf>) -> Self {
        self.with(domain.into(), Location::Folder(path.into()))
    }

    /// As [`folder`](Self::folder), in the folder within `path` that is named after the account.
    #[must_use]
    pub fn folder_per_account(self, domain: impl Into<DomainName>, path: impl Into<PathBuf>) -> Self {
        self.with(domain.into(), Location::Accounts(path.into()))
    }

    /// Keeps all of a domain's records in this file, whatever the account.
    #[must_use]
    pub fn file(self, domain: impl Into<DomainName>, path: impl Into<PathBuf>) -> Self {
        self.with(domain.into(), Location::File(path.into(), Arc::default()))
    }

    fn with(mut self, domain: DomainName, location: Location) -> Self {
        self.domains.insert(domain, location);
        self
    }

    /// The call's location, were it to have no target.
    fn top(&self, call: &Call<'_>) -> Result<(PathBuf, Option<&Cache>), AdapterError> {
        let domain = call.domain().name();
        match self.domains.get(domain) {
            Some(Location::Folder(path)) => Ok((path.clone(), None)),
            Some(Location::Accounts(path)) => Ok((path.join(plain_name(call.account().as_str())?), None)),
            Some(Location::File(path, cache)) => Ok((path.clone(), Some(cache))),
            None => {
                Err(AdapterError::misconfigured(format!("the connector was given no folder for {domain}")))
            }
        }
    }

    /// `None` for a file.
    fn subfolders(&self, call: &Call<'_>) -> Result<Option<Subfolders>, AdapterError> {
        let ((path, None), format) = (self.top(call)?, Format::of_call(call)?) else { return Ok(None) };
        Ok(Some(Subfolders { path, format }))
    }

    /// Does some work in the call's place, and stores what that has taught the reader.
    fn at_place<T>(
        &self,
        call: &Call<'_>,
        work: impl FnOnce(Place<'_>) -> Result<T, AdapterError>,
    ) -> Result<T, AdapterError> {
        let format = Format::of_call(call)?;
        let (mut path, cache) = self.top(call)?;
        match (call.target(), cache) {
            (Some(target), None) => path.push(plain_name(target.as_str())?),
            (Some(target), Some(_)) => {
                return Err(mistake(&path, format!("is one file, so it has no target {target:?}")));
            }
            (None, _) => {}
        }
        let reader = &Reader::new(call, &path, format);
        let sightings = &self.sightings;
        let result = work(match cache {
            Some(cache) => Place::File(Single { path, format, cache, reader, sightings }),
            None => Place::Folder(Folder::new(path, format, reader, sightings)),
        });
        reader.save(call);
        result
    }
}

impl Connector for VdirConnector {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        self.at_place(call, |place| match place {
            Place::Folder(folder) => folder.list(call, page, &self.listings),
            Place::File(file) => file.list(call, page),
        })
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        self.at_place(call, |place| match place {
            Place::Folder(folder) => folder.read(ids),
            Place::File(file) => file.read(call, ids),
        })
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        self.at_place(call, |place| match place {
            Place::Folder(folder) => folder.write(call, writes),
            Place::File(file) => file.write(call, writes),
        })
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        let mut capabilities =
            Capabilities::new().versions(Versions::Repeating).keyed_creates().listed_at_once();
        if let Some(Location::File(..)) = self.domains.get(call.domain().name()) {
            capabilities = capabilities.one_file();
        }
        capabilities.place = files::identity(&within(&self.top(call)?.0, call.target())?);
        // A batch costs two flushes whatever its size, and nothing is under way once it has returned.
        Ok(Format::of_call(call)?.declare(capabilities.batch_size(10_000).late_writes(Duration::ZERO)))
    }

    fn supports(&self, domain: &Domain) -> bool {
        self.domains.contains_key(domain.name()) && Format::of(domain).is_some()
    }

    fn fields(&self, domain: &Domain) -> Fields {
        Format::of(domain).map(Format::fields).unwrap_or_default()
    }

    /// The folders within the domain's folder, but for those that hold something else.
    fn folders(&self, call: &Call<'_>) -> Result<Vec<crate::Folder>, AdapterError> {
        self.subfolders(call)?.map_or(Ok(Vec::new()), |subfolders| subfolders.list())
    }

    fn write_folder(&self, call: &Call<'_>, write: &FolderWrite) -> Result<Target, AdapterError> {
        let top = self.subfolders(call)?.ok_or_else(|| AdapterError::rejected("a file has no folders"))?;
        let own = || {
            call.target()
                .map_or(Err(AdapterError::rejected("no folder is named")), |it| within(&top.path, Some(it)))
        };
        match write {
            FolderWrite::Make { id, look, .. } => return top.make(id, look),
            FolderWrite::Change(look) => subfolders::change(&own()?, look),
            FolderWrite::Remove => subfolders::remove(&own()?),
        }?;
        Ok(call.target().cloned().unwrap_or_default())
    }

    fn move_rows(
        &self,
        call: &Call<'_>,
        ids: &[RowId],
        to: Option<&Target>,
    ) -> Result<Vec<Option<RowId>>, AdapterError> {
        let Some(top) = self.subfolders(call)? else { return Ok(vec![None; ids.len()]) };
        subfolders::move_files([&within(&top.path, call.target())?, &within(&top.path, to)?], top.format, ids)
    }
}

/// The folder that a target names.
fn within(top: &Path, target: Option<&Target>) -> Result<PathBuf, AdapterError> {
    target.map_or(Ok(top.into()), |target| Ok(top.join(plain_name(target.as_str())?)))
}
