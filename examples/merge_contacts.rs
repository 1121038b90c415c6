//! Merges address books. The report goes to standard error, and the merged book to standard output.
//!
//! ```text
//! cargo run --release --example merge_contacts --features vcard -- A.vcf B.vcf > merged.vcf
//! ```
//!
//! An earlier file wins conflicts. What cannot be merged is named and written after the rest, and a
//! value that lost is shown in full. The book is vCard 4.0 if any card is, and otherwise 3.0.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "it reads files and prints")]

use std::collections::HashMap;
use std::error::Error;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hubsync::config::Settings;
use hubsync::memory::MemoryFolder;
use hubsync::store::{Event, JournalQuery};
use hubsync::vcard::{Book, Card, ErrorKind, Version};
use hubsync::{
    ConnectorName, Domain, Hub, Level, MemoryConnector, MemoryStore, Record, RecordId, Report, RowId, User,
    Value,
};

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

const USER: &str = "contacts";
const DOMAIN: &str = "contacts";
const USAGE: &str = "usage: merge_contacts A.vcf [B.vcf ...] > merged.vcf";
/// One byte more than a book may have, so that an endless input is refused and not cut short.
const MOST_BYTES_READ: u64 = (1 << 30) + 1;

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Every card was merged.
    Merged = 0,
    /// The book is complete, but some of it is broken or held, and was passed on unmerged.
    PartlyMerged = 1,
    /// There is no complete book, or no complete report.
    Failed = 2,
}

fn main() -> ExitCode {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let status = run(&paths, &mut BufWriter::new(io::stdout()), &mut BufWriter::new(io::stderr()));
    ExitCode::from(status as u8)
}

/// Merges these files into `out`, and reports to `log`.
pub fn run(paths: &[PathBuf], out: &mut dyn Write, log: &mut dyn Write) -> Status {
    let mut log = Log(log);
    let status = merge(paths, out, &mut log).unwrap_or_else(|error| {
        let _ = log.line(format_args!("merge_contacts: {error}"));
        Status::Failed
    });
    log.0.flush().map_or(Status::Failed, |()| status)
}

fn merge(paths: &[PathBuf], out: &mut dyn Write, log: &mut Log<'_>) -> Fallible<Status> {
    if paths.is_empty() || paths.iter().any(|path| path == Path::new("--help") || path == Path::new("-h")) {
        return Err(USAGE.into());
    }
    let sources = load(paths)?;
    let hub = connect(&sources)?;
    log.report(&hub.sync(USER)?)?;

    let cards = || sources.iter().flat_map(|source| source.book.iter().flatten());
    let version = cards().map(Card::version).fold(Version::V3_0, Version::max);
    let mut output = Output { out, version, cards: 0 };
    let mut makeup = makeup(&hub, &sources)?;
    let mut is_written: Vec<Vec<bool>> =
        sources.iter().map(|source| vec![false; source.book.iter().len()]).collect();
    for record in hub.records(USER, DOMAIN) {
        let (id, record) = record?;
        let places = makeup.remove(&id).unwrap_or_default();
        match Card::from_record(&record, version) {
            Ok(card) => output.write(card.as_bytes())?,
            Err(error) => {
                log.line(format_args!("{}: {error}", Domain::contacts().describe(&record)))?;
                continue;
            }
        }
        for Place { file, card } in places {
            is_written[file][card] = true;
            log.other_uid(&sources[file], card, &record)?;
        }
    }
    let merged = output.cards;
    pass_on(&sources, &is_written, &mut output, log)?;
    output.out.flush().map_err(cannot_write)?;

    let (read, unmerged) = (cards().count(), output.cards - merged);
    let rest = if unmerged == 0 { String::new() } else { format!(", and {unmerged} unmerged") };
    log.line(format_args!("cards read: {read}; written as vCard {version}: {merged}{rest}"))?;
    Ok(if unmerged == 0 { Status::Merged } else { Status::PartlyMerged })
}

/// One file, and the PIM that holds its cards. A row's id is its place in the file, counted from 1.
struct Source {
    name: ConnectorName,
    book: Book,
    pim: MemoryConnector,
    rows: MemoryFolder,
}

/// Where a card is: indexes into the sources, and into that source's book.
struct Place {
    file: usize,
    card: usize,
}

fn row_id(card: usize) -> RowId {
    (card + 1).to_string().into()
}

fn load(paths: &[PathBuf]) -> Fallible<Vec<Source>> {
    let mut sources: Vec<Source> = Vec::new();
    for path in paths {
        let book = read_book(path).map_err(|error| format!("{}: {error}", path.display()))?;
        let is_plain = paths.iter().all(|other| other == path || other.file_name() != path.file_name());
        let mut name =
            path.file_name().filter(|_| is_plain).unwrap_or(path.as_os_str()).display().to_string();
        while sources.iter().any(|earlier| earlier.name.as_str() == name) {
            name += " (again)";
        }
        let pim = MemoryConnector::new();
        let rows = pim.folder(USER, DOMAIN);
        for (at, card) in book.iter().enumerate().filter_map(|(at, card)| Some((at, card.ok()?))) {
            rows.put(row_id(at), card.to_record());
        }
        sources.push(Source { name: name.into(), book, pim, rows });
    }
    Ok(sources)
}

fn read_book(path: &Path) -> Fallible<Book> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES_READ).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read the file: {error}"))?;
    let book = Book::parse(&bytes)?;
    if book.iter().all(|card| card.is_err_and(|error| error.kind() == ErrorKind::Stray)) {
        return Err("the file has no cards; expected a line BEGIN:VCARD".into());
    }
    Ok(book)
}

fn connect(sources: &[Source]) -> Fallible<Hub> {
    let mut settings = Settings::default();
    // The journal ends with this process, so the report must name every conflict.
    settings.report_samples = usize::MAX;
    // The book comes from the hub, so there is no need to copy each card into every other PIM.
    let domain = Domain::contacts().max_level(Level::OutboundOnly);
    let (mut hub, mut user) =
        (Hub::builder(MemoryStore::new()).settings(settings).domain(domain), User::new(USER));
    for source in sources {
        hub = hub.connector(&source.name, source.pim.clone());
        user = user.account(&source.name, USER);
    }
    let hub = hub.build()?;
    hub.add_user(user)?;
    Ok(hub)
}

/// The cards that each record was made of, according to the journal.
fn makeup(hub: &Hub, sources: &[Source]) -> Fallible<HashMap<RecordId, Vec<Place>>> {
    let files: HashMap<_, _> = sources.iter().zip(0..).map(|(source, file)| (&source.name, file)).collect();
    let mut makeup: HashMap<RecordId, Vec<Place>> = HashMap::new();
    let mut query = JournalQuery::first(10_000);
    loop {
        let page = hub.journal(USER, &query)?;
        let Some((last, _)) = page.last() else { return Ok(makeup) };
        query = query.after(*last);
        for (_, entry) in page {
            if let Event::Created { row, .. } | Event::Joined { row, .. } = entry.event
                && let Some(&file) = files.get(&entry.connector)
            {
                let card = row.as_str().parse::<usize>()? - 1;
                makeup.entry(entry.record).or_default().push(Place { file, card });
            }
        }
    }
}

/// Writes whatever is in no merged card: held rows, broken cards and stray text.
fn pass_on(
    sources: &[Source],
    is_written: &[Vec<bool>],
    output: &mut Output<'_>,
    log: &mut Log<'_>,
) -> Fallible {
    let (mut whole, mut broken) = (Vec::new(), Vec::new());
    for (source, is_written) in sources.iter().zip(is_written) {
        let name = &source.name;
        for (at, (card, _)) in source.book.iter().zip(is_written).enumerate().filter(|(_, (_, is))| !**is) {
            match card {
                Ok(card) => {
                    let record = card.to_record();
                    let (who, number) = (Domain::contacts().describe(&record), at + 1);
                    log.line(format_args!("{name}: card {number}, {who}, is passed on unmerged"))?;
                    let card = Card::from_record(&record, output.version).unwrap_or_else(|_| card.clone());
                    whole.push((name, card.as_bytes().to_vec()));
                }
                Err(error) => {
                    log.line(format_args!("{name}: {error}; it is passed on as it stands"))?;
                    broken.push((name, error.as_bytes().to_vec()));
                }
            }
        }
    }
    // Broken cards go last, where a program that trips over one has already read the others.
    let mut first_met_in = HashMap::new();
    for (name, bytes) in whole.iter().chain(&broken) {
        if first_met_in.entry(bytes).or_insert(name) == &name {
            output.write(bytes)?;
        }
    }
    Ok(())
}

struct Output<'a> {
    out: &'a mut dyn Write,
    version: Version,
    cards: usize,
}

impl Output<'_> {
    fn write(&mut self, card: &[u8]) -> Fallible {
        let line_end: &[u8] = if matches!(card.last(), Some(b'\r' | b'\n')) { b"" } else { b"\r\n" };
        self.cards += 1;
        self.out.write_all(card).and_then(|()| self.out.write_all(line_end)).map_err(cannot_write)
    }
}

fn cannot_write(error: io::Error) -> Box<dyn Error> {
    match error.kind() {
        io::ErrorKind::BrokenPipe => "standard output was closed, so the merged book is incomplete".into(),
        _ => format!("cannot write the merged book: {error}").into(),
    }
}

struct Log<'a>(&'a mut dyn Write);

impl Log<'_> {
    /// Cards and file names are other people's text, which a terminal must show and never obey.
    fn line(&mut self, text: impl Display) -> io::Result<()> {
        let mut line = String::new();
        for c in text.to_string().chars() {
            if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
                line.extend(c.escape_default());
            } else {
                line.push(c);
            }
        }
        writeln!(self.0, "{line}")
    }

    /// The report, and then each loser that it has only begun to quote.
    fn report(&mut self, report: &Report) -> Fallible {
        report.to_string().lines().try_for_each(|line| self.line(line))?;
        for conflict in report.conflicts() {
            let Some(lost) = &conflict.lost else { continue };
            let whole = if has_bytes(lost) { serde_json::to_string(lost)? } else { format!("\"{lost}\"") };
            if !conflict.to_string().contains(&whole) {
                let (who, field, file) = (&conflict.description, &conflict.field, &conflict.loser);
                self.line(format_args!("{file}: {who}: the {field} that lost, in full: {whole}"))?;
            }
        }
        Ok(self.0.flush()?)
    }

    /// Joined rows keep their own UIDs, which is no conflict to the hub, but a card has room for one.
    fn other_uid(&mut self, source: &Source, card: usize, merged: &Record) -> io::Result<()> {
        let row = source.rows.get(row_id(card)).unwrap_or_default();
        match (row.get("uid"), merged.get("uid")) {
            (Some(own), Some(kept)) if own != kept => self.line(format_args!(
                "{}: {}: the UID \"{own}\" gives way to \"{kept}\"",
                source.name,
                Domain::contacts().describe(merged)
            )),
            _ => Ok(()),
        }
    }
}

/// Whether `Display` would only count some of it. JSON has bytes as base64.
fn has_bytes(value: &Value) -> bool {
    match value {
        Value::Bytes(_) => true,
        Value::List(elements) => elements.iter().any(has_bytes),
        Value::Structure(parts) => parts.iter().any(|(_, part)| has_bytes(part)),
        _ => false,
    }
}
