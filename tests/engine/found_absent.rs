//! Histories that the simulator found, in which a row goes, moves or comes back.

use hubsync::config::{FilteredOut, Operations};
use hubsync::memory::Fault;
use hubsync::*;

use crate::world::*;

const ADA: &str = "Ada; emails=[ada@x]";

#[test]
fn a_new_row_is_not_made_a_record_beside_the_one_that_it_replaces_unreported() {
    let world = World::ideal(2);
    world.create("a", ADA).settle().delete("a", "Ada").create_as("a", "moved", ADA);
    world.system("a").on_poll(|_, page| page.changes.retain(|change| !matches!(change, Change::Delete(_))));
    world.sync().assert_all([ADA]).assert_wrote("a b", 0).assert_quiet();
}

#[test]
fn a_cycle_that_an_earlier_session_began_is_followed_by_another() {
    let world = World::ideal(2);
    world.settle();
    // The cycle covers only the time before it began, and its second page fails.
    let a = world.system("a").memory.clone();
    world.system("a").on_poll(move |state, page| {
        if state.get("cycle").is_some() {
            *page = DeltaPage::new([]);
        } else if page.changes.is_empty() {
            *page = DeltaPage::new([]).more();
            page.state.set("cycle", "open", Lifetime::Temporary);
            a.fail(Fault::Call(ErrorKind::Retry));
        }
    });
    world.sync().create("a", ADA).create("b", ADA).sync().assert_all([ADA]);
    assert_eq!(world.about("b").joined, 1);
}

#[test]
fn a_paused_row_that_outlived_its_record_is_known_by_what_it_holds_now() {
    let world = World::ideal(2);
    world.filter("b", Filter::equals("note", "vip")).create("a", "Ada; emails=[ada@x]; note=vip").settle();
    world.edit("b", "Ada", "emails=[new@x]; note=no").settle().delete("a", "Ada").settle();
    world.create_as("a", "anew", "Ada; emails=[new@x]; note=vip").settle().assert_count("a b hub", 1);
}

#[test]
fn a_restored_row_beats_a_delete_made_elsewhere_at_the_same_time() {
    let world = World::ideal(2);
    world.bind("b", |binding| binding.gives(Operations::ALL.without(Operations::DELETE)));
    world.create("b", ADA).settle().delete("b", "Ada").settle();
    world.delete("a", "Ada").create("b", ADA).sync().assert_all([ADA]).assert_quiet();
}

#[test]
fn a_row_that_moves_while_its_records_delete_waits_is_deleted() {
    let world = World::ideal(2);
    world.create("a", ADA).settle().down("b").delete("a", "Ada").sync();
    world.delete("b", "Ada").create_as("b", "moved", ADA).up("b").sync().assert_all([]).assert_quiet();
}

#[test]
fn a_row_deleted_before_our_update_was_read_back_can_be_restored() {
    let world = World::new([ideal(), basic(), ideal()]);
    world.create("b", ADA).settle().down("c");
    let b = world.folder("b");
    world.system("b").on_write(move |_| drop(b.remove("Ada")));
    world.edit("a", "Ada", "note=poet").sync().assert_holds("a b hub", []);
    let ada = format!("{ADA}; note=poet");
    world.up("b").create("b", &ada).sync().up("c").recover().assert_all([&ada]).assert_quiet();
}

#[test]
fn a_value_that_was_left_as_found_is_not_written_over_when_its_row_returns() {
    let world = World::new([ideal(), basic()]);
    world.bind("b", |binding| {
        binding.gives(Operations::ALL.without(Operations::DELETE)).receives(Operations::UPDATE)
    });
    world.create("b", "Ada; note=old").settle();
    let (folder, b) = (world.folder("b"), world.system("b").memory.clone());
    world.system("b").on_write(move |outcomes| {
        if matches!(outcomes[0], Outcome::Done(_)) {
            folder.edit("Ada", [("note", "own")]);
            b.fail(Fault::Answer(Outcome::RetryLater(Some(HOUR))));
        }
    });
    world.edit("a", "Ada", "note=new").sync().up("b").delete("b", "Ada");
    world.edit("a", "Ada", "title=Dr").recover().create("b", "Ada; note=own").sync();
    world.assert_holds("a hub", ["Ada; note=new; title=Dr"]);
    world.assert_holds("b", ["Ada; note=own; title=Dr"]).assert_quiet();
}

fn retracting(b: MemoryConnector) -> World {
    let world = World::new([ideal(), b]);
    world.bind("b", |binding| {
        binding.filter(Filter::equals("note", "vip")).filtered_out(FilteredOut::Retract)
    });
    world.create("a", "Ada; emails=[ada@x]; note=vip").settle();
    world
}

#[test]
fn a_row_that_a_user_made_in_place_of_our_copy_is_not_retracted() {
    let world = retracting(ideal());
    world.delete("b", "Ada").create_as("b", "own", "Ada; emails=[ada@x]; note=vip; title=Dr").settle();
    world.edit("a", "Ada", "note=no").settle().assert_count("a b", 1).assert_quiet();
}

#[test]
fn a_refused_retraction_backs_off_though_its_row_is_read_in_every_session() {
    let world = retracting(basic().rejects(|write| matches!(write, Write::Delete(_)).then(|| "no".into())));
    world.edit("a", "Ada", "note=no").sync().assert_wrote("b", 1).sync().assert_wrote("b", 0);
    world.wait(HOUR).sync().assert_wrote("b", 1);
}

#[test]
fn a_row_that_outlived_its_record_joins_the_next_where_only_updates_are_taken() {
    let world = World::ideal(2);
    world.bind("b", |binding| binding.receives(Operations::UPDATE));
    world.create("b", ADA).settle().delete("a", "Ada").settle().assert_holds("b", [ADA]);
    let ada = format!("{ADA}; note=poet");
    world.create_as("a", "anew", &ada).sync().assert_all([&ada]).assert_quiet();
}

#[test]
fn a_restored_row_that_is_unreadable_at_first_is_read_again_unasked() {
    let world = World::new([ideal().lists_ids(), ideal()]);
    world.create("a", ADA).settle().down("b").delete("a", "Ada").sync().assert_holds("hub", []);
    world.create("a", ADA).system("a").chokes_on("Ada");
    world.sync().up("a").up("b").sync().assert_all([ADA]).assert_quiet();
}

#[test]
fn a_copy_cut_to_a_declared_limit_spreads_nothing_when_it_joins_the_next_record() {
    let world = World::new([limited("note", Limit::new().chars(3)), ideal()]);
    world.bind("a", |binding| binding.receives(Operations::CREATE | Operations::UPDATE));
    world.create("b", "Ada; emails=[ada@x]; note=engines").settle().delete("b", "Ada").settle();
    world.create_as("b", "anew", "Ada; emails=[ada@x]; note=poetry").sync();
    world.assert_holds("b hub", ["Ada; emails=[ada@x]; note=poetry"]);
    world.assert_holds("a", ["Ada; emails=[ada@x]; note=poe"]).assert_quiet();
}

#[test]
fn a_row_that_a_dead_session_had_read_makes_no_record_once_it_has_gone_unreported() {
    let world = World::new([ideal().page_size(1), ideal()]);
    world.settle().create("a", "Ada").create("a", "Bob");
    let mut polls = 0;
    world.system("a").before(move |call, _| {
        polls += usize::from(call == "poll");
        if polls > 1 { Err(AdapterError::retry("no answer")) } else { Ok(()) }
    });
    world.sync().up("a").delete("a", "Ada").system("a").on_poll(|_, page| {
        page.changes.retain(|change| change.id().as_str() != "Ada");
    });
    world.sync().assert_all(["Bob"]);
}

#[test]
fn a_new_row_that_is_replaced_between_two_pages_makes_one_record() {
    let world = World::new([ideal(), basic().page_size(1)]);
    world.create("a", "Bob").create_as("b", "1", ADA).create_as("b", "2", "Cy");
    let (folder, mut pages) = (world.folder("b"), 0);
    world.system("b").on_list(move |_| {
        pages += 1;
        if let Some(ada) = folder.get("1").filter(|_| pages == 1) {
            folder.remove("1");
            folder.put("3", ada);
        }
    });
    world.sync().assert_all([ADA, "Bob", "Cy"]).assert_quiet();
}

#[test]
fn a_twin_that_takes_the_place_of_a_deleted_row_overwrites_nothing_unshown() {
    let world = World::ideal(2);
    world
        .create("a", "Ada; uid=1; note=maths")
        .settle()
        .create_as("b", "twin", "Twin; uid=1; role=poet")
        .settle();
    world.delete("b", "Ada").sync().assert_all(["Ada; uid=1; note=maths; role=poet"]);
    world.assert_lost(["b: full_name=Twin"]).assert_quiet();
}

#[test]
fn of_two_new_rows_the_one_that_is_like_a_vanished_row_is_that_row() {
    let world = World::ideal(2);
    let copy =
        world.create("b", "Ada; emails=[ada@x]; note=maths; role=x; title=Dr").settle().row("a", "Ada");
    world.delete("b", "Ada").create_as("b", "1", "Ada; emails=[ada@x]; note=other; role=y; title=Ms");
    world.create_as("b", "2", "Ada; emails=[ada@x]; note=poet; role=x; title=Dr").sync();
    assert_eq!(world.folder("a").get(copy).unwrap().text("note"), Some("poet"));
}

#[test]
fn a_filtered_row_that_never_merged_is_not_deleted_with_the_record_that_it_matched() {
    let domain = Domain::contacts().policy(config::Policy::prefer(["b"]));
    let world = World::of(domain, [ideal(), ideal(), ideal()]);
    world.bind("b", |binding| binding.gives(Operations::UPDATE).filter(Filter::equals("role", "in")));
    world.create("a", "Ada; uid=1; role=in").create("b", "Ada; uid=1; role=out; note=mine").settle();
    world.down("c").delete("a", "Ada").sync().edit("b", "Ada", "role=in").sync().up("c").settle();
    world.assert_holds("b", ["Ada; uid=1; role=in; note=mine"]);
}

#[test]
fn a_row_that_outlived_its_record_makes_no_other_after_its_drive_was_away() {
    let world = World::new([ideal(), basic()]);
    world.level("b", Level::OutboundOnly).crowd("b", 3).settle().delete("a", "P0").settle();
    let rows = world.folder("b").rows();
    world.delete_crowd("b", 0..3).settle();
    rows.into_iter().for_each(|(id, fields)| world.folder("b").put(id, fields));
    world.settle().assert_count("a hub", 2).assert_in_step().assert_quiet();
}

#[test]
fn an_edit_of_a_cut_copy_that_outlived_its_record_brings_that_copy_back_as_it_stands() {
    let world = World::new([ideal(), ideal().cuts("note", 3)]);
    world.bind("b", |binding| binding.receives(Operations::CREATE | Operations::UPDATE));
    world
        .create("a", "Ada; note=engines")
        .settle()
        .delete("a", "Ada")
        .settle()
        .scan()
        .assert_holds("a hub", []);
    world.edit("b", "Ada", "role=poet").sync().assert_all(["Ada; note=eng; role=poet"]).assert_quiet();
}
