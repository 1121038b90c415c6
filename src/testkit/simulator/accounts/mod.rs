//! Histories of one user whose accounts follow their own collections, as those appear, are renamed and vanish, and as items move.

mod deeds;
mod oracle;
mod picture;
mod script;
mod world;

use super::coverage::{self, Coverage};
use super::run::MakeStore;
use script::Script;

pub(super) fn play(seed: u64, make: &MakeStore) -> Result<Coverage, (String, Vec<String>)> {
    coverage::play_and_shorten(Script::draw(seed), Script::shorter, |script, is_told| {
        world::play(script, make, is_told)
    })
}
