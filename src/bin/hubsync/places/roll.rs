//! Matching the places on the command line with those that the state knows.

use std::mem::discriminant;
use std::path::Path;

use hubsync::{Account, ConnectorName};

use super::member::{self, Member};
use crate::Failure;
use crate::place::{self, Place};
use crate::state;
use crate::wishes::{Way, Wishes};

/// This and its id name the note that has the way of a place which is no longer synced.
const FORMER_WAY: &str = "way of ";

pub struct Roll<'a> {
    pub members: Vec<Member>,
    /// The known places that were not named.
    pub left: Vec<&'a Account>,
    /// The names that places had before they moved, each with its new one.
    pub renamed: Vec<[ConnectorName; 2]>,
    known: &'a [Account],
}

impl<'a> Roll<'a> {
    /// `home` is the state's folder, if places are to be looked for beside it.
    pub fn call(
        state: &Path,
        home: Option<&Path>,
        wishes: Wishes<'_>,
        known: &'a [Account],
    ) -> Result<Self, Failure> {
        let parse = |text: &str| Place::parse(text, Path::new(""));
        let mut places = match wishes.places {
            [] => known.iter().map(|account| where_now(account, home)).collect::<Result<Vec<_>, _>>()?,
            given => given.iter().map(|text| parse(text)).collect::<Result<_, _>>()?,
        };
        let ways = wishes
            .choices
            .ways()
            .map(|(text, way)| Ok((parse(text)?, way)))
            .collect::<Result<Vec<_>, Failure>>()?;
        for (place, _) in &ways {
            if !places.iter().any(|it| place::is_same(&it.id(), &place.id())) {
                places.push(place.clone());
            }
        }
        match places.len() {
            0 => return Err(state::missing(state)),
            1 => {
                return Err(Failure::new(
                    "name two places or more, or none to sync the same ones as last time",
                ));
            }
            _ => {}
        }
        let mut roll = Self { members: Vec::new(), left: Vec::from_iter(known), renamed: Vec::new(), known };
        places.into_iter().try_for_each(|place| roll.add(place))?;
        Ok(roll)
    }

    fn add(&mut self, place: Place) -> Result<(), Failure> {
        if let Some(other) = self.members.iter().find(|member| member.place.overlaps(&place)) {
            return Err(Failure::new(format_args!(
                "{} and {place} hold the same items; name only one",
                other.place
            )));
        }
        let at = self.left.iter().position(|account| place::is_same(member::location(account), &place.id()));
        let member = match at.map(|at| self.left.remove(at)) {
            Some(account) => Member::known(place, account),
            None => {
                let taken =
                    self.known.iter().map(|it| &it.connector).chain(self.members.iter().map(|it| &it.name));
                let name = place.names().find(|name| taken.clone().all(|taken| taken.as_str() != name));
                let note = format!("{FORMER_WAY}{}", place.id());
                let way =
                    self.known.iter().find_map(|it| Way::named(it.notes.get(&note)?)).unwrap_or_default();
                Member { way, ..Member::new(place, name.unwrap_or_default().into()) }
            }
        };
        self.members.push(member);
        Ok(())
    }

    /// Takes a new place for a known one that is no longer where it was, if `has_its_data` says so.
    pub fn recognise_moves(
        &mut self,
        has_its_data: impl Fn(&Member) -> Result<bool, Failure>,
    ) -> Result<(), Failure> {
        for must_be_namesake in [true, false] {
            for new in self.members.iter_mut().filter(|member| member.is_new) {
                for at in 0..self.left.len() {
                    let old = Place::remembered(member::location(self.left[at]))?;
                    let (Some(from), Some(to)) = (old.path(), new.place.path()) else { continue };
                    let is_namesake = from.file_name() == to.file_name();
                    if is_namesake != must_be_namesake
                        || from.exists()
                        || !to.exists()
                        || discriminant(&old) != discriminant(&new.place)
                    {
                        continue;
                    }
                    let mut moved = Member {
                        access: new.access.clone(),
                        ..Member::known(new.place.clone(), self.left[at])
                    };
                    if has_its_data(&moved)? {
                        if !is_namesake {
                            self.renamed.push([
                                std::mem::replace(&mut moved.name, new.name.clone()),
                                new.name.clone(),
                            ]);
                        }
                        *new = moved;
                        self.left.remove(at);
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// With no place named, a known one that was not found beside the state is only away, and is not forgotten.
    pub fn keep_places_if_none_named(&mut self, wishes: Wishes<'_>) -> Result<(), Failure> {
        for account in self.left.extract_if(.., |_| wishes.places.is_empty()) {
            let at = self.known.iter().position(|it| it.connector == account.connector).unwrap_or_default();
            self.members[at] = Member::known(Place::remembered(member::location(account))?, account);
        }
        Ok(())
    }

    /// Refuses a state for places that are not its own. `was_named` says that one of them was named where it was.
    pub fn check_state(&self, state: &Path, was_named: bool) -> Result<(), Failure> {
        if was_named || self.left.is_empty() {
            return Ok(());
        }
        let locations =
            Vec::from_iter(self.known.iter().map(|account| place::shown(member::location(account))));
        Err(Failure::new(format_args!(
            "{state:?} is the state of other places ({}), whose records would spread to these. Use a new state",
            locations.join(", ")
        )))
    }

    pub fn set_ways(&mut self, wishes: Wishes<'_>) -> Result<(), Failure> {
        let mut set = Vec::new();
        for (text, way) in wishes.choices.ways() {
            let id = Place::parse(text, Path::new(""))?.id();
            let Some(member) = self.members.iter_mut().find(|it| place::is_same(&it.place.id(), &id)) else {
                continue;
            };
            let (place, flag) = (&member.place, way.name());
            let fault = match member.way {
                _ if set.contains(&id) => "it is named by two such flags",
                _ if matches!(place, Place::Feed(_)) && way != Way::OnlyRead => {
                    "a calendar feed is only read"
                }
                // Its copies would be taken for edits, or its events for copies.
                old if !member.is_new && old != way && [old, way].contains(&Way::Busy) => {
                    "a place cannot change between full and busy copies. Name another"
                }
                _ => {
                    member.way = way;
                    set.push(id);
                    continue;
                }
            };
            return Err(Failure::new(format_args!("--{flag} cannot apply to {place}: {fault}")));
        }
        Ok(())
    }

    /// The notes by which a place that was not synced both ways gets its way back, if it is named again.
    pub fn former_ways(&self) -> Vec<(String, String)> {
        let earlier = self
            .known
            .iter()
            .flat_map(|it| it.notes.clone())
            .filter(|(name, _)| name.starts_with(FORMER_WAY));
        let way_of = |it: &&Account| {
            Some((format!("{FORMER_WAY}{}", member::location(it)), it.notes.get(member::WAY)?.clone()))
        };
        let is_back =
            |name: &str| self.members.iter().any(|it| name.strip_prefix(FORMER_WAY) == Some(&it.place.id()));
        earlier.chain(self.left.iter().filter_map(way_of)).filter(|(name, _)| !is_back(name)).collect()
    }

    /// A note for each place that is about to be forgotten.
    pub fn farewells(&self) -> Vec<String> {
        let location = |account: &&Account| place::shown(member::location(account)).to_owned();
        self.left
            .iter()
            .map(location)
            .map(|it| format!("{it} was not named, so it is no longer synced. Its items stay."))
            .collect()
    }
}

/// A place that is gone from where it was may have moved with the state.
fn where_now(account: &Account, home: Option<&Path>) -> Result<Place, Failure> {
    let place = Place::remembered(member::location(account))?;
    match home
        .and_then(|home| member::location_beside(account, home))
        .filter(|_| place.path().is_some_and(|path| !path.exists()))
    {
        Some(path) => Place::parse(&path.to_string_lossy(), Path::new("")),
        None => Ok(place),
    }
}
