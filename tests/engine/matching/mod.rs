//! One person or event is one record, two are two, and a merged record makes sense.

mod corpus;
mod groups;
mod households;
mod joins;
mod numbers;
mod series;
mod spellings;
mod tally;
mod typing_errors;
mod uids;
mod upgrading;

use std::path::PathBuf;

/// A file that `tests/matching.sh` has installed.
#[allow(clippy::disallowed_methods, reason = "the environment names the folder")]
fn installed(name: &str) -> String {
    let folder = std::env::var_os("HUBSYNC_MATCHING")
        .unwrap_or_else(|| panic!("run `source tests/matching.sh` first"));
    std::fs::read_to_string(PathBuf::from(folder).join(name)).unwrap()
}
