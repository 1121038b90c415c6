//! Histories that the simulator found, in which several rare things meet.

use hubsync::config::{FieldMap, Operations, When};
use hubsync::memory::Fault;
use hubsync::store::Event;
use hubsync::*;

use crate::spies::Shared;
use crate::world::*;

const WHOLE: &str = "Ada; emails=[ada@x]; note=engines";
const CUT: &str = "Ada; emails=[ada@x]; note=eng";

/// `b` has no versions, and holds the hub's `020 7946 0001` as `+4420 7946 0001`, by a create or by an update.
fn with_a_renamed_number() -> [World; 2] {
    let rename = |phone: &Value| {
        let number = phone.unlabelled().as_text().unwrap().replace("020", "+4420");
        match phone.label().and_then(Value::as_text) {
            Some(label) => Value::labelled(number, label),
            None => number.into(),
        }
    };
    [false, true].map(|is_update| {
        let b = basic().alters(move |row| {
            drop(row.insert("phones", Value::list(row.elements("phones").iter().map(rename))))
        });
        let world = World::new([ideal(), b]);
        world.create("a", "Ada; phones=[555/cell]");
        if is_update {
            world.settle();
        }
        world.edit("a", "Ada", "phones=[555/cell, 020 7946 0001/home]").sync().assert_wrote("b", 1);
        world.sync().assert_holds("b", ["Ada; phones=[555/cell, +4420 7946 0001/home]"]);
        world
    })
}

#[test]
fn removing_a_number_that_was_renamed_removes_the_hubs() {
    for world in with_a_renamed_number() {
        world.edit("b", "Ada", "phones=[555/cell]").sync();
        world.assert_all(["Ada; phones=[555/cell]"]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn relabelling_a_number_that_was_renamed_keeps_the_hubs_spelling() {
    for world in with_a_renamed_number() {
        world.edit("b", "Ada", "phones=[555/cell, +4420 7946 0001/work]").sync();
        world.assert_holds("a hub", ["Ada; phones=[555/cell, 020 7946 0001/work]"]);
        world
            .assert_holds("b", ["Ada; phones=[555/cell, +4420 7946 0001/work]"])
            .assert_lost([])
            .assert_quiet();
    }
}

#[test]
fn an_edit_made_elsewhere_stands_when_an_edited_copy_is_known_only_by_a_key() {
    for (home, away) in [("a", "b"), ("b", "a")] {
        let world = World::new([ideal().assigns_ids(), ideal().assigns_ids()]);
        world.create(home, "Ada; emails=[ada@x]; title=Dr").fail(away, Fault::ReplyLostAfter(1)).sync();
        world.edit(away, "Ada", "note=poet").edit(home, "Ada", "title=Lady").sync();
        world.assert_all(["Ada; emails=[ada@x]; title=Lady; note=poet"]).assert_lost([]);
        world.assert_in_step().assert_quiet();
    }
}

#[test]
fn the_uid_given_to_a_copy_that_is_known_only_by_a_key_stays_out_of_the_hub() {
    for a in [ideal().assigns_ids(), basic()] {
        let world = World::new([a.adds_default("uid", "theirs"), ideal()]);
        world.create("b", "Ada; emails=[ada@x]; title=Dr; note=poet");
        world.fail("a", Fault::ReplyLostAfter(1)).sync();
        world.edit("a", "Ada", "note=own").edit("b", "Ada", "title=Lady").sync();
        world.assert_holds("b hub", ["Ada; emails=[ada@x]; title=Lady; note=poet"]);
        // This system has never been seen to keep a note, so the edit cannot be told from its doing.
        world.assert_holds("a", ["Ada; emails=[ada@x]; title=Lady; note=own; uid=theirs"]);
        world.assert_set_aside(["a: note=own"]).assert_lost([]).assert_in_step().assert_quiet();
    }
}

#[test]
fn a_keyed_create_that_never_landed_is_not_repeated_beside_a_users_own_row() {
    let world = World::ideal(2);
    world.create("a", "Ada; emails=[ada@x]; title=Dr").fail("b", Fault::ReplyLostAfter(0)).sync();
    world.assert_holds("b", []).create("b", "Ada; emails=[ada@x]; note=poet");
    world.sync().recover().assert_holds("a hub", ["Ada; emails=[ada@x]; title=Dr; note=poet"]);
    // The row may also be our copy, with its title cleared.
    world.assert_holds("b", ["Ada; emails=[ada@x]; note=poet"]).assert_set_aside(["b: title="]);
    world.assert_lost([]).assert_in_step().assert_quiet();
}

#[test]
fn a_copy_that_lands_after_it_was_given_up_but_before_another_is_made_is_adopted() {
    for a in [ideal().assigns_ids(), basic()] {
        let world = World::new([a.cuts("note", 3), ideal()]);
        world.create("b", WHOLE).fail("a", Fault::Late).sync();
        world.wait(HOUR).fail("a", Fault::Answer(Outcome::RetryLater(Some(HOUR)))).sync();
        assert_eq!(world.assert_wrote("a", 1).assert_holds("a", []).about("a").in_doubt, 0);
        world.system("a").land_late_writes();
        world.sync().assert_in_step().recover().assert_holds("a", [CUT]).assert_holds("b hub", [WHOLE]);
        world.assert_lost([]).assert_in_step().assert_quiet();
    }
}

/// `a` has the best priority, takes no deletes, and holds a cut copy of `b`'s record.
fn with_a_cut_copy_that_cannot_be_deleted() -> [World; 2] {
    [ideal(), basic()].map(|a| {
        let world = World::new([a.cuts("note", 3), ideal(), ideal()]);
        world.bind("a", |binding| binding.receives(Operations::CREATE | Operations::UPDATE));
        world.create("b", WHOLE).settle().assert_holds("a", [CUT]);
        world
    })
}

#[test]
fn a_lingering_record_brought_back_by_an_edit_to_its_cut_copy_has_its_text_whole() {
    for world in with_a_cut_copy_that_cannot_be_deleted() {
        world.down("c").delete("b", "Ada").settle().assert_holds("b hub", []);
        let whole = format!("{WHOLE}; title=Dr");
        world.edit("a", "Ada", "title=Dr").sync().assert_holds("b hub", [&whole]);
        world.up("c").sync().assert_holds("b c hub", [&whole]);
        world.assert_holds("a", [&format!("{CUT}; title=Dr")]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn a_cut_copy_that_outlived_its_record_joins_it_when_entered_anew_and_spreads_no_damage() {
    for world in with_a_cut_copy_that_cannot_be_deleted() {
        let copy = world.row("a", "Ada");
        world.delete("b", "Ada").settle().assert_holds("b c hub", []);
        world.create_as("b", "anew", WHOLE).sync().assert_holds("b c hub", [WHOLE]).assert_holds("a", [CUT]);
        world.edit("a", "Ada", "role=poet").sync().assert_holds("b c hub", [&format!("{WHOLE}; role=poet")]);
        assert_eq!(world.assert_lost([]).assert_in_step().assert_quiet().row("a", "Ada"), copy);
    }
}

#[test]
fn a_change_to_one_member_of_a_group_that_lands_late_undoes_no_half_of_a_users_edit() {
    for versions in [Versions::None, Versions::Unchecked] {
        let world = World::of(Domain::calendar(), [ideal(), ideal().versions(versions)]);
        world.create("a", "Talk; start=2030-01-05; end=2030-01-06").settle();
        world.edit("a", "Talk", "end=2030-01-07").fail("b", Fault::Late).sync();
        let moved = "Talk; start=2030-02-01; end=2030-02-02";
        world.edit("b", "Talk", moved).sync().assert_all([moved]).system("b").land_late_writes();
        assert_eq!(world.records("b")[0].get("end"), Some(&crate::notation::value("2030-01-07")));
        world.sync().assert_all([moved]).recover().assert_all([moved]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn a_keyed_create_that_lands_after_its_repeat_was_deleted_and_an_edit_beat_that_leaves_one_row() {
    let world = World::ideal(2);
    world.create("a", "Ada").fail("b", Fault::Late).sync().assert_wrote("b", 2).assert_all(["Ada"]);
    world.delete("b", "Ada").edit("a", "Ada", "note=poet").sync();
    assert_eq!(world.about("b").undeleted.samples, ["Ada"]);
    world.system("b").land_late_writes();
    world.sync().assert_all(["Ada; note=poet"]).recover().assert_all(["Ada; note=poet"]);
    world.assert_lost([]).assert_in_step().assert_quiet();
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

const FIVE: [&str; 5] = ["Ada", "Bob", "Cy", "Di", "Ed"];

/// Gives five synced rows in `a` a note each. Returns the token that the hub had before that.
fn note_five_rows(world: &World) -> String {
    let token: Shared<String> = Shared::default();
    let seen = token.clone();
    FIVE.iter().fold(world, |_, name| world.create("a", name)).settle();
    world.system("a").on_poll(move |state, _| seen.set(state.text("change").unwrap().into()));
    FIVE.iter().fold(world.sync().up("a"), |_, name| world.edit("a", name, "note=brief"));
    token.get()
}

/// Takes the notes back. The feed gives net changes, so from `token` it has nothing to report.
fn revert_five_rows(world: &World, token: String) -> &World {
    world.system("a").on_poll(move |state, page| {
        if state.text("change") == Some(&token) {
            page.changes.clear();
        }
    });
    FIVE.iter().fold(world, |_, name| world.edit("a", name, "note="))
}

fn notes_in_the_hub(world: &World) -> usize {
    world.records("hub").iter().filter(|record| record.get("note").is_some()).count()
}

#[test]
fn no_part_of_a_large_page_is_committed_ahead_of_its_token_so_an_unreported_revert_is_not_missed() {
    for commits in 0.. {
        let world = World::ideal(2);
        world.settings(|settings| settings.hold_clears = false);
        let token = note_five_rows(world.settings(|settings| settings.page_size = 2));
        world.store.commits_left.set(Some(commits));
        let has_finished = world.try_sync(&SyncOptions::new()).is_ok();
        world.store.commits_left.set(None);
        assert!(matches!(notes_in_the_hub(&world), 0 | 5), "half a page after {commits} commits");
        revert_five_rows(&world, token).recover().assert_all(FIVE).assert_lost([]).assert_quiet();
        if has_finished {
            break;
        }
    }
}

#[test]
fn a_scan_that_is_cut_short_is_repeated_so_an_unreported_revert_is_not_missed() {
    let world = World::new([ideal().page_size(2), ideal()]);
    let token = note_five_rows(&world);
    assert_eq!(notes_in_the_hub(world.fail("a", Fault::ListingAfter(1)).scan()), 2);
    assert_eq!(revert_five_rows(&world, token).sync().calls("a.list"), 3);
    world.assert_all(FIVE).assert_lost([]).assert_quiet();
}

#[test]
fn a_stale_row_restored_while_its_replacement_is_in_doubt_is_in_conflict_with_the_edit() {
    // The row may as well be our copy, edited since. That edit would be the later one, so it wins.
    let cases = [("b", "a", "note=old", "a: note=new"), ("a", "b", "note=old", "b: note=new")];
    for (deleter, editor, kept, lost) in cases {
        for system in [ideal, || ideal().assigns_ids()] {
            let (world, old) = (World::new([system(), system()]), "Ada; uid=1; title=Dr; note=old");
            let row = world.create("a", old).settle().row(deleter, "Ada");
            world.delete(deleter, "Ada").edit(editor, "Ada", "note=new");
            assert_eq!(world.fail(deleter, Fault::ReplyLostAfter(0)).sync().about(deleter).in_doubt, 1);
            let ada = format!("Ada; uid=1; title=Dr; {kept}");
            world.create_as(deleter, row.as_str(), old).sync().assert_all([&ada]);
            world.recover().assert_all([&ada]).assert_lost([lost]).assert_in_step().assert_quiet();
        }
    }
}

#[test]
fn a_row_restored_where_deletes_are_not_given_nor_creates_taken_is_sent_what_it_missed() {
    for b in [ideal(), basic()] {
        let world = World::new([ideal(), b]);
        world.bind("b", |binding| {
            binding
                .gives(Operations::ALL.without(Operations::DELETE))
                .receives(Operations::ALL.without(Operations::CREATE))
        });
        world.create("b", "Ada; note=old; role=x").settle().delete("b", "Ada").settle();
        world.edit("a", "Ada", "note=new; title=Dr; role=").settle().assert_holds("b", []);
        world.create("b", "Ada; note=old; role=x").sync().assert_all(["Ada; note=new; title=Dr"]);
        world.assert_lost([]).assert_quiet();
    }
}

#[test]
fn a_row_that_gets_a_new_id_outside_its_date_window_is_not_deleted_and_goes_on_syncing() {
    for a in [ideal(), basic()] {
        let (world, talk) = (World::of(Domain::calendar(), [a, ideal()]), "Talk; uid=1; start=2030-01-05");
        world.filter("a", Filter::after("start", When::days_ago(7)));
        let copy = world.create("a", talk).settle().wait(DAY * 30).sync().row("b", "Talk");
        world.delete("a", "Talk").create_as("a", "moved", talk).sync().assert_all([talk]);
        world.assert_wrote("a b", 0).edit("a", "Talk", "note=slides").edit("b", "Talk", "location=Hall");
        world.sync().assert_all([&format!("{talk}; note=slides; location=Hall")]);
        assert!(!world.journal().iter().any(|entry| matches!(entry.event, Event::Deleted { .. })));
        assert_eq!((world.row("a", "Talk"), world.row("b", "Talk")), ("moved".into(), copy));
        world.assert_lost([]).assert_quiet();
    }
}

#[test]
fn a_new_revision_of_a_mapping_does_not_spread_what_the_best_system_had_cut() {
    let note = |revision| {
        FieldMap::new("note").convert(revision, |theirs| Some(theirs.clone()), |hub| Some(hub.clone()))
    };
    for a in [ideal().cuts("note", 3), basic().cuts("note", 3), limited("note", Limit::new().chars(3))] {
        let world = World::new([a, ideal()]);
        world.map("a", note(1)).create("b", WHOLE).settle().map("a", note(2)).sync();
        world.assert_holds("b hub", [WHOLE]).assert_holds("a", [CUT]).assert_lost([]).assert_quiet();
    }
}
