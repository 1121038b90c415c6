//! Polls a database for what was modified, without a hub. It crashes in the middle of a cycle and
//! starts again, once in each persistence mode.
//!
//! `cargo run --example modified_since`
#![allow(clippy::disallowed_macros, reason = "an example prints")]

use std::collections::BTreeMap;
use std::error::Error;

use hubsync::detection::{Document, DocumentPage, Documents, ModifiedSince, Persistence, SourceTime};
use hubsync::{AdapterError, Call, Change, DeltaSource, Domain, Listed, PageToken, SyncState};

struct Database {
    now: SourceTime,
    documents: BTreeMap<&'static str, Document>,
}

impl Database {
    fn save(&mut self, id: &'static str) {
        self.documents.insert(id, Document::Live(Listed::Id(id.into(), None), self.now));
    }

    fn delete(&mut self, id: &'static str) {
        self.documents.insert(id, Document::Stub(id.into(), self.now));
    }
}

/// All that a connector's author writes.
impl Documents for &Database {
    fn now(&self, _: &Call<'_>) -> Result<SourceTime, AdapterError> {
        Ok(self.now)
    }

    fn modified_since(
        &self,
        _: &Call<'_>,
        since: Option<SourceTime>,
        page: Option<&PageToken>,
    ) -> Result<DocumentPage, AdapterError> {
        let mut due = self.documents.iter().filter(|(id, document)| {
            since <= Some(document.modified()) && page.is_none_or(|from| from.as_str() <= **id)
        });
        let found = DocumentPage::new(due.by_ref().take(3).map(|(_, document)| document.clone()));
        Ok(found.next(due.next().map(|(id, _)| *id)))
    }
}

/// One run of the program, which ends with the cycle or after `pages`.
fn run(
    database: &Database,
    mode: Persistence,
    stored: &mut SyncState,
    pages: usize,
) -> Result<(), AdapterError> {
    let (source, domain) = (ModifiedSince::new(database).persistence(mode), Domain::new("mail"));
    let mut delivered = Vec::new();
    for _ in 0..pages {
        let page = source.poll(&Call::new("ada", &domain), stored)?;
        // A real program stores the changes and the state in one transaction.
        delivered.extend(page.changes.iter().map(|change| match change {
            Change::Delete(id) => format!("{id} (deleted)"),
            other => other.id().to_string(),
        }));
        stored.advance(&page);
        if !page.more {
            break;
        }
    }
    println!("    delivered: {}", delivered.join(", "));
    for (name, ..) in stored.iter().filter(|(name, ..)| !name.starts_with("poll/")) {
        println!("    stored:    {name} = {}", stored.text(name).unwrap_or_default());
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let at = |time: &str| format!("2030-01-31T{time}:00Z").parse::<SourceTime>();
    for mode in [Persistence::AfterRead, Persistence::EndOfCycle] {
        let mut database = Database { now: at("08:00")?, documents: BTreeMap::new() };
        ["agenda", "budget", "draft", "minutes", "report"].into_iter().for_each(|id| database.save(id));
        database.delete("draft");
        let mut stored = SyncState::new();

        println!("{mode:?}\n  09:00  The program crashes after one page.");
        database.now = at("09:00")?;
        run(&database, mode, &mut stored, 1)?;

        println!("  09:30  Someone edits the budget.\n  10:00  The program starts again.");
        database.now = at("09:30")?;
        database.save("budget");
        database.now = at("10:00")?;
        run(&database, mode, &mut stored, usize::MAX)?;
        println!();
    }
    Ok(())
}
