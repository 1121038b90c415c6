//! The engine's behaviour as stories, told through the public API. Each module is named for a risk.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a helper that fails should fail its test")]

mod notation;
mod spies;
mod unseen_results;
mod world;

mod accidents;
mod broken_connectors;
mod changed_back;
mod configuration;
mod cost;
mod directions;
mod duplicates;
mod echoes;
mod false_deletes;
mod feeds;
mod filters;
mod first_syncs;
mod found;
mod found_absent;
mod found_in_doubt;
mod in_step;
mod jobs;
mod late_writes;
mod left_as_found;
mod lossy_systems;
mod lost_edits;
mod mappings;
mod mass_deletes;
mod missed_changes;
mod mistaken_rows;
mod old_copies;
mod one_blocks_all;
mod operator;
mod references;
mod reports;
mod resurrection;
mod sessions;
mod wrong_joins;
