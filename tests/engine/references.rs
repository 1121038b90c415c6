//! A reference must point at the same record in every system, in that system's own ids.

use hubsync::config::{ElementKey, Field};
use hubsync::*;

use crate::world::*;

fn people(b: MemoryConnector) -> World {
    let friends = Field::set(ElementKey::Whole).refers_to("contacts");
    let domain =
        Domain::contacts().field("boss", Field::single().refers_to("contacts")).field("friends", friends);
    World::of(domain, [ideal(), b])
}

#[track_caller]
fn assert_boss(world: &World, system: &str, name: &str, boss: Option<&str>) {
    let row = world.folder(system).get(world.row(system, name)).unwrap();
    assert_eq!(
        row.get("boss"),
        boss.map(|boss| Value::reference(world.row(system, boss))).as_ref(),
        "{name}"
    );
}

#[test]
fn references_are_translated_in_any_order_and_across_pages() {
    for rows in [["Ada; boss=@Bob", "Bob; boss=@Cy", "Cy"], ["Cy", "Bob; boss=@Cy", "Ada; boss=@Bob"]] {
        for (b, page) in [(ideal(), 1000), (ideal(), 1), (basic(), 1000)] {
            let world = people(b);
            rows.iter().for_each(|row| _ = world.create("a", row));
            world.settings(|settings| settings.page_size = page).sync().assert_wrote("a", 0);
            assert_boss(&world, "b", "Ada", Some("Bob"));
            assert_boss(&world, "b", "Bob", Some("Cy"));
            world.assert_quiet();
        }
    }
}

#[test]
fn cycles_and_references_to_oneself_arrive() {
    let world = people(ideal().assigns_ids());
    world.create("a", "Ada; boss=@Bob").create("a", "Bob; boss=@Ada").create("a", "Cy; boss=@Cy").sync();
    for (name, boss) in [("Ada", "Bob"), ("Bob", "Ada"), ("Cy", "Cy")] {
        assert_boss(&world, "b", name, Some(boss));
    }
    world.assert_quiet();
}

#[test]
fn a_reference_given_as_text_is_edited_and_cleared() {
    let world = people(ideal());
    world.create("a", "Ada").create("a", "Bob").settle();
    world.edit("b", "Ada", &format!("boss={}", world.row("b", "Bob"))).sync().assert_quiet();
    assert_boss(&world, "a", "Ada", Some("Bob"));
    world.edit("b", "Ada", "boss=").sync().assert_all(["Ada", "Bob"]).assert_quiet();
}

#[test]
fn a_set_of_references_merges_by_element() {
    let world = people(ideal());
    world.create("a", "Ada").create("a", "Bob").create("a", "Cy").settle().edit("a", "Ada", "friends=[@Bob]");
    world.edit("b", "Ada", &format!("friends=[@{}]", world.row("b", "Cy"))).sync();
    world.assert_holds("a", ["Ada; friends=[@Bob, @Cy]", "Bob", "Cy"]).assert_lost([]).assert_quiet();
}

#[test]
fn a_reference_to_an_unknown_row_waits_for_that_row() {
    let world = people(ideal());
    world.create("a", "Ada; boss=@Bob").sync().assert_holds("b", ["Ada"]).assert_quiet();
    world.edit("b", "Ada", "note=poet").sync().assert_holds("a", ["Ada; boss=@Bob; note=poet"]);
    world.create("a", "Bob").sync().assert_quiet();
    assert_boss(&world, "b", "Ada", Some("Bob"));
}

#[test]
fn a_reference_to_a_record_that_a_system_lacks_is_not_sent_and_not_lost() {
    let world = people(ideal());
    world
        .filter("b", !Filter::equals("note", "hidden"))
        .create("a", "Ada; boss=@Bob")
        .create("a", "Bob; note=hidden");
    world.sync().assert_holds("b", ["Ada"]).edit("b", "Ada", "title=Dr").sync().assert_quiet();
    assert_boss(&world, "a", "Ada", Some("Bob"));
    assert_boss(world.edit("a", "Bob", "note=").sync().assert_quiet(), "b", "Ada", Some("Bob"));
}

#[test]
fn a_reference_follows_a_row_that_is_made_again_under_a_new_id() {
    let world = people(ideal().assigns_ids());
    world.create("a", "Ada; boss=@Bob").create("a", "Bob").settle();
    world.delete("b", "Bob").edit("a", "Bob", "note=back").settle().assert_quiet();
    assert_boss(&world, "a", "Ada", Some("Bob"));
    assert_boss(&world, "b", "Ada", Some("Bob"));
}

#[test]
fn joined_rows_that_refer_to_the_same_record_do_not_conflict() {
    let world = people(ideal());
    world.create("a", "Ada; uid=1; boss=@Bob").create("a", "Bob; uid=2");
    world.create_as("b", "x", "Ada; uid=1; boss=@y").create_as("b", "y", "Bob; uid=2");
    world.sync().assert_wrote("a b", 0).assert_lost([]).assert_quiet();
}

#[test]
fn a_reference_crosses_domains_whichever_is_synced_first() {
    for priority in [0, 9] {
        let domain = Domain::contacts().priority(5).field("firm", Field::single().refers_to("firms"));
        let world = World::ideal(2);
        world.configure(|config| config.domains = vec![domain, Domain::new("firms").priority(priority)]);
        world.system("a").folder(USER, "firms").put("acme", [("name", "Acme")]);
        world.create("a", "Ada; firm=@acme").sync();
        let acme = world.system("b").folder(USER, "firms").find("name", "Acme").unwrap();
        world.assert_holds("b", [&format!("Ada; firm=@{acme}")]).assert_quiet();
        assert_eq!(world.report().contexts[0].domain, if priority == 0 { "firms" } else { "contacts" });
    }
}

#[test]
fn deleting_a_record_that_others_refer_to_leaves_them_and_goes_quiet() {
    let world = people(ideal());
    world.create("a", "Ada; boss=@Bob").create("a", "Bob").settle().delete("b", "Bob").settle();
    world.edit("b", "Ada", "note=poet").sync().assert_count("a b hub", 1).assert_quiet();
    assert!(world.records("a")[0].get("boss").is_none_or(|boss| *boss == Value::reference("Bob")));
}

#[test]
fn a_target_that_moves_to_a_new_id_changes_nothing_elsewhere() {
    let world = people(ideal());
    world.create("a", "Ada; boss=@Bob").create("a", "Bob; uid=2").settle();
    world.delete("a", "Bob").create_as("a", "new", "Bob; uid=2").edit("a", "Ada", "boss=@new").sync();
    assert_boss(world.assert_wrote("a b", 0).assert_lost([]).assert_quiet(), "b", "Ada", Some("Bob"));
}

#[test]
fn references_arrive_after_a_crash_between_the_creates_and_the_updates() {
    for b in [ideal(), basic()] {
        let world = people(b);
        world.create("a", "Ada; boss=@Bob").create("a", "Bob; boss=@Ada").crash_after_writing("b").recover();
        assert_boss(world.assert_count("a b hub", 2).assert_quiet(), "b", "Ada", Some("Bob"));
        assert_boss(&world, "a", "Bob", Some("Ada"));
    }
}

#[test]
fn a_reference_to_a_row_that_is_not_yet_known_is_an_edit_that_beats_a_delete() {
    let world = people(ideal());
    world.create("b", "Ada").settle().delete("a", "Ada");
    let b = world.folder("b");
    world.system("b").just_before("write", move || {
        b.put("Bob", [("full_name", "Bob")]);
        b.edit("Ada", [("boss", Value::reference("Bob"))]);
    });
    world.sync().recover().assert_count("a b hub", 2).assert_quiet();
    assert_boss(&world, "a", "Ada", Some("Bob"));
}

#[test]
fn a_reference_to_a_new_row_is_no_rival_of_a_clear_that_its_user_had_seen() {
    let world = people(ideal());
    world.create("a", "Ada; boss=@Bob").create("a", "Bob").settle().edit("b", "Ada", "boss=").settle();
    world.create("a", "Cy").edit("a", "Ada", "boss=@Cy").sync().assert_lost([]).assert_quiet();
    assert_boss(&world, "b", "Ada", Some("Cy"));
}

#[test]
fn an_old_copys_reference_that_resolves_late_does_not_undo_a_clear() {
    let world = people(ideal());
    world.down("b").create("b", "Ada; uid=1; boss=@Bob").create("b", "Bob; uid=2");
    world.create("a", "Ada; uid=1; boss=@Bob").create("a", "Bob; uid=2").settle();
    world.edit("a", "Ada", "boss=").settle().up("b").sync();
    world.assert_all(["Ada; uid=1", "Bob; uid=2"]).assert_quiet();
}

#[test]
fn clearing_a_reference_to_a_row_that_is_gone_counts_when_an_old_copy_joins() {
    let world = people(ideal());
    world.down("b").create("b", "Ada; uid=1; boss=@Bob").create("b", "Bob");
    world.create("a", "Ada; uid=1; boss=@Bob").settle().edit("a", "Ada", "boss=").sync().up("b").recover();
    assert_boss(&world, "a", "Ada", None);
    assert_boss(&world, "b", "Ada", None);
}

#[test]
fn a_create_in_doubt_is_owed_a_reference_that_was_cleared_and_set_again() {
    let world = people(ideal().assigns_ids());
    world.create("a", "Ada; emails=[ada@x]; boss=@Bob").create("a", "Bob; emails=[bob@x]");
    world.fail("b", memory::Fault::Late).fail("b", memory::Fault::Late).sync();
    world.edit("a", "Ada", "boss=").create("b", "Bob; emails=[bob@x]").sync();
    world.edit("a", "Ada", "boss=@Bob").sync().create("b", "Ada; emails=[ada@x]").sync().sync();
    assert_boss(&world, "b", "Ada", Some("Bob"));
}

#[test]
fn an_edit_that_waits_for_the_row_that_it_names_still_beats_a_delete() {
    let world = people(ideal());
    world.create("a", "Ada").settle().create("a", "Bob").edit("a", "Ada", "boss=@Bob");
    let (b, ada) = (world.folder("b"), world.row("b", "Ada"));
    world.system("b").just_before("write", move || _ = b.remove(ada.clone()));
    world.sync().recover().assert_count("a b hub", 2).assert_quiet();
    assert_boss(&world, "b", "Ada", Some("Bob"));
}

#[test]
fn a_reference_to_a_new_row_is_taken_before_a_late_write_can_replace_it() {
    let world = people(ideal().versions(Versions::Unchecked));
    world.create("a", "Ada").create("a", "Bob").settle();
    world.edit("a", "Ada", "boss=@Bob").fail("b", memory::Fault::Late).sync();
    world.create("b", "Cy").edit("b", "Ada", "boss=@Cy").sync();
    assert_boss(&world, "a", "Ada", Some("Cy"));
}

#[test]
fn a_reference_that_waited_for_a_create_in_doubt_beats_a_delete() {
    let world = people(ideal().assigns_ids());
    world.create("a", "Ada").settle().create("a", "Bob").edit("a", "Ada", "boss=@Bob");
    world.fail("b", memory::Fault::Unanswered).sync().delete("b", "Ada").sync();
    assert_boss(&world, "b", "Ada", Some("Bob"));
}

#[test]
fn a_reference_that_waits_for_its_row_is_replaced_only_in_a_conflict() {
    let world = people(ideal().assigns_ids());
    world.create("a", "Ada").create("a", "Cy").settle().create("a", "Bob");
    world.fail("b", memory::Fault::Answer(Outcome::Rejected("full".into()))).sync();
    world
        .edit("a", "Ada", "boss=@Bob")
        .sync()
        .edit("b", "Ada", &format!("boss=@{}", world.row("b", "Cy")))
        .sync();
    assert_eq!(world.report().conflicts().count(), 1, "{}", world.report());
    assert_boss(&world, "a", "Ada", Some("Cy"));
}

#[test]
fn changing_a_reference_to_a_row_that_is_new_too_is_no_conflict() {
    let world = people(ideal());
    world.create("a", "Bob").create("a", "Ada; boss=@Bob").settle();
    world.create("b", "Cy").edit("b", "Ada", "boss=@Cy").sync().assert_lost([]);
    assert_boss(&world, "a", "Ada", Some("Cy"));
}

#[test]
fn a_reference_that_waits_for_its_row_is_replaced_by_one_to_a_new_row_only_in_a_conflict() {
    let world = people(ideal().assigns_ids());
    world.create("a", "Ada").settle().create("a", "Bob");
    world.fail("b", memory::Fault::Answer(Outcome::Rejected("full".into()))).sync();
    world.edit("a", "Ada", "boss=@Bob").sync().create("b", "Cy");
    world.edit("b", "Ada", &format!("boss=@{}", world.row("b", "Cy"))).sync();
    assert_eq!(world.report().conflicts().count(), 1, "{}", world.report());
}
