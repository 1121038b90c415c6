//! The connector, which is the CSV connector with its cells turned into contacts and back.
#![allow(clippy::disallowed_methods, reason = "it looks for a blank file, and gives it headings")]

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::headings::{self, Headings};
use super::meanings::Kept;
use super::stored::Stored;
use super::{convert, dictionary};
use crate::adapters::csv::{CsvConnector, CsvOptions, DateOrder, Layout, file, headers};
use crate::config::Class;
use crate::{
    AdapterError, Call, Capabilities, Connector, Domain, DomainName, Listed, Outcome, Page, PageToken, Patch,
    Read, Record, Row, RowId, Versions, Write,
};

/// A connector to one CSV file of contacts, with the headings of Google, Outlook or Thunderbird, or such as
/// people write themselves, in English, German, French, Spanish, Italian, Dutch or Portuguese. Its rows need
/// no key, and become records of [`Domain::contacts`].
///
/// A file that is missing is an error, never an empty one; [`create`](Self::create) starts one.
///
/// ```
/// use hubsync::csv::{ContactSheet, DateOrder};
///
/// let sheet = ContactSheet::new("outlook.csv").date_order(DateOrder::MonthFirst);
/// ```
#[derive(Clone, Debug)]
pub struct ContactSheet {
    path: PathBuf,
    /// `None` stands for every domain of contacts.
    domains: Option<Vec<DomainName>>,
    options: CsvOptions,
}

/// The CSV connector's advice names the settings of a layout, and a sheet's user has none.
fn reworded(message: &str) -> String {
    message.replace("`Layout::", "`ContactSheet::")
}

fn reworded_error(error: AdapterError) -> AdapterError {
    AdapterError::new(error.kind(), reworded(&error.get_ref().to_string()))
}

impl ContactSheet {
    /// The contacts in this file, whatever the account. It reads nothing yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), domains: None, options: CsvOptions::default() }
    }

    /// Serves just these domains. By default it serves each whose class is [`Class::Contact`].
    #[must_use]
    pub fn domains(mut self, names: impl IntoIterator<Item = impl Into<DomainName>>) -> Self {
        self.domains = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// As [`Layout::date_order`](crate::csv::Layout::date_order). The state remembers it until another is given.
    #[must_use]
    pub fn date_order(mut self, order: DateOrder) -> Self {
        self.options.date_order = Some(order);
        self
    }

    /// As [`Layout::encoding`](crate::csv::Layout::encoding). The state remembers it until another is given.
    #[must_use]
    pub fn encoding(mut self, label: impl Into<String>) -> Self {
        self.options.encoding = Some(label.into());
        self
    }

    /// Sets those of the options that are given.
    #[must_use]
    pub fn options(self, options: CsvOptions) -> Self {
        Self { options: options.or(self.options), ..self }
    }

    /// Gives the file Google's headings, if it is missing or blank. A `.tsv` file gets tabs between them.
    ///
    /// It fails if the file cannot be made or written.
    pub fn create(&self) -> Result<(), AdapterError> {
        let has_tabs = self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("tsv"));
        let headings = headings::for_new_files().join(if has_tabs { "\t" } else { "," });
        let mark = if self.options.encoding.is_none() { "\u{feff}" } else { "" };
        let text = format!("{mark}{headings}\r\n");
        if self.is_blank() {
            fs::write(&self.path, text).map_err(|error| {
                AdapterError::misconfigured(format!("{:?} cannot be written: {error}", self.path))
            })
        } else if self.path.exists() {
            Ok(())
        } else {
            file::create(&self.path, text.as_bytes())
        }
    }

    /// Finds a mistake before the first sync. It fails unless the file is blank, or begins as text in the
    /// encoding that was given and has headings by which contacts can be told apart.
    pub fn check(&self) -> Result<(), AdapterError> {
        if self.is_blank() {
            Ok(())
        } else {
            self.headings_in(self.options.encoding.as_deref(), &Kept::new()).map(drop)
        }
    }

    /// What the file's columns are taken for. It does not see the state, in which a column that an earlier
    /// release synced keeps the meaning that it had then.
    ///
    /// It fails if the file cannot be read, or has no headings by which contacts can be told apart.
    pub fn headings(&self) -> Result<Headings, AdapterError> {
        let headings = self.headings_in(self.options.encoding.as_deref(), &Kept::new());
        // An encoding that the state remembers is not at hand, but Windows-1252 has the letters of every known heading.
        headings.or_else(|error| self.headings_in(Some("windows-1252"), &Kept::new()).map_err(|_| error))
    }

    fn headings_in(&self, encoding: Option<&str>, kept: &Kept) -> Result<Headings, AdapterError> {
        let row = headers(&self.path, encoding, dictionary::is_known).map_err(reworded_error)?;
        Headings::new(&row, kept).ok_or_else(|| {
            let path = self.path.display();
            AdapterError::misconfigured(format!(
                "{path} has no row of headings such as Name, Email and Phone. Add one, or give its layout to a `CsvConnector`"
            ))
        })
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

    fn file(&self, call: &Call<'_>, layout: Layout) -> CsvConnector {
        CsvConnector::new().file(call.domain().name(), &self.path, layout)
    }

    /// Were a column that is no longer synced passed over, its values would look cleared.
    fn check_columns(&self, stored: &Stored, headings: &Headings) -> Result<(), AdapterError> {
        let roles = headings.roles();
        let Some((_, lost)) = stored.columns.iter().find(|(role, _)| !roles.contains_key(*role)) else {
            return Ok(());
        };
        let fault = match headings.count(lost) {
            now if now < stored.columns.values().filter(|other| *other == lost).count() => {
                format!("has lost its column {lost:?}. Put it back, empty if its values are meant to go")
            }
            1 => format!("has other headings, beside which {lost:?} means something else. Put them back"),
            _ => format!("has the column {lost:?} more than once. Rename the new one"),
        };
        Err(AdapterError::misconfigured(format!("{} {fault}, or use a new state", self.path.display())))
    }

    /// Gives `work` a CSV connector that fits the file as it is now, and a call for it.
    fn with<T>(
        &self,
        call: &Call<'_>,
        work: impl FnOnce(&mut Reader, &CsvConnector, &Call<'_>) -> Result<T, AdapterError>,
    ) -> Result<T, AdapterError> {
        let data = call.account_data().unwrap_or_default();
        let (mut stored, own) = Stored::read(&data)?;
        let options = self.options.clone().or(stored.options());
        let headings = self.headings_in(options.encoding.as_deref(), &stored.kept)?;
        self.check_columns(&stored, &headings)?;
        let inner =
            call.target().into_iter().fold(Call::new(call.account(), call.domain()), Call::with_target);
        inner.set_account_data(own);
        let layout = headings.layout().options(options.clone());
        if stored.is_format_1()
            && let Some(earlier) = headings.only(&stored.kept)
        {
            let file = self.file(call, earlier.layout().options(options.clone()));
            stored.private_rows = private_rows(&earlier, file.list(&inner, None).map_err(reworded_error)?);
            file.carry_over(&inner, &layout).map_err(reworded_error)?;
        }
        let mut reader = Reader { headings, private_rows: std::mem::take(&mut stored.private_rows) };
        let result = work(&mut reader, &self.file(call, layout), &inner).map_err(reworded_error);
        stored.private_rows = reader.private_rows;
        let stored = stored.updated(reader.headings.roles(), options);
        call.set_account_data(stored.write(&inner.account_data().unwrap_or_default())?);
        result
    }
}

fn private_rows(headings: &Headings, page: Page) -> BTreeSet<String> {
    let id = |listed| match listed {
        Listed::Row(row) if !headings.withheld(&row.fields).is_empty() => Some(row.id.as_str().to_owned()),
        _ => None,
    };
    page.rows.into_iter().filter_map(id).collect()
}

/// Turns rows into contacts.
struct Reader {
    headings: Headings,
    /// As [`Stored::private_rows`].
    private_rows: BTreeSet<String>,
}

impl Reader {
    fn contact(&self, id: &RowId, cells: &Record) -> Record {
        let mut contact = self.headings.read(cells);
        if self.private_rows.contains(id.as_str()) {
            for (field, values) in self.headings.withheld(cells).iter() {
                convert::append(&mut contact, field.as_str(), values.elements());
            }
        }
        contact
    }

    fn row(&self, mut row: Row) -> Row {
        row.fields = self.contact(&row.id, &row.fields);
        row
    }
}

impl Connector for ContactSheet {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        if self.is_unstarted(call) {
            return Ok(Page::default());
        }
        self.with(call, |reader, file, call| {
            let convert =
                |listed| if let Listed::Row(row) = listed { reader.row(row).into() } else { listed };
            Ok(Page::new(file.list(call, page)?.rows.into_iter().map(convert)))
        })
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        self.with(call, |reader, file, call| {
            let convert = |read| match read {
                Read::Found(row) => Read::Found(reader.row(row)),
                Read::Unreadable(why) => Read::Unreadable(reworded(&why)),
                other => other,
            };
            Ok(file.read(call, ids)?.into_iter().map(convert).collect())
        })
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        if self.is_unstarted(call) {
            self.create()?;
        }
        self.with(call, |reader, file, call| {
            let updated = |write: &Write| {
                if let Write::Update(update) = write { Some(update.id.clone()) } else { None }
            };
            let mut rows = file.read(call, &Vec::from_iter(writes.iter().filter_map(updated)))?.into_iter();
            let (headings, mut writes) = (&reader.headings, writes.to_vec());
            // What is missing from the receipt of a write to its field is known to be no user's doing.
            let mut now_withheld = BTreeSet::new();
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
                        let withheld = headings.withheld(&cells);
                        if update.changes.iter().any(|(field, _)| withheld.get(field).is_some()) {
                            now_withheld.insert(update.id.clone());
                        }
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
                        if now_withheld.contains(&receipt.id) {
                            reader.private_rows.remove(receipt.id.as_str());
                        }
                        receipt.stored =
                            receipt.stored.as_ref().map(|cells| reader.contact(&receipt.id, cells))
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
        let data = call.account_data().unwrap_or_default();
        let (stored, _) = Stored::read(&data)?;
        let options = self.options.clone().or(stored.options());
        let of_new_files = self
            .is_unstarted(call)
            .then(|| Headings::new(&headings::for_new_files(), &Kept::new()))
            .flatten();
        let headings =
            of_new_files.map_or_else(|| self.headings_in(options.encoding.as_deref(), &stored.kept), Ok)?;
        let made_up = headings.makes_up_full_names().then_some("full_name");
        let fields: BTreeSet<_> = headings.columns().map(|(field, _)| field).chain(made_up).collect();
        let capabilities = Capabilities::new().fields(fields).versions(Versions::Repeating);
        let mut capabilities = capabilities.as_stored(move |sent| headings.as_stored(sent));
        capabilities.place = crate::adapters::files::identity(&self.path);
        Ok(capabilities.batch_size(10_000).late_writes(Duration::ZERO).one_file().listed_at_once())
    }

    fn supports(&self, domain: &Domain) -> bool {
        self.domains.as_ref().map_or(domain.class() == Class::Contact, |names| names.contains(domain.name()))
    }
}
