//! The core alone, against one JSON encode and decode of the same records.

use std::hint::black_box;
use std::time::{Duration, Instant};

use hubsync::{Hub, Record, Report};

use crate::books::{Books, USER, contacts};
use crate::table::{Target, grouped};
use crate::{Fallible, Run, duplicates, ensure};

/// Each figure is the best of these, so that none pays for fresh memory.
const ROUNDS: usize = 3;

pub fn timed_session(hub: &Hub) -> Fallible<(Report, Duration)> {
    let start = Instant::now();
    Ok((hub.sync(USER)?, start.elapsed()))
}

fn json(book: &[Record]) -> Fallible<Duration> {
    let start = Instant::now();
    let text = black_box(serde_json::to_vec(book)?);
    let copy: Vec<Record> = serde_json::from_slice(&text)?;
    let time = start.elapsed();
    ensure(copy == book, "the records did not survive JSON").map(|()| time)
}

pub fn run(run: &mut Run) -> Fallible {
    let count = run.size(100_000);
    run.table.heading(format_args!("The core in memory, {} records of 20 fields", grouped(count)));
    let [mut yardstick, mut first, mut join] = [Duration::MAX; 3];
    for _ in 0..ROUNDS {
        yardstick = yardstick.min(json(&Vec::from_iter(contacts(count)))?);
    }
    for _ in 0..ROUNDS {
        first = first.min(Books::new()?.fill(contacts(count), []).checked(0, count, timed_session)?);
    }
    for _ in 0..ROUNDS {
        let books = Books::new()?.fill(contacts(count), contacts(count).rev());
        join = join.min(books.checked(count, 0, timed_session)?);
    }
    run.table.row("First sync", first, ("JSON", yardstick), Target::AtMost(2.0));
    run.table.row("Joining two full books", join, ("JSON", yardstick), Target::AtMost(4.0));
    for (name, surname) in [("Listing the duplicates", None), ("The same, all of one surname", Some("Smith"))]
    {
        let books = Books::new()?.fill(duplicates::book(count, surname), []);
        let sync = books.checked(0, count, timed_session)?;
        let start = Instant::now();
        let (found, listing) = (books.hub.duplicates(USER)?, start.elapsed());
        duplicates::check(&found, count)?;
        run.table.row(name, listing, ("their first sync", sync), Target::Under(1.0));
    }
    Ok(())
}
