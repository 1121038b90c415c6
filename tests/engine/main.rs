//! The engine's behaviour as stories, told through the public API. Each module is named for a risk.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a helper that fails should fail its test")]

mod notation;
mod side_by_side;
mod spies;
mod unseen_results;
mod world;

mod accidents;
mod broken_connectors;
mod changed_back;
mod collections;
mod configuration;
mod cost;
mod directions;
mod duplicates;
mod echoes;
mod false_deletes;
mod feeds;
mod filters;
mod first_syncs;
mod guessed_copies;
mod heavy_rows;
mod imports;
mod in_step;
mod jobs;
mod late_writes;
mod left_as_found;
mod long_absences;
mod lossy_systems;
mod lost_edits;
mod mappings;
mod mass_deletes;
mod matching;
mod missed_changes;
mod mistaken_rows;
mod moved_rows;
mod old_copies;
mod one_blocks_all;
mod operator;
mod outlived_rows;
mod references;
mod renamed_elements;
mod reports;
mod restored_rows;
mod resurrection;
mod sessions;
#[path = "../shared/time.rs"]
mod time;
mod updates_in_doubt;
mod wrong_joins;
