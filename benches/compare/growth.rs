//! The instructions that ten times the work takes, as callgrind counts them.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use hubsync::{Hub, Patch, Record, Report, Value};

use crate::books::{Books, USER, contacts};
use crate::programs::{joined, output};
use crate::sample::Person;
use crate::table::{Amount, Target, grouped};
use crate::{Fallible, Run, duplicates, ensure};

pub const CHILD: &str = "--growth-child";

type Case = (&'static str, fn(usize) -> Fallible);

const CASES: [Case; 7] = [
    ("First sync", |size| Books::new()?.fill(contacts(size), []).checked(0, size, counted_session)),
    ("Joining two full books", |size| {
        Books::new()?.fill(contacts(size), contacts(size).rev()).checked(size, 0, counted_session)
    }),
    ("Joining people of one surname", |size| {
        join_by_keys(size, |person| {
            Record::from([("given_name", person.name("given", 14)), ("family_name", "Smith".into())])
                .with("emails", Value::list([Value::labelled(person.email(), "work")]))
        })
    }),
    ("Joining people of one phone number", |size| {
        join_by_keys(size, |person| {
            Record::from([
                ("given_name", person.name("given", 6)),
                ("family_name", person.name("family", 12)),
            ])
            .with("phones", Value::list([Value::labelled("+44 20 7946 0000", "work")]))
        })
    }),
    ("Copying and merging the elements of one set", one_set),
    ("Listing the duplicates", |size| list_duplicates(size, None)),
    ("Listing the duplicates of one surname", |size| list_duplicates(size, Some("Smith"))),
];

/// Only what runs within this function is counted.
#[inline(never)]
fn counted<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Turns callgrind on or off for this process. Making and checking the books would take it as long again.
fn instrument(state: &str) -> Fallible {
    let mut vgdb = Command::new("vgdb");
    vgdb.arg(format!("--pid={}", std::process::id())).args(["--max-invoke-ms=0", "instrumentation", state]);
    let mut vgdb = vgdb.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // Valgrind looks for the request only while this program runs.
    while vgdb.try_wait()?.is_none() {
        thread::yield_now();
    }
    ensure(vgdb.wait()?.success(), "vgdb could not reach callgrind")
}

fn counted_session(hub: &Hub) -> Fallible<(Report, ())> {
    instrument("on")?;
    Ok((counted(|| hub.sync(USER))?, instrument("off")?))
}

/// They have no UIDs and only the CRM has titles, so nothing but a name's keys can join them.
fn join_by_keys(size: usize, record: fn(Person) -> Record) -> Fallible {
    let book = || (0..size).map(Person).map(record);
    let books = Books::new()?.fill(book().map(|record| record.with("title", "Engineer")), book().rev());
    books.checked(size, size, counted_session)
}

/// A first sync, and then each side adds an element and removes another.
fn one_set(size: usize) -> Fallible {
    let address = |n| Value::labelled(format!("member{n}@example.org"), "work");
    let emails = |range: std::ops::Range<usize>| Value::list(range.map(address));
    let list = Record::from([("full_name", "Everyone")]).with("emails", emails(1..size));
    let books = Books::new()?.fill([list], []);
    books.checked(0, 1, counted_session)?;
    for (book, range) in [(&books.crm, 0..size - 1), (&books.phone, 2..size + 1)] {
        let row = book.find("full_name", "Everyone").ok_or("the list is missing")?;
        book.edit(row, Patch::new().set("emails", emails(range.clone())));
    }
    let (report, ()) = counted_session(&books.hub)?;
    let expected = (0..=size).filter(|n| ![1, size - 1].contains(n)).map(address);
    let expected: std::collections::HashSet<Value> = expected.collect();
    let is_right = |(_, record): &(_, Record)| {
        let found = record.elements("emails");
        found.len() == expected.len() && expected == found.iter().cloned().collect()
    };
    let rows = [books.crm.rows(), books.phone.rows()].concat();
    ensure(rows.len() == 2 && rows.iter().all(is_right), report)
}

fn list_duplicates(size: usize, surname: Option<&str>) -> Fallible {
    let books = Books::new()?.fill(duplicates::book(size, surname), []);
    books.hub.sync(USER)?;
    instrument("on")?;
    let found = counted(|| books.hub.duplicates(USER))?;
    instrument("off")?;
    duplicates::check(&found, size)
}

pub fn child(name: &str, size: usize) -> Fallible {
    let (_, case) = CASES.iter().find(|(known, _)| *known == name).ok_or("there is no such case")?;
    case(size)
}

fn instructions(directory: &Path, name: &str, size: usize) -> Fallible<Amount> {
    let file = directory.join(format!("{name} {size}"));
    output(
        Command::new("valgrind")
            .args(["--tool=callgrind", "--instr-atstart=no", "--toggle-collect=*growth::counted"])
            .arg(format!("--callgrind-out-file={}", file.display()))
            .arg(env::current_exe()?)
            .args([CHILD, name, &size.to_string()]),
    )?;
    let text = fs::read_to_string(file)?;
    let count = text.lines().find_map(|line| line.strip_prefix("totals: ")?.parse().ok());
    Ok(Amount::Instructions(count.filter(|count| *count > 0).ok_or("callgrind counted nothing")?))
}

pub fn run(run: &mut Run) -> Fallible {
    let (directory, few, many) = (run.directory("growth")?, run.size(10_000), run.size(100_000));
    run.table.heading(format_args!("Instructions for {} records or elements", grouped(many)));
    // Counts do not depend on what else is running.
    let counts = thread::scope(|scope| {
        let count = |name, size| instructions(&directory, name, size);
        let pair = move |name| Ok((count(name, few)?, count(name, many)?));
        CASES.map(|(name, _)| scope.spawn(move || pair(name))).map(joined)
    });
    for ((name, _), counts) in CASES.iter().zip(counts) {
        let (small, large) = counts?;
        run.table.row(name, large, (format!("for {}", grouped(few)), small), Target::AtMost(13.0));
    }
    Ok(())
}
