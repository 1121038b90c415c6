//! The two sources of the core, over systems in memory.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail by panicking")]

mod since;
mod view;

use hubsync::{Call, Change, DeltaPage, DeltaSource, SyncState};

/// Polls once, and commits and acknowledges the page.
fn step(source: &dyn DeltaSource, call: &Call<'_>, state: &mut SyncState) -> DeltaPage {
    let page = source.poll(call, state).unwrap();
    let stored = state.advance(&page);
    assert!(!page.more || !stored.is_empty(), "a page that is not the last must change the state");
    source.acknowledge(call, state).unwrap();
    page
}

/// Runs a cycle to its end, and returns all its pages as one.
fn cycle(source: &dyn DeltaSource, call: &Call<'_>, state: &mut SyncState) -> DeltaPage {
    let mut all = DeltaPage::default();
    for _ in 0..100 {
        let page = step(source, call, state);
        all.changes.extend(page.changes);
        all.warnings.extend(page.warnings);
        if !page.more {
            return all;
        }
    }
    panic!("the cycle does not end");
}

/// The ids that a page names, with a minus before each deletion.
fn ids(page: &DeltaPage) -> String {
    let sign = |change: &Change| if matches!(change, Change::Delete(_)) { "-" } else { "" };
    page.changes.iter().map(|change| format!("{}{}", sign(change), change.id())).collect::<Vec<_>>().join(" ")
}
