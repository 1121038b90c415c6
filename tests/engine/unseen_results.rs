//! The hub first sees what became of a write when a user may have been there too. Nothing is overwritten on a guess.

use hubsync::memory::Fault;
use hubsync::operator::Cause;
use hubsync::*;

use crate::world::*;

/// A system with versions that does not say that it is exact, although it is.
fn modest() -> MemoryConnector {
    ideal().declares(|_| Capabilities::new().versions(Versions::Repeating).keyed_creates())
}

/// A system that stores notes in capitals, and whose adapter knows it.
fn predictable() -> MemoryConnector {
    fn shout(row: &mut Record) {
        let note = row.text("note").map(str::to_uppercase);
        note.into_iter().for_each(|note| drop(row.insert("note", note)));
    }
    let predict = |row: &Record| {
        let mut row = row.clone();
        shout(&mut row);
        Some(row)
    };
    modest().alters(shout).declares(|all| all.as_stored(predict))
}

/// The hub has written this change to `b`, and crashed before it could note that.
fn after_a_crash(b: MemoryConnector, ada: &str, change: &str) -> World {
    let world = World::new([ideal(), b]);
    world.create("a", ada).settle().edit("a", "Ada", change).crash_after_writing("b");
    world
}

#[test]
fn an_edit_made_after_a_crash_spreads_whatever_its_priority_and_what_it_replaced_is_shown() {
    for b in [ideal(), modest(), basic(), predictable()] {
        let world = after_a_crash(b, "Ada; role=first", "role=second");
        world.edit("b", "Ada", "role=typed").wait(HOUR).sync().assert_all(["Ada; role=typed"]);
        assert_eq!(world.about("b").conflicts.samples[0].lost, Some("second".into()));
        world.recover().assert_set_aside([]).assert_quiet();
    }
}

#[test]
fn where_the_adapter_knows_what_it_stores_even_a_cut_or_a_clear_is_an_edit() {
    for (typed, ada) in [("note=SEC", "Ada; note=SEC"), ("note=", "Ada")] {
        let world = after_a_crash(predictable(), "Ada; note=first", "note=second");
        world.edit("b", "Ada", typed).recover().assert_all([ada]).assert_quiet();
    }
}

#[test]
fn what_the_adapter_predicts_is_no_edit() {
    let world = after_a_crash(predictable(), "Ada; note=first", "note=second");
    world.recover().assert_holds("a hub", ["Ada; note=second"]).assert_holds("b", ["Ada; note=SECOND"]);
    world.assert_lost([]).assert_set_aside([]).assert_quiet();
}

#[test]
fn a_cut_a_respelling_or_a_clear_stays_on_both_sides_until_a_person_takes_it() {
    for (typed, ada) in
        [("note=sec", "Ada; note=sec"), ("note=Second!", "Ada; note=Second!"), ("note=", "Ada")]
    {
        let world = after_a_crash(modest(), "Ada; note=first", "note=second");
        world.edit("b", "Ada", typed).wait(HOUR).sync().assert_wrote("a b", 0);
        assert!(world.report().to_string().contains("left as found: Ada"), "{}", world.report());
        world.recover().assert_holds("a hub", ["Ada; note=second"]).assert_holds("b", [ada]).assert_quiet();
        let found = world.hub().verify(USER).unwrap().to_string();
        assert!(found.contains(&Cause::Unconfirmed.to_string()), "{found}");

        let left = world.hub().conflicts(USER, 1).unwrap().conflicts.remove(0);
        world.hub().bring_back(USER, left.id).unwrap();
        world.sync().assert_all([ada]).edit("a", "Ada", "note=third").sync().assert_lost([]);
    }
}

#[test]
fn a_value_that_was_left_as_found_is_written_over_only_in_a_conflict_that_is_shown() {
    for (change, lost) in [("note=third", "b: note=sec"), ("emails=[ada@x/work]", "b: emails=ada@x (ho)")] {
        let world = after_a_crash(
            modest(),
            "Ada; note=first; emails=[ada@x]",
            "note=second; emails=[ada@x/home, two@x]",
        );
        world.edit("b", "Ada", "note=sec; emails=[ada@x/ho, two@x]").recover();
        world.edit("a", "Ada", "title=Dr").sync().assert_lost([]);
        world.edit("a", "Ada", change).sync().assert_lost([lost]);
        assert_eq!(world.about("b").conflicts.count, 1);
    }
}

#[test]
fn a_delete_elsewhere_shows_the_value_that_it_takes_with_it() {
    let world = after_a_crash(modest(), "Ada; note=first", "note=second");
    world.edit("b", "Ada", "note=sec").recover().delete("a", "Ada").sync();
    world.assert_all([]).assert_lost(["b: note=sec"]);
}

#[test]
fn a_change_to_one_element_puts_back_no_other_that_a_user_may_have_removed() {
    let world = World::new([ideal(), basic()]);
    let (folder, row) =
        (world.create("a", "Ada; emails=[one@x]").settle().folder("b"), world.row("b", "Ada"));
    world.system("b").on_write(move |_| drop(folder.edit(&row, [("emails", Value::list(["two@x"]))])));
    world.edit("a", "Ada", "emails=[one@x, two@x]").sync().up("b");
    world.edit("a", "Ada", "emails=[one@x, two@x, three@x]").sync();
    world.assert_holds("b", ["Ada; emails=[two@x, three@x]"]).assert_lost([]).assert_quiet();
}

#[test]
fn an_edit_during_a_batch_of_writes_is_judged_by_what_the_system_did_with_the_rest() {
    let world = World::new([ideal(), modest()]);
    let (folder, row) = (world.crowd("a", 3).settle().folder("b"), world.row("b", "P0"));
    world.system("b").on_write(move |_| drop(folder.edit(&row, [("role", "phone")])));
    ["P0", "P1", "P2"].iter().fold(&world, |_, name| world.edit("a", name, "role=laptop")).sync().up("b");
    let rest = ["P1; emails=[p1@example.org]; role=laptop", "P2; emails=[p2@example.org]; role=laptop"];
    world
        .assert_all(["P0; emails=[p0@example.org]; role=phone", rest[0], rest[1]])
        .assert_lost([])
        .assert_quiet();
}

#[test]
fn a_system_that_has_rewritten_a_field_before_is_not_trusted_in_it() {
    let b =
        modest().alters(|row| drop((row.text("role") == Some("boss")).then(|| row.insert("role", "chief"))));
    let world = World::new([ideal(), b]);
    world.create("a", "Ada; role=poet").create("a", "Bob; role=boss").settle();
    world.edit("a", "Ada", "role=boss").crash_after_writing("b").recover();
    world.assert_holds("a hub", ["Ada; role=boss", "Bob; role=boss"]).assert_quiet();
}

#[test]
fn a_default_that_a_system_is_known_to_add_is_neither_taken_nor_reported() {
    let world = World::new([ideal(), basic().adds_default("role", "staff")]);
    world.create("a", "Ada").create("a", "Bob").sync().assert_set_aside([]);
    world.edit("a", "Ada", "role=poet").sync().edit("a", "Ada", "role=").sync();
    world.assert_holds("a hub", ["Ada", "Bob"]).assert_set_aside([]).assert_lost([]).assert_quiet();
}

#[test]
fn a_system_that_cuts_or_drops_every_write_makes_no_conflicts() {
    let world = World::new([ideal(), basic().cuts("note", 3).drops("role")]);
    world.create("a", "Ada; note=first; role=poet").sync().edit("a", "Ada", "note=second; role=Dr").sync();
    world.assert_holds("b", ["Ada; note=sec"]).assert_lost([]).assert_quiet();
}

#[test]
fn what_a_system_changes_on_purpose_in_answer_to_a_write_spreads() {
    let resets =
        |row: &mut Record| drop((row.text("location") == Some("Hall")).then(|| row.insert("reply", "none")));
    for b in [modest(), basic()] {
        let b = b.alters(resets).declares(|all| all.reactions(["reply"]));
        let world = World::of(Domain::calendar(), [ideal(), b]);
        world.create("a", "Talk; reply=yes").settle().edit("a", "Talk", "location=Hall").sync();
        world.assert_all(["Talk; location=Hall; reply=none"]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn a_text_shortened_to_just_the_declared_limit_is_reported() {
    let world = World::new([ideal(), limited("note", Limit::new().chars(3))]);
    world.create("b", "Ada; note=engines").settle().edit("b", "Ada", "note=eng").sync();
    assert_eq!(world.about("b").unconfirmed.samples[0].fields, ["note"]);
    world.assert_holds("a hub", ["Ada; note=engines"]).assert_set_aside(["b: note=eng"]).assert_quiet();
}

#[test]
fn a_field_cleared_in_a_copy_whose_create_was_unanswered_is_not_written_back() {
    for b in [ideal(), ideal().assigns_ids(), basic()] {
        let world = World::new([ideal(), b]);
        world.create("a", "Ada; uid=1; note=poet; title=Dr").fail("b", Fault::ReplyLostAfter(1)).sync();
        world.edit("b", "Ada", "note=").recover().assert_holds("b", ["Ada; uid=1; title=Dr"]).assert_quiet();
    }
}

#[test]
fn edits_and_a_delete_of_new_copies_spread_although_the_disk_filled_as_they_were_made() {
    for b in [ideal(), modest(), predictable(), basic()] {
        let world = World::new([ideal(), b]);
        let is_full = world.store.has_no_room_for_entries.clone();
        world.system("b").on_write(move |_| is_full.set(true));
        ["Ada", "Bob", "Cy"].iter().fold(&world, |_, name| world.create("a", &format!("{name}; role=poet")));
        assert!(matches!(world.try_sync(&SyncOptions::new()), Err(Error::Store(_))));
        world.up("b").store.has_no_room_for_entries.set(false);

        world.edit("b", "Ada", "Eve; role=judge").delete("b", "Bob").edit("b", "Cy", "title=Dr").sync();
        world.assert_all(["Eve; role=judge", "Cy; role=poet; title=Dr"]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn an_edit_of_a_respelt_element_whose_arrival_was_not_seen_does_not_double_it() {
    fn respell(row: &mut Record) {
        let respelt = |email: &Value| {
            let address = email.unlabelled().as_text().unwrap().replace("a.b@", "ab@");
            email
                .label()
                .and_then(Value::as_text)
                .map_or_else(|| address.as_str().into(), |label| Value::labelled(&*address, label))
        };
        let emails = Vec::from_iter(row.elements("emails").iter().map(respelt));
        row.insert("emails", Value::list(emails));
    }
    let predict = |row: &Record| {
        let mut row = row.clone();
        respell(&mut row);
        Some(row)
    };
    let b = modest().alters(respell).declares(|all| all.as_stored(predict));
    let world = after_a_crash(b, "Ada; emails=[ada@x]", "emails=[ada@x, a.b@x]");
    let typed = Value::list([Value::from("ada@x"), Value::labelled("ab@x", "work")]);
    world.folder("b").edit(world.row("b", "Ada"), Patch::from_iter([("emails", Some(typed))]));
    let ada = world.recover().records("hub").remove(0);
    assert_eq!(ada.elements("emails")[1..], [Value::labelled("a.b@x", "work")]);
}
