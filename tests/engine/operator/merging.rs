//! Likely duplicates are listed for a person, who merges them or says that they differ.

use hubsync::config::Operations;

use super::*;
use crate::world::*;

const ROBERT: &str =
    "Robert Smith; emails=[rs@example.org]; phones=[+44 7700 900001/cell]; title=Dr; note=tenor";
const BOB: &str = "Bob Smith; emails=[rs@example.org, bob@example.org]; phones=[07700 900001/cell]";
const MERGED: &str = "Robert Smith; emails=[rs@example.org, bob@example.org]; phones=[+44 7700 900001/cell]; title=Dr; note=tenor";

impl World {
    fn pairs(&self) -> Vec<Pair> {
        self.only_looks(|hub| hub.duplicates(USER)).pairs
    }

    fn id(&self, name: &str) -> RecordId {
        let mut records =
            self.hub().records(USER, "contacts").map(Result::unwrap).collect::<Vec<_>>().into_iter();
        records.find(|(_, fields)| fields.text("full_name") == Some(name)).unwrap().0
    }

    #[track_caller]
    fn merge(&self, kept: &str, spare: &str) -> Merge {
        self.wait(MINUTE).hub().merge(USER, &MergeOptions::pair(self.id(kept), self.id(spare))).unwrap()
    }
}

fn robert_and_bob() -> World {
    let world = World::new([ideal(), basic(), ideal()]);
    world.create("a", ROBERT).create("b", BOB).create("a", "Ann Smith").settle();
    world
}

fn score(one: &str, other: &str) -> Option<f64> {
    let world = World::ideal(2);
    world.crowd("a", 20).create_as("a", "1", one).create_as("a", "2", other).sync();
    world.pairs().first().map(|pair| pair.score)
}

#[test]
fn a_short_name_is_listed_with_its_score_and_reasons_and_both_sync() {
    let world = robert_and_bob();
    let [pair] = &world.assert_all([ROBERT, BOB, "Ann Smith"]).pairs()[..] else { panic!("not one pair") };
    assert_eq!(pair.records.each_ref().map(|it| it.source.as_str()), ["a", "b"]);
    assert!(pair.score >= 0.9);
    assert_says(pair, "similar given name, same family name, same e-mail, same number");
}

#[test]
fn typing_errors_a_changed_surname_and_a_name_alone_are_likely_within_one_system_too() {
    for [one, other] in [
        ["Margaret Whitlock; emails=[mw@example.org]", "Margaret Whitlcok; emails=[mw@example.org]"],
        ["Ann Roy; emails=[ann@example.org]; birthday=1990-02-03", "Ann Hale; emails=[ann@example.org]"],
        ["Lucy Ward; phones=[07700 900001]", "Lucy Ward"],
        ["Ann Lee; phones=[07700 900001/cell]", "Annie Lee; phones=[07700 900001]"],
        ["Mum; phones=[07700 900001/cell]", "Jane Ray; phones=[07700 900001]"],
        ["Lucy Ward; phones=[07700 900001]", "Ward, Lucy; phones=[+44 7700 900001]"],
        ["organization=Hill Taxis; phones=[0113 496 0000]", "Hill Taxis Ltd; phones=[0113 496 0000]"],
    ] {
        assert!(score(one, other).is_some(), "{one} and {other}");
    }
}

#[test]
fn housemates_are_not_listed() {
    for pair in [
        ["John Smith", "Mary Smith"],
        ["John Smith; birthday=1950-01-01", "John Smith; birthday=1985-05-05"],
        ["John Smith Sr.", "John Smith Jr."],
        ["Mr Sam Smith", "Mrs Sam Smith"],
    ] {
        let [one, other] =
            pair.map(|row| format!("{row}; phones=[0113 496 0000/home]; addresses=[{{street:4 High St}}]"));
        assert_eq!(score(&one, &other), None, "{pair:?}");
    }
}

#[test]
fn housemates_who_are_a_typing_error_apart_are_not_among_the_likeliest() {
    for pair in [
        ["Paul Neri", "Paula Neri"],
        ["Daniel Ray", "Danielle Ray"],
        ["Mario Rossi; birthday=1960-01-02", "Mario Rossi; birthday=1990-01-02"],
    ] {
        let [one, other] =
            pair.map(|row| format!("{row}; phones=[0113 496 0000/home]; emails=[us@example.org]"));
        assert!(score(&one, &other) <= Some(0.7), "{pair:?}");
    }
}

#[test]
fn two_that_differ_still_do_when_each_has_been_merged_into_another() {
    let world = World::ideal(2);
    for name in ["Rob", "Bob", "Robert", "Bobby"] {
        world.create("a", &format!("{name} Smith; emails=[rs@example.org]"));
    }
    world.settle().hub().keep_apart(USER, world.id("Rob Smith"), world.id("Bob Smith")).unwrap();
    world.merge("Robert Smith", "Rob Smith");
    world.merge("Bobby Smith", "Bob Smith");
    assert_eq!(world.settle().pairs(), []);
}

#[test]
fn namesakes_are_not_merged_through_a_card_that_has_only_their_name() {
    let world = World::ideal(2);
    for n in ["1", "2"] {
        world.create_as(
            "a",
            n,
            &format!("John Smith; emails=[j{n}@example.org]; phones=[0113 496 000{n}]; organization=Firm{n}"),
        );
    }
    world.create("a", "John Smith").settle().hub().merge(USER, &MergeOptions::above(0.6)).unwrap();
    world.settle().assert_count("a b", 2);
}

#[test]
fn a_merge_can_be_previewed_unites_the_values_everywhere_and_can_be_undone() {
    let world = robert_and_bob();
    let preview = world.only_looks(|hub| hub.dry_run_merge(USER, &MergeOptions::above(0.9)));
    let merge = world.merge("Robert Smith", "Bob Smith");
    assert_eq!((&preview.merged, preview.session), (&merge.merged, None));
    assert_says(&merge, "can be brought back");
    world.settle().assert_all([MERGED, "Ann Smith"]).assert_lost(["b: full_name=Bob Smith"]);
    assert_eq!(world.assert_in_step().assert_quiet().pairs(), []);
    world.undo_with(UndoOptions::new().session(merge.session.unwrap()));
    world.settle().assert_all([ROBERT, BOB, "Ann Smith"]).assert_in_step().assert_quiet();
}

#[test]
fn a_merge_that_is_undone_before_any_sync_writes_nothing() {
    let world = robert_and_bob();
    world.merge("Robert Smith", "Bob Smith");
    world.undo();
    world.sync().assert_wrote("a b c", 0).assert_all([ROBERT, BOB, "Ann Smith"]);
}

#[test]
fn an_edit_of_the_spare_row_that_the_hub_had_not_seen_is_not_lost() {
    let world = robert_and_bob();
    world.edit("b", "Bob Smith", "role=treasurer").merge("Robert Smith", "Bob Smith");
    world.settle().assert_in_step().assert_quiet();
    assert!(world.records("a").iter().any(|record| record.text("role") == Some("treasurer")));
}

#[test]
fn a_merge_moves_references_and_memberships() {
    let world = World::of(
        Domain::contacts().field("boss", Field::single().refers_to("contacts")),
        [ideal(), ideal()],
    );
    world.create("a", "Robert; uid=r").create("a", "Bob; uid=b").create("a", "Cy; boss=@Bob");
    world
        .create("a", "Choir; kind=group; members=[b]")
        .create("a", "Chess; kind=group; members=[r, b]")
        .settle();
    world.merge("Robert", "Bob");
    let groups = ["Choir; kind=group; members=[r]", "Chess; kind=group; members=[r]"];
    world.settle().assert_holds("a", ["Robert; uid=r", "Cy; boss=@Robert", groups[0], groups[1]]);
    let boss = world.folder("b").get(world.row("b", "Cy")).unwrap().get("boss").cloned();
    assert_eq!(boss, Some(Value::reference(world.row("b", "Robert"))));
    world.assert_in_step().assert_quiet();
}

#[test]
fn a_system_that_has_only_the_spare_row_keeps_that_row() {
    let world = World::ideal(2);
    world.bind("b", |binding| binding.receives(Operations::UPDATE | Operations::DELETE));
    world.create("a", ROBERT).create("b", BOB).settle();
    let merge = world.merge("Robert Smith", "Bob Smith");
    world.settle().assert_all([MERGED]).assert_quiet();
    assert_eq!(world.row("b", "Robert Smith"), "Bob Smith");
    world.undo_with(UndoOptions::new().session(merge.session.unwrap()));
    world.settle().assert_holds("a", [ROBERT, BOB]).assert_holds("b", [BOB]).assert_quiet();
}

#[test]
fn a_spare_row_that_cannot_be_deleted_is_named_and_does_not_come_back() {
    let world = robert_and_bob();
    world.bind("c", |binding| binding.receives(Operations::CREATE | Operations::UPDATE)).settle();
    assert_eq!(world.merge("Robert Smith", "Bob Smith").merged[0].stays_in, ["c"]);
    world.settle().scan().assert_holds("a b hub", [MERGED, "Ann Smith"]).assert_in_step().assert_quiet();
}

#[test]
fn two_that_are_said_to_differ_are_never_listed_or_merged_again() {
    let world = robert_and_bob();
    world.hub().keep_apart(USER, world.id("Bob Smith"), world.id("Robert Smith")).unwrap();
    assert_eq!(world.edit("c", "Bob Smith", "title=Dr").settle().scan().pairs(), []);
    assert_eq!(world.hub().merge(USER, &MergeOptions::above(0.5)).unwrap().merged, []);
}

#[test]
fn merging_all_above_a_score_takes_three_copies_and_holds_nothing() {
    let world = World::ideal(2);
    for copy in 0..3 {
        (0..30).for_each(|n| {
            _ = world.create_as(
                "a",
                &format!("{n}.{copy}"),
                &format!("P{n} Roy; emails=[p{n}@x.example]; c{copy}=1"),
            )
        });
    }
    assert_eq!(world.settle().hub().merge(USER, &MergeOptions::above(0.9)).unwrap().merged.len(), 60);
    world.settle().assert_count("a b hub", 30).assert_in_step().assert_lost([]).assert_quiet();
}

#[test]
fn a_card_that_is_like_both_a_father_and_his_son_does_not_make_one_of_them() {
    let (world, john) = (World::ideal(2), "John Smith; emails=[smiths@example.org]");
    world.create_as("a", "who", john).create_as("a", "father", &format!("{john}; birthday=1950-01-01"));
    world.create_as("a", "son", &format!("{john}; birthday=1985-05-05")).settle();
    let merge = world.hub().merge(USER, &MergeOptions::above(0.8)).unwrap();
    assert_eq!((merge.merged.len(), merge.left.len()), (1, 1), "{merge}");
    world.settle().assert_count("a b", 2);
}

#[test]
fn one_event_entered_twice_in_a_calendar_is_a_pair() {
    let (world, vet) = (World::of(Domain::calendar(), [ideal(), ideal()]), "Vet; start=2030-03-01T09:00:00Z");
    world.create_as("a", "1", vet).create_as("a", "2", &format!("{vet}; note=cat")).settle();
    world.hub().merge(USER, &MergeOptions::above(0.9)).unwrap();
    world.settle().assert_all([&format!("{vet}; note=cat")]).assert_quiet();
}

#[test]
fn a_merge_that_makes_no_sense_is_refused_with_its_cause() {
    let world = robert_and_bob();
    world.create("a", "Choir; kind=group").settle();
    let (bob, ann) = (world.id("Bob Smith"), world.id("Ann Smith"));
    let refusal = |options| world.hub().merge(USER, &options).unwrap_err();
    assert_says(refusal(MergeOptions::pair(bob, bob)), "one record");
    assert_says(refusal(MergeOptions::pair(bob, world.id("Choir"))), "is a group");
    assert_says(refusal(MergeOptions::above(90.0)), "from 0.5 to 1");
    assert_says(refusal(MergeOptions::above(f64::NAN)), "from 0.5 to 1");
    world.delete("a", "Ann Smith").settle();
    assert_says(refusal(MergeOptions::pair(bob, ann)), "no record");
}
