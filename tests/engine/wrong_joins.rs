//! Rows join when they are the same thing, and wait for a person when that is unclear.

use hubsync::memory::Fault;
use hubsync::report::{HeldJoin, HoldReason};
use hubsync::*;

use crate::world::*;

#[test]
fn a_name_with_any_shared_address_or_number_joins() {
    let world = World::ideal(2);
    world.create("a", "Ada King; emails=[one@x, two@x]").create("b", "ada  KING; emails=[TWO@x, three@x]");
    world.create("a", "Bob Bell; phones=[555 12]").create_as(
        "b",
        "2",
        "given_name=Bob; family_name=Bell; phones=[555-12]",
    );
    assert_eq!(world.sync().about("b").joined, 2);
    world.assert_count("a b hub", 2).assert_quiet();
}

#[test]
fn a_name_an_office_phone_or_a_family_address_alone_joins_no_one() {
    let world = World::ideal(2);
    world.create("a", "Ada; phones=[100]; emails=[family@x]").create("b", "Ada; phones=[200]");
    world.create("b", "Bob; phones=[100]").create("b", "Cy; emails=[family@x]");
    world.sync().assert_count("a b hub", 4).assert_quiet();
}

#[test]
fn blanks_and_stand_ins_never_match() {
    let b = limited("title", Limit::new().stand_in("Untitled"));
    let world = World::of(Domain::tasks(), [ideal(), b]);
    world
        .create("a", "Untitled; due=2030-02-01; uid= ; note=a")
        .create("b", "Untitled; due=2030-02-01; uid= ; note=b");
    world.sync().assert_count("a b hub", 2).assert_quiet();
}

#[test]
fn the_strongest_key_is_tried_first_across_all_rows() {
    let world = World::ideal(2);
    world.settings(|settings| settings.page_size = 1).create("a", "Ada; uid=1; emails=[ada@x]");
    world.create_as("b", "weak", "Ada; uid=2; emails=[ada@x]; note=weak").create_as(
        "b",
        "strong",
        "Ada; uid=1; note=strong",
    );
    world.sync().assert_count("a b hub", 2).assert_quiet();
    assert_eq!(world.folder("a").get("Ada").unwrap().text("note"), Some("strong"));
}

#[test]
fn a_record_with_a_live_row_in_that_system_is_no_candidate() {
    let world = World::ideal(2);
    world
        .create("a", "Ada; emails=[ada@x]")
        .settle()
        .create_as("b", "twin", "Ada; emails=[ada@x]; note=twin")
        .sync();
    world.assert_all(["Ada; emails=[ada@x]", "Ada; emails=[ada@x]; note=twin"]).assert_quiet();
}

#[test]
fn identical_rows_pair_off() {
    let world = World::ideal(2);
    for (system, id) in [("a", "1"), ("a", "2"), ("b", "1"), ("b", "2"), ("b", "3")] {
        world.create_as(system, id, "Ada");
    }
    world
        .sync()
        .assert_all(["Ada"; 3])
        .assert_wrote("b", 0)
        .edit("a", "2", "note=second")
        .sync()
        .assert_quiet();
    assert_eq!(world.folder("b").get("2").unwrap().text("note"), Some("second"));
}

#[test]
fn a_join_fills_blanks_unites_sets_and_ranks_differences() {
    let world = World::ideal(2);
    world
        .create("a", "Ada; uid=1; title=Dr; phones=[1]; note=a")
        .create("b", "Ada; uid=1; role=poet; phones=[2]; note=b");
    world.sync().assert_all(["Ada; uid=1; title=Dr; role=poet; phones=[1, 2]; note=a"]);
    world.assert_lost(["b: note=b"]).assert_quiet();
}

#[test]
fn keys_are_compared_within_declared_limits_and_the_cut_value_loses() {
    for (cut, whole) in [("a", "b"), ("b", "a")] {
        let system = |name| if name == cut { limited("full_name", Limit::new().chars(7)) } else { ideal() };
        let world = World::new([system("a"), system("b")]);
        let (short, long) = ("Augusta; emails=[ada@x]", "Augusta Ada King; emails=[ada@x]");
        world.create(cut, short).create(whole, long).sync();
        world
            .assert_holds(whole, [long])
            .assert_holds("hub", [long])
            .assert_holds(cut, [short])
            .assert_quiet();
    }
}

#[test]
fn a_new_row_that_matches_a_vanished_one_is_that_row() {
    for a in [ideal(), basic()] {
        let world = World::new([a, ideal()]);
        let copy = world.create("a", "Ada; uid=1; note=x").settle().row("b", "Ada");
        world.delete("a", "Ada").create_as("a", "new id", "Ada; uid=1; note=x").sync().assert_wrote("a b", 0);
        world.edit("b", "Ada", "note=y").sync().assert_all(["Ada; uid=1; note=y"]).assert_quiet();
        assert_eq!((world.row("a", "Ada"), world.row("b", "Ada")), ("new id".into(), copy));
    }
}

#[test]
fn a_row_edited_under_a_new_id_keeps_its_bases() {
    let world = World::ideal(2);
    world.create("b", "Ada; uid=1; note=x; role=x").settle().delete("b", "Ada");
    world.create_as("b", "new id", "Ada; uid=1; note=y").sync().assert_all(["Ada; uid=1; note=y"]);
    world.assert_lost([]).assert_quiet();
}

#[test]
fn a_link_outlasts_the_keys_that_made_it() {
    let world = World::ideal(2);
    world.create("a", "Ada; emails=[ada@x]").create("b", "Ada; emails=[ada@x]").settle();
    world.edit("b", "Ada", "Eve; emails=[eve@x]").sync().assert_all(["Eve; emails=[eve@x]"]).assert_quiet();
}

const POET: &str = "Ada; emails=[ada@x]; note=poet";
const PILOT: &str = "Ada; emails=[ada@x]; note=pilot";
const UNCLEAR: &str = "Ada; emails=[ada@x]; title=Dr";

fn ambiguous() -> (World, HeldJoin) {
    let world = World::ideal(2);
    world.create_as("a", "poet", POET).create_as("a", "pilot", PILOT).create("b", UNCLEAR).sync();
    let held = world.about("b").held_joins.samples.remove(0);
    (world, held)
}

#[test]
fn a_row_that_matches_different_records_is_held() {
    let (world, held) = ambiguous();
    assert_eq!((held.reason, held.candidates.len(), held.row.as_str()), (HoldReason::Ambiguous, 2, "Ada"));
    world.assert_holds("a hub", [POET, PILOT]).assert_holds("b", [UNCLEAR]).assert_quiet();
    assert_eq!(world.report().held_joins().count(), 1);
}

#[test]
fn a_held_row_can_be_called_one_of_its_candidates() {
    let (world, held) = ambiguous();
    world.hub().settle_join(USER, held.id, JoinDecision::Same(held.candidates[1].record)).unwrap();
    world.sync().assert_all([POET, &format!("{PILOT}; title=Dr")]).assert_quiet();
    assert!(matches!(world.hub().settle_join(USER, held.id, JoinDecision::Ignore), Err(Error::Stale(_))));
}

#[test]
fn a_held_row_can_be_called_different() {
    let (world, held) = ambiguous();
    world.hub().settle_join(USER, held.id, JoinDecision::Different).unwrap();
    world.sync().assert_all([POET, PILOT, UNCLEAR]).assert_quiet();
}

#[test]
fn a_held_row_can_be_ignored_for_good() {
    let (world, held) = ambiguous();
    world.hub().settle_join(USER, held.id, JoinDecision::Ignore).unwrap();
    world.sync().assert_holds("b", [POET, PILOT, UNCLEAR]).edit("b", "Ada", "note=edited").sync();
    assert!(world.assert_holds("a hub", [POET, PILOT]).assert_quiet().report().is_in_step());
}

#[test]
fn a_hold_ends_when_the_row_or_a_candidate_goes() {
    ambiguous().0.delete("b", "Ada").sync().assert_all([POET, PILOT]).assert_quiet();
    ambiguous().0.delete("a", "pilot").settle().assert_all([&format!("{POET}; title=Dr")]).assert_quiet();
}

#[test]
fn a_second_row_with_a_linked_identity_is_held_until_called_different() {
    let world = World::ideal(2);
    world
        .create("a", "Ada; uid=1")
        .settle()
        .create("a", "Eve; uid=1")
        .sync()
        .assert_holds("b", ["Ada; uid=1"]);
    let held = world.about("a").held_joins.samples.remove(0);
    let same = JoinDecision::Same(world.journal()[0].record);
    assert!(matches!(world.hub().settle_join(USER, held.id, same), Err(Error::Stale(_))));
    world.hub().settle_join(USER, held.id, JoinDecision::Different).unwrap();
    world.sync().assert_holds("b", ["Ada; uid=1", "Eve"]).assert_quiet();
}

#[test]
fn a_held_twin_takes_over_when_the_linked_row_goes() {
    let world = World::ideal(2);
    world.create("a", "Ada; uid=1").settle().create_as("a", "twin", "Ada; uid=1").sync();
    world.delete("a", "Ada").settle().assert_all(["Ada; uid=1"]).assert_quiet();
    assert!(world.report().is_in_step());
}

#[test]
fn a_held_twin_syncs_once_it_has_an_identity_of_its_own() {
    let world = World::ideal(2);
    world.create("a", "Ada; uid=1").create("a", "Eve; uid=1").settle().edit("a", "Eve", "uid=2").sync();
    world.assert_all(["Ada; uid=1", "Eve; uid=2"]).assert_quiet();
}

#[test]
fn three_systems_join_through_the_one_that_has_both_keys() {
    let rows = ["Ada; emails=[ada@x]", "Ada; emails=[ada@x]; phones=[1]", "Ada; phones=[1]"];
    for order in [[0, 1, 2], [1, 0, 2], [2, 1, 0]] {
        let world = World::ideal(3);
        ["a", "b", "c"].iter().zip(order).for_each(|(system, row)| _ = world.create(system, rows[row]));
        world.sync().assert_all([rows[1]]).assert_quiet();
    }
}

#[test]
fn rows_from_a_listing_that_broke_off_wait_for_the_rest() {
    let world = World::new([ideal(), ideal().page_size(1)]);
    world.create("a", "Ada; uid=1; emails=[ada@x]").create_as(
        "b",
        "weak",
        "Ada; uid=2; emails=[ada@x]; note=weak",
    );
    world.create_as("b", "strong", "Ada; uid=1; note=strong").fail("b", Fault::ListingAfter(1)).sync();
    world.assert_wrote("a b", 0).sync().assert_count("a b hub", 2).assert_quiet();
    assert_eq!(world.folder("a").get("Ada").unwrap().text("note"), Some("strong"));
}

#[test]
fn a_stand_in_loses_a_join_whatever_its_priority() {
    let world = World::new([limited("title", Limit::new().stand_in("None")), ideal()]);
    world.create("a", "Ada; uid=1; title=None").create("b", "Ada; uid=1; title=Dr").sync();
    world.assert_all(["Ada; uid=1; title=Dr"]).assert_lost([]).assert_quiet();
}

#[test]
fn rows_with_no_key_join_by_as_much_as_both_systems_can_hold() {
    for small in ["a", "b"] {
        let system =
            |name| if name == small { ideal().declares(|all| all.fields(["full_name"])) } else { ideal() };
        let world = World::new([system("a"), system("b")]);
        for name in ["a", "b"] {
            world.create(name, if name == small { "Ada" } else { "Ada; note=poet" });
        }
        world.sync().assert_holds("hub", ["Ada; note=poet"]).assert_wrote("a b", 0).assert_quiet();
    }
}

#[test]
fn a_system_whose_first_sight_of_a_record_comes_after_its_edit_still_joins() {
    let world = World::ideal(2);
    world.create("a", "Ada; uid=1").create("b", "Ada; uid=1").down("b").sync().edit("a", "Ada", "Eve").sync();
    world.up("b").sync().assert_all(["Eve; uid=1"]).assert_quiet();
}

#[test]
fn a_system_that_wins_a_join_takes_no_member_of_a_group_that_it_cannot_hold() {
    let a = ideal().declares(|all| all.fields(["uid", "title", "start"]));
    let world = World::of(Domain::calendar(), [a, ideal()]);
    world.create("b", "Talk; uid=1; start=2030-01-05; recurrence=weekly").down("a").sync();
    world.create("a", "Talk; uid=1; start=2030-01-06").up("a").sync();
    world.assert_holds("b hub", ["Talk; uid=1; start=2030-01-06; recurrence=weekly"]).assert_quiet();
}

#[test]
fn a_group_member_that_the_first_system_cannot_hold_survives_its_win() {
    let a = ideal().declares(|all| all.fields(["uid", "title", "start"]));
    let world = World::of(Domain::calendar(), [a, ideal()]);
    world
        .create("a", "Talk; uid=1; start=2030-01-06")
        .create("b", "Talk; uid=1; start=2030-01-05; recurrence=weekly");
    world.sync().assert_holds("b hub", ["Talk; uid=1; start=2030-01-06; recurrence=weekly"]).assert_quiet();
}

#[test]
fn a_join_gives_a_record_the_identity_that_it_lacked() {
    let world = World::ideal(3);
    world.create("a", "Ada; emails=[ada@x]").create("b", "Ada; uid=1; emails=[ada@x]").sync();
    world.assert_holds("b c hub", ["Ada; uid=1; emails=[ada@x]"]).assert_wrote("a", 0).assert_quiet();
}

#[test]
fn a_weaker_key_chooses_among_the_matches_of_a_stronger_one() {
    let world = World::ideal(2);
    let pilot = format!("{PILOT}; phones=[1]");
    world
        .create_as("a", "poet", POET)
        .create_as("a", "pilot", &pilot)
        .create("b", "Ada; emails=[ada@x]; phones=[1]");
    world.sync().assert_all([POET, &pilot]).assert_quiet();
}

#[test]
fn a_cut_value_that_joins_later_loses_whatever_its_priority() {
    let world = World::new([limited("note", Limit::new().chars(3)), ideal()]);
    let (cut, whole) = ("Ada; uid=1; note=eng", "Ada; uid=1; note=engines");
    world.create("a", cut).create("b", whole).down("a").sync().up("a").sync();
    world.assert_holds("b hub", [whole]).assert_holds("a", [cut]).assert_lost([]).assert_quiet();
}

#[test]
fn a_system_that_joins_without_a_field_lends_its_priority_to_no_value_of_it() {
    let a = ideal().declares(|capabilities| capabilities.fields(["full_name", "uid"]));
    let world = World::new([a, ideal(), ideal()]);
    world.down("a").create("c", "Ada; uid=1; note=0").settle().down("b").edit("c", "Ada", "note=c").sync();
    assert_eq!(world.create("a", "Ada; uid=1").up("a").sync().about("a").joined, 1);
    world.edit("b", "Ada", "note=b").up("b").sync().assert_holds("b c hub", ["Ada; uid=1; note=b"]);
    world.assert_holds("a", ["Ada; uid=1"]).assert_lost(["c: note=c"]).assert_quiet();
}
