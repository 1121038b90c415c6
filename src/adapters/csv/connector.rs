//! The connector itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexSet;

use super::encoding::Charset;
use super::header::Header;
use super::lines::{self, Quoting};
use super::register::Register;
use super::sheet::Sheet;
use super::{Layout, cells, damage, file, header, limits};
use crate::Fields;
use crate::adapters::files::{self, plain_name};
use crate::{
    AdapterError, Call, Capabilities, Connector, Domain, DomainName, Outcome, Page, PageToken, Patch, Read,
    Record, RowId, Write,
};

const MISTAKEN: &str = "the file would be taken for another encoding; save it as UTF-8";

/// A connector to CSV files. Each session compares a snapshot of the whole file.
///
/// A file that is missing is an error, never an empty one; [`create`](Self::create) starts one.
#[derive(Clone, Debug, Default)]
pub struct CsvConnector {
    domains: BTreeMap<DomainName, (Location, Layout)>,
    writing: Arc<Mutex<()>>,
}

#[derive(Clone, Debug)]
enum Location {
    File(PathBuf),
    Accounts(PathBuf),
}

/// A file's header row, for making a [`Layout`] to fit it: the row that has the most headers which
/// `is_known` accepts. It is empty if no row has any. `encoding` is as for [`Layout::encoding`].
///
/// It fails if the file is missing, is past 128 MiB, or does not begin as text in that encoding.
pub fn headers(
    path: impl AsRef<Path>,
    encoding: Option<&str>,
    is_known: impl Fn(&str) -> bool,
) -> Result<Vec<String>, AdapterError> {
    let path = path.as_ref();
    let head = file::read_head(path)?;
    let (_, text) = Charset::decode(&head, encoding).map_err(|fault| file::mistake(path, fault))?;
    let row = header::likeliest(&text, is_known);
    Ok(row.map(|(.., line)| line.texts().map(Into::into).collect()).unwrap_or_default())
}

impl CsvConnector {
    /// A connector with no files yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps a domain's records in this file, whatever the account.
    #[must_use]
    pub fn file(mut self, domain: impl Into<DomainName>, path: impl Into<PathBuf>, layout: Layout) -> Self {
        self.domains.insert(domain.into(), (Location::File(path.into()), layout));
        self
    }

    /// Keeps a domain's records in `<account>.csv` in this folder, or in `<account>/<target>.csv`
    /// for a context with a target.
    #[must_use]
    pub fn file_per_account(
        mut self,
        domain: impl Into<DomainName>,
        path: impl Into<PathBuf>,
        layout: Layout,
    ) -> Self {
        self.domains.insert(domain.into(), (Location::Accounts(path.into()), layout));
        self
    }

    /// Makes the call's file, with only a header row, unless it exists.
    ///
    /// It fails if the call's domain has no file, or the file cannot be made.
    pub fn create(&self, call: &Call<'_>) -> Result<(), AdapterError> {
        let (path, layout) = self.place(call)?;
        let charset =
            Charset::of_new_files(layout.encoding.as_deref()).map_err(|fault| file::mistake(&path, fault))?;
        let headers: IndexSet<_> =
            layout.headers().map(|header| lines::quote(header, ',', Quoting::WhereNeeded)).collect();
        file::create(&path, &charset.encode(&(Vec::from_iter(headers).join(",") + "\r\n")))
    }

    /// Knows the rows by its own layout, and leaves the account's data as the `later` one needs it.
    pub(super) fn carry_over(&self, call: &Call<'_>, later: &Layout) -> Result<(), AdapterError> {
        self.open(call, |path, bytes, sheet| {
            let mistake = |fault| file::mistake(path, fault);
            let (charset, text) = Charset::decode(bytes, later.encoding.as_deref()).map_err(mistake)?;
            let header = Header::find(&text, later).map_err(mistake)?;
            let later = Sheet::parse(&text, charset, header, later, Register::default()).map_err(mistake)?;
            sheet.register_for(&later).save(call)
        })
    }

    fn place(&self, call: &Call<'_>) -> Result<(PathBuf, &Layout), AdapterError> {
        let domain = call.domain().name();
        let (location, layout) = (self.domains.get(domain)).ok_or_else(|| {
            AdapterError::misconfigured(format!("the CSV connector was given no file for {domain}"))
        })?;
        let account = || plain_name(call.account().as_str());
        let path = match (location, call.target()) {
            (Location::File(path), None) => path.clone(),
            (Location::File(path), Some(target)) => {
                return Err(file::mistake(path, format!("is one file, so it has no target {target:?}")));
            }
            (Location::Accounts(path), None) => path.join(format!("{}.csv", account()?)),
            (Location::Accounts(path), Some(target)) => {
                path.join(account()?).join(format!("{}.csv", plain_name(target.as_str())?))
            }
        };
        Ok((path, layout))
    }

    fn apply(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let outcomes = self.open(call, |path, old, mut sheet| {
            let outcomes: Vec<_> = writes.iter().map(|write| sheet.write(write)).collect();
            Ok(match sheet.to_bytes() {
                _ if !outcomes.iter().any(|outcome| matches!(outcome, Outcome::Done(_))) => Some(outcomes),
                Some(new) if new == old || file::replace(path, old, &new)? => {
                    sheet.note_length();
                    sheet.register.save(call)?;
                    Some(outcomes)
                }
                Some(_) => Some(vec![Outcome::RetryLater(None); writes.len()]),
                None => None,
            })
        })?;
        match (outcomes, writes.split_at(writes.len() / 2)) {
            (Some(outcomes), _) => Ok(outcomes),
            (None, ([], _)) => Ok(vec![Outcome::Rejected(MISTAKEN.into())]),
            // Halving finds the writes that are to blame.
            (None, (first, second)) => Ok([self.apply(call, first)?, self.apply(call, second)?].concat()),
        }
    }

    /// Gives `work` the file's path, its bytes and its rows.
    fn open<T>(
        &self,
        call: &Call<'_>,
        work: impl FnOnce(&Path, &[u8], Sheet<'_>) -> Result<T, AdapterError>,
    ) -> Result<T, AdapterError> {
        let (path, layout) = self.place(call)?;
        let (encoding, mistake) = (layout.encoding.as_deref(), |fault| file::mistake(&path, fault));
        let mut register = Register::load(call)?;
        let stamp = file::stamp(&path, layout)?;
        if let Some((_, fault)) = register.refusal.take().filter(|(refused, _)| Some(*refused) == stamp) {
            return Err(mistake(fault));
        }
        if stamp.is_some() {
            // A large file without our header is not read on.
            let head = file::read_head(&path)?;
            Charset::decode(&head, encoding)
                .and_then(|(_, text)| Header::find(&text, layout))
                .map_err(mistake)?;
        }
        let bytes = file::read(&path)?;
        let checked = Charset::decode(&bytes, encoding).and_then(|(charset, text)| {
            let header = Header::find(&text, layout)?;
            limits::check(&text, &header).map(|()| (charset, text, header))
        });
        if let (Err(fault), Some(stamp)) = (&checked, stamp) {
            register.refusal = Some((stamp, fault.clone()));
            register.save(call)?;
        }
        let (charset, text, header) = checked.map_err(mistake)?;
        let sheet = Sheet::parse(&text, charset, header, layout, register).map_err(mistake)?;
        sheet.register.save(call)?;
        work(&path, &bytes, sheet)
    }
}

impl Connector for CsvConnector {
    fn list(&self, call: &Call<'_>, _: Option<&PageToken>) -> Result<Page, AdapterError> {
        files::sweep_beside(&self.place(call)?.0);
        self.open(call, |_, _, sheet| Ok(Page::new(sheet.list())))
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        self.open(call, |_, _, sheet| Ok(ids.iter().map(|id| sheet.read(id)).collect()))
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let _alone = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        // A spreadsheet saves the rows as they were when it opened the file, which would undo these writes.
        if let Some(lock) = file::lock_beside(&self.place(call)?.0) {
            let why = format!("the file is open in a spreadsheet; close it, or remove {}", lock.display());
            return Ok(vec![Outcome::Rejected(why); writes.len()]);
        }
        self.apply(call, writes)
    }

    fn undo_damage(&self, _: &Domain, last: &Record, read: &Record) -> Patch {
        read.diff(&damage::undo(last, read))
    }

    fn moved(&self, call: &Call<'_>, missing: &[RowId]) -> Result<Vec<(RowId, RowId)>, AdapterError> {
        self.open(call, |_, _, sheet| {
            Ok(missing.iter().filter_map(|id| Some((id.clone(), sheet.moved(id)?.clone()))).collect())
        })
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        let (path, layout) = self.place(call)?;
        let (mut capabilities, layout) = (layout.capabilities(), layout.clone());
        capabilities.place = files::identity(&path);
        Ok(capabilities.as_stored(move |sent| cells::as_stored(&layout, sent)))
    }

    fn supports(&self, domain: &Domain) -> bool {
        self.domains.contains_key(domain.name())
    }

    fn fields(&self, domain: &Domain) -> Fields {
        let names = self.domains.get(domain.name()).and_then(|(_, layout)| layout.capabilities().fields);
        names.map(Fields::only).unwrap_or_default()
    }
}
