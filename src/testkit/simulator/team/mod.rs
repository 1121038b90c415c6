//! Histories of two to four users who share one system, each with a phone and perhaps a laptop of their own.

mod deeds;
mod oracle;
mod people;
mod script;
mod watch;
mod world;

use super::coverage::{self, Coverage};
use super::run::MakeStore;
use script::Script;

pub(super) fn play(seed: u64, make: &MakeStore) -> Result<Coverage, (String, Vec<String>)> {
    coverage::play_and_shorten(
        Script::draw(seed),
        |it| it.shorter().collect(),
        |script, is_told| world::play(script, make, is_told),
    )
}
