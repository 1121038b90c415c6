//! What a command line asks of the places, beyond which they are.

use std::path::Path;

use clap::Args;
use hubsync::Collections;

use crate::guard::Limits;
use crate::output::quoted;
use crate::place::Place;

/// All that one run adds to what the state or the configuration says.
#[derive(Clone, Copy)]
pub struct Wishes<'a> {
    /// With none, those that the state remembers.
    pub places: &'a [String],
    pub choices: &'a Choices,
    pub limits: &'a Limits,
    /// A file to take in.
    pub import: Option<&'a Place>,
}

/// The state remembers these.
#[derive(Debug, Default, Args)]
#[command(next_help_heading = "What is synced, and which way (the state remembers these)")]
pub struct Choices {
    /// Take changes from this place, and write nothing to it
    #[arg(long, value_name = "PLACE", conflicts_with = "config")]
    only_read: Vec<String>,
    /// Write changes to this place, and take none from it
    #[arg(long, value_name = "PLACE", conflicts_with = "config")]
    only_write: Vec<String>,
    /// Give this place only the times of events, under the title Busy
    #[arg(long, value_name = "PLACE", conflicts_with = "config")]
    busy: Vec<String>,
    /// Sync this place both ways again
    #[arg(long, value_name = "PLACE", conflicts_with = "config")]
    both_ways: Vec<String>,
    /// Sync only the calendars and address books whose name or id matches, where * stands for any text
    #[arg(long, value_name = "PATTERN", conflicts_with = "config")]
    collection: Vec<String>,
    /// Leave out those whose name or id matches
    #[arg(long, value_name = "PATTERN", conflicts_with = "config")]
    skip_collection: Vec<String>,
}

/// Which way a place syncs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Way {
    #[default]
    Both,
    OnlyRead,
    OnlyWrite,
    Busy,
}

impl Way {
    pub const ALL: [Self; 4] = [Self::Both, Self::OnlyRead, Self::OnlyWrite, Self::Busy];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|way| way.name() == name)
    }

    /// Its flag, which is also what the state calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Both => "both-ways",
            Self::OnlyRead => "only-read",
            Self::OnlyWrite => "only-write",
            Self::Busy => "busy",
        }
    }
}

impl Choices {
    /// The places that the flags name.
    pub fn ways(&self) -> impl Iterator<Item = (&str, Way)> {
        let lists = [&self.both_ways, &self.only_read, &self.only_write, &self.busy];
        lists
            .into_iter()
            .zip(Way::ALL)
            .flat_map(|(places, way)| places.iter().map(move |place| (place.as_str(), way)))
    }

    /// `None` if no pattern is given.
    pub fn collections(&self) -> Option<Collections> {
        let only = self.collection.iter().fold(Collections::all(), Collections::only);
        Some(self.skip_collection.iter().fold(only, Collections::except))
            .filter(|it| *it != Collections::all())
    }
}

impl Wishes<'_> {
    pub fn has_feed(&self) -> bool {
        let mut named =
            self.places.iter().map(String::as_str).chain(self.choices.ways().map(|(place, _)| place));
        named.any(|text| matches!(Place::parse(text, Path::new("")), Ok(Place::Feed(_))))
    }

    /// The arguments that give them again, each after a space.
    pub fn arguments(&self) -> String {
        let Choices { collection, skip_collection, .. } = self.choices;
        let patterns = [("collection", collection), ("skip-collection", skip_collection)];
        let patterns =
            patterns.into_iter().flat_map(|(flag, all)| all.iter().map(move |it| (it.as_str(), flag)));
        let flags = self.choices.ways().map(|(place, way)| (place, way.name())).chain(patterns);
        let places = self.places.iter().map(|place| format!(" {}", quoted(place)));
        places.chain(flags.map(|(value, flag)| format!(" --{flag} {}", quoted(value)))).collect()
    }
}
