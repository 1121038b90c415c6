//! A CSV file of contacts, whose headings say what its columns hold.

mod convert;
mod headings;
mod memory;
mod slot;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hubsync::csv::{self, CsvConnector};
use hubsync::{
    AdapterError, Call, Capabilities, Connector, ConnectorName, Domain, DomainName, Listed, Outcome, Page,
    PageToken, Patch, Read, Record, Row, RowId, Versions, Write,
};
use serde::Serialize;

use crate::Failure;
use crate::state::Purpose;
use headings::Headings;
pub use memory::Habits;
use memory::Memory;

/// The CSV connector, with its cells turned into contacts and back.
#[derive(Clone, Debug)]
pub struct ContactSheet {
    path: PathBuf,
    domains: Vec<DomainName>,
    habits: Habits,
}

/// How a file's headings were taken.
#[derive(Serialize)]
pub struct Summary {
    connector: ConnectorName,
    fields: BTreeMap<&'static str, Vec<String>>,
    left_alone: Vec<String>,
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |headings: &[String]| {
            Vec::from_iter(headings.iter().map(|h| h.escape_debug().to_string())).join(", ")
        };
        write!(f, "Columns of {}:", self.connector)?;
        self.fields.iter().try_for_each(|(field, headings)| write!(f, "\n  {field}: {}", list(headings)))?;
        if self.left_alone.is_empty() {
            Ok(())
        } else {
            write!(f, "\n  left alone: {}", list(&self.left_alone))
        }
    }
}

/// The library's advice names its own settings.
fn reworded(message: &str) -> String {
    let message = message.replace("`Layout::date_order`", "--date-order (`date_order` in a configuration)");
    message.replace("`Layout::encoding`", "--encoding (`encoding` in a configuration)")
}

fn reworded_error(error: AdapterError) -> AdapterError {
    AdapterError::new(error.kind(), reworded(&error.get_ref().to_string()))
}

impl ContactSheet {
    pub fn new(path: &Path, domains: &[DomainName], habits: Habits) -> Self {
        Self { path: path.into(), domains: domains.into(), habits }
    }

    /// For when the remembered encoding is not at hand. The headings that mean something are ASCII.
    fn headings(&self) -> Result<Headings, AdapterError> {
        let headings = self.headings_in(self.habits.encoding.as_deref());
        headings.or_else(|error| self.headings_in(Some("windows-1252")).map_err(|_| error))
    }

    fn headings_in(&self, encoding: Option<&str>) -> Result<Headings, AdapterError> {
        let row = csv::headers(&self.path, encoding, headings::is_known).map_err(reworded_error)?;
        Headings::new(&row).ok_or_else(|| {
            let path = self.path.display();
            AdapterError::misconfigured(format!(
                "{path} has no row of headings such as Name, Email and Phone. Add one, or give its layout with --config"
            ))
        })
    }

    /// Checks a file that is named for the first time. A sync gives an empty one Google's headings.
    pub fn adopt(&self, purpose: Purpose) -> Result<(), Failure> {
        match self.is_blank() {
            true if purpose == Purpose::Sync => Ok(self.start()?),
            true => Ok(()),
            false => Ok(self.headings_in(self.habits.encoding.as_deref()).map(drop)?),
        }
    }

    /// An editor or a spreadsheet saves an empty file with a byte-order mark or a line break.
    fn is_blank(&self) -> bool {
        let is_tiny = fs::metadata(&self.path).is_ok_and(|metadata| metadata.is_file() && metadata.len() < 8);
        let has_no_text = |text: String| text.trim_start_matches('\u{feff}').trim().is_empty();
        is_tiny && fs::read_to_string(&self.path).is_ok_and(has_no_text)
    }

    /// Whether it is empty and always was. One that has been emptied is damaged.
    fn is_unstarted(&self, call: &Call<'_>) -> bool {
        call.account_data().is_none_or(|data| data.is_empty()) && self.is_blank()
    }

    fn start(&self) -> Result<(), AdapterError> {
        let has_tabs = self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("tsv"));
        let headings = headings::for_new_files().join(if has_tabs { "\t" } else { "," });
        let mark = if self.habits.encoding.is_none() { "\u{feff}" } else { "" };
        fs::write(&self.path, format!("{mark}{headings}\r\n")).map_err(|error| {
            AdapterError::misconfigured(format!("{:?} cannot be written: {error}", self.path))
        })
    }

    pub fn makes_up_full_names(&self) -> bool {
        self.headings().is_ok_and(|headings| headings.makes_up_full_names())
    }

    pub fn summary(&self, connector: &ConnectorName) -> Option<Summary> {
        let headings = self.headings().ok()?;
        let mut fields = BTreeMap::<_, Vec<_>>::new();
        headings.columns().for_each(|(field, heading)| fields.entry(field).or_default().push(heading.into()));
        Some(Summary { connector: connector.clone(), fields, left_alone: headings.left_alone })
    }

    /// Gives `work` a CSV connector that fits the file as it is now, and a call for it.
    fn with<T>(
        &self,
        call: &Call<'_>,
        work: impl FnOnce(&Headings, &CsvConnector, &Call<'_>) -> Result<T, AdapterError>,
    ) -> Result<T, AdapterError> {
        let data = call.account_data().unwrap_or_default();
        let (memory, own) = Memory::read(&data)?;
        let habits = self.habits.or(memory.habits);
        let headings = self.headings_in(habits.encoding.as_deref())?;
        let columns: BTreeMap<_, _> =
            headings.roles().map(|(role, heading)| (role, heading.into())).collect();
        if let Some((_, lost)) = memory.columns.iter().find(|(role, _)| !columns.contains_key(*role)) {
            return Err(AdapterError::misconfigured(format!(
                "{} has lost its column {lost:?}. Put it back, empty if its values are meant to go, or use a new state",
                self.path.display()
            )));
        }
        let inner =
            call.target().into_iter().fold(Call::new(call.account(), call.domain()), Call::with_target);
        inner.set_account_data(own);
        let file =
            CsvConnector::new().file(call.domain().name(), &self.path, habits.apply(headings.layout()));
        let result = work(&headings, &file, &inner).map_err(reworded_error);
        call.set_account_data(Memory::new(columns, habits).write(&inner.account_data().unwrap_or_default())?);
        result
    }
}

fn contact(headings: &Headings, mut row: Row) -> Row {
    row.fields = headings.read(&row.fields);
    row
}

impl Connector for ContactSheet {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        if self.is_unstarted(call) {
            return Ok(Page::default());
        }
        self.with(call, |headings, file, call| {
            let convert =
                |listed| if let Listed::Row(row) = listed { contact(headings, row).into() } else { listed };
            Ok(Page::new(file.list(call, page)?.rows.into_iter().map(convert)))
        })
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        self.with(call, |headings, file, call| {
            let convert = |read| match read {
                Read::Found(row) => Read::Found(contact(headings, row)),
                Read::Unreadable(why) => Read::Unreadable(reworded(&why)),
                other => other,
            };
            Ok(file.read(call, ids)?.into_iter().map(convert).collect())
        })
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        if self.is_unstarted(call) {
            self.start()?;
        }
        self.with(call, |headings, file, call| {
            let updated = |write: &Write| {
                if let Write::Update(update) = write { Some(update.id.clone()) } else { None }
            };
            let mut rows = file.read(call, &Vec::from_iter(writes.iter().filter_map(updated)))?.into_iter();
            let mut writes = writes.to_vec();
            for write in &mut writes {
                match write {
                    Write::Create(create) => {
                        let changes = Record::new().diff(&create.fields);
                        create.fields = headings.write(&Record::new(), &changes);
                    }
                    // If the row is gone or has moved on, the file's connector says so.
                    Write::Update(update) => {
                        let cells =
                            if let Some(Read::Found(row)) = rows.next() { row.fields } else { Record::new() };
                        update.fields = headings.write(&cells, &update.changes);
                        update.changes = cells.diff(&update.fields);
                    }
                    Write::Delete(_) => {}
                }
            }
            let mut outcomes = file.write(call, &writes)?;
            for outcome in &mut outcomes {
                match outcome {
                    Outcome::Done(receipt) => {
                        receipt.stored = receipt.stored.as_ref().map(|cells| headings.read(cells))
                    }
                    Outcome::Rejected(why) => *why = reworded(why),
                    _ => {}
                }
            }
            Ok(outcomes)
        })
    }

    fn undo_damage(&self, domain: &Domain, last: &Record, read: &Record) -> Patch {
        let mut contact = read.clone();
        contact.apply(&CsvConnector::new().undo_damage(domain, last, read));
        convert::finish_repair(last, read, &mut contact);
        read.diff(&contact)
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        let of_new_files =
            self.is_unstarted(call).then(|| Headings::new(&headings::for_new_files())).flatten();
        let headings = of_new_files.map_or_else(|| self.headings(), Ok)?;
        let made_up = headings.makes_up_full_names().then_some("full_name");
        let fields: BTreeSet<_> = headings.columns().map(|(field, _)| field).chain(made_up).collect();
        let capabilities = Capabilities::new().fields(fields).versions(Versions::Repeating);
        let capabilities = capabilities.as_stored(move |sent| headings.as_stored(sent));
        Ok(capabilities.batch_size(10_000).late_writes(Duration::ZERO).one_file())
    }

    fn supports(&self, domain: &Domain) -> bool {
        self.domains.contains(domain.name())
    }
}
