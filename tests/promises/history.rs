//! Histories, and how random ones are drawn.
//!
//! Every step means something after any steps before it, if only nothing, so shrinking may drop any.

use std::fmt;

use hubsync::{Level, Versions};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::system::{Habit, PLAIN, System};

/// A history prints as the code that builds it, ready to be kept as a test.
#[derive(Clone)]
pub struct History {
    pub systems: Vec<System>,
    pub steps: Vec<Step>,
}

/// The first number is a system, and the second one of its rows, both counted round and round.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Sync,
    /// A row for this person, filled in this way. Rows for one person have one name.
    Create(usize, u8, u8),
    /// Rows for this many people whom no one has entered before.
    Import(usize, u8),
    Edit(usize, usize, Change),
    Delete(usize, usize),
    /// Every row but this many.
    DeleteAllBut(usize, usize),
    /// The row comes back under a new id and uid.
    Renumber(usize, usize),
    /// For this many sessions.
    Down(usize, u8),
    /// In the next session, the first write lands but is not answered.
    Unanswered(usize),
    /// In the next session, the connection breaks after this many writes.
    ReplyLost(usize, usize),
    /// In the next session, the listing breaks off after a page.
    ListingBreaks(usize),
    TokensExpire(usize),
    Approve(usize),
    Reject(usize),
}

/// Values come from small pools, so that users also enter the same one. `None` clears.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    Title(Option<u8>),
    City(Option<u8>),
    Note(Option<u8>),
    /// Changes the note's first letter, and leaves its end alone.
    AmendNote,
    Start(u8),
    End(u8),
    Stay(Option<u8>),
    /// Adds, relabels or removes an address.
    Email(u8, Option<u8>),
    Rename(u8),
    /// Undoes the row's last change, be it a user's or the hub's.
    Revert,
}

fn habit() -> impl Strategy<Value = Habit> {
    prop_oneof![6 => Just(Habit::No), 1 => Just(Habit::Declared), 1 => Just(Habit::Silent)]
}

fn system() -> impl Strategy<Value = System> {
    let level = prop_oneof![
        20 => Just(Level::Full),
        4 => Just(Level::OutboundOnly),
        4 => Just(Level::InboundOnly),
        1 => Just(Level::None),
    ];
    let versions = [Versions::Unique, Versions::Repeating, Versions::Unchecked, Versions::None];
    let protocol = (0..versions.len(), any::<[bool; 3]>(), prop_oneof![Just(PLAIN.page), Just(2)]);
    (level, 0..3u8, protocol, [habit(), habit(), habit(), habit(), habit()]).prop_map(
        move |(level, rank, (kind, [no_feed, unkeyed, lists_ids], page), habits)| System {
            level,
            rank,
            versions: versions[kind],
            feed: !no_feed,
            keyed: !unkeyed,
            lists_rows: !lists_ids,
            page,
            cuts_note: habits[0],
            drops_title: habits[1],
            drops_end: habits[2],
            defaults_city: habits[3],
            few_emails: habits[4],
        },
    )
}

fn change() -> impl Strategy<Value = Change> {
    let value = || proptest::option::weighted(0.8, 0..4u8);
    prop_oneof![
        3 => value().prop_map(Change::Title),
        2 => value().prop_map(Change::City),
        3 => value().prop_map(Change::Note),
        2 => Just(Change::AmendNote),
        1 => (0..4u8).prop_map(Change::Start),
        1 => (0..4u8).prop_map(Change::End),
        1 => value().prop_map(Change::Stay),
        6 => (0..4u8, proptest::option::weighted(0.6, 0..2u8)).prop_map(|(at, to)| Change::Email(at, to)),
        1 => (0..4u8).prop_map(Change::Rename),
        3 => Just(Change::Revert),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    let on = || 0..4usize;
    // Most steps meet on the first rows, or they would seldom collide.
    let row = || prop_oneof![4 => Just(0), 2 => Just(1), 1 => 2..6usize];
    prop_oneof![
        22 => Just(Step::Sync),
        40 => (on(), row(), change()).prop_map(|(on, row, change)| Step::Edit(on, row, change)),
        8 => (on(), 0..4u8, any::<u8>()).prop_map(|(on, who, how)| Step::Create(on, who, how)),
        5 => (on(), row()).prop_map(|(on, row)| Step::Delete(on, row)),
        5 => (on(), 1..4u8).prop_map(|(on, sessions)| Step::Down(on, sessions)),
        3 => on().prop_map(Step::Unanswered),
        3 => (on(), 0..3usize).prop_map(|(on, after)| Step::ReplyLost(on, after)),
        1 => (on(), 1..5u8).prop_map(|(on, count)| Step::Import(on, count)),
        2 => (on(), 0..2usize).prop_map(|(on, left)| Step::DeleteAllBut(on, left)),
        1 => (on(), row()).prop_map(|(on, row)| Step::Renumber(on, row)),
        2 => on().prop_map(Step::ListingBreaks),
        1 => on().prop_map(Step::TokensExpire),
        3 => on().prop_map(Step::Approve),
        3 => on().prop_map(Step::Reject),
    ]
}

pub fn histories() -> impl Strategy<Value = History> {
    let opening = (0..4usize, 0..4u8, any::<u8>()).prop_map(|(on, who, how)| Step::Create(on, who, how));
    (vec(opening, 0..8), vec(step(), 0..50), vec(system(), 2..=4)).prop_map(|(mut steps, rest, systems)| {
        steps.push(Step::Sync);
        steps.extend(rest);
        History { systems, steps }
    })
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = |system: &System| -> Vec<String> {
            format!("{system:#?}").lines().map(|line| line.trim().to_owned()).collect()
        };
        let systems = self.systems.iter().map(|system| {
            let mut own = fields(system);
            own.retain(|field| !fields(&PLAIN).contains(field));
            let own = own.join(" ").replace("versions: ", "versions: Versions::");
            if own.is_empty() { "PLAIN".to_owned() } else { format!("System {{ {own} ..PLAIN }}") }
        });
        write!(f, "keeps_promises(&[{}], &{:?});", Vec::from_iter(systems).join(", "), self.steps)
    }
}
