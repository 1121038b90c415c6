//! One bad record, system or user must not hold up the rest.

use hubsync::config::Class;
use hubsync::memory::Fault;
use hubsync::*;

use crate::world::*;

#[test]
fn one_rejected_row_of_ten_is_retried_after_the_cursor_has_moved_on() {
    let is_p3 =
        |write: &Write| matches!(write, Write::Create(new) if new.fields.text("full_name") == Some("P3"));
    let world = World::new([ideal(), ideal().rejects(move |write| is_p3(write).then(|| "no".into()))]);
    world.sync().crowd("a", 10).sync().assert_count("b", 9);
    drop(world.system("b").memory.clone().rejects(|_| None));
    world.wait(HOUR).sync().assert_wrote("b", 1).assert_count("a b", 10).assert_quiet();
}

#[test]
fn a_system_that_was_down_for_two_edits_catches_up_and_overwrites_nothing() {
    let world = World::ideal(3);
    world.create("a", "Ada; note=0").settle().down("c");
    world
        .edit("a", "Ada", "note=1")
        .sync()
        .edit("a", "Ada", "note=2")
        .sync()
        .assert_holds("b", ["Ada; note=2"]);
    world.up("c").sync().assert_wrote("a b", 0).assert_wrote("c", 1).assert_all(["Ada; note=2"]);
    world.assert_lost([]).assert_quiet();
}

#[test]
fn a_record_deleted_on_both_sides_is_done() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().delete("a", "Ada").delete("b", "Ada").sync();
    assert!(world.report().is_in_step());
    world.assert_all([]).assert_quiet();
}

#[test]
fn a_delete_answered_with_gone_is_done() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().delete("a", "Ada").delete("b", "Ada").folder("b").prune_log();
    assert!(world.sync().assert_wrote("b", 1).report().is_in_step());
    world.assert_all([]).assert_quiet();
}

#[test]
fn a_crash_after_our_delete_is_done() {
    for b in [ideal(), basic()] {
        let world = World::new([ideal(), b]);
        world.create("a", "Ada").settle().delete("a", "Ada").crash_after_writing("b").sync();
        assert!(world.report().is_in_step());
        world.assert_all([]).assert_quiet();
    }
}

#[test]
fn an_unreadable_row_is_reported_and_neither_overwritten_nor_deleted() {
    let world = World::new([ideal(), ideal().lists_ids()]);
    world
        .create("a", "Ada")
        .create("a", "Bob")
        .settle()
        .edit("b", "Ada", "title=Dr")
        .edit("b", "Bob", "title=Mr");
    world.system("b").on_read(|reads| reads.fill(Read::Unreadable("garbled".into())));
    world.edit("a", "Ada", "note=poet").delete("a", "Bob").create("a", "Cy").sync();
    world.assert_holds("b", ["Ada; title=Dr", "Bob; title=Mr", "Cy"]);
    let failures = world.about("b").failures.samples;
    assert!(failures.iter().any(|failure| failure.description == "Ada" && failure.message == "garbled"));
    world.up("b").sync().assert_all(["Ada; note=poet; title=Dr", "Bob; title=Mr", "Cy"]).assert_quiet();
}

#[test]
fn a_row_that_spoils_its_batch_is_singled_out() {
    let world = World::new([ideal().lists_ids(), ideal()]);
    world.crowd("a", 10).system("a").chokes_on("P3");
    world.sync().assert_count("b", 9);
    assert_eq!(world.about("a").failures.samples[0].row, Some("P3".into()));
    world.up("a").sync().assert_count("b", 10).assert_quiet();
}

#[test]
fn nothing_is_written_to_a_system_whose_extract_failed() {
    let world = World::ideal(3);
    world.sync().create("a", "Ada").fail("b", Fault::Call(ErrorKind::Retry)).sync();
    world.assert_wrote("b", 0).assert_holds("c", ["Ada"]).sync().assert_all(["Ada"]).assert_quiet();
}

#[test]
fn a_rejected_record_backs_off_and_keeps_its_error() {
    let world = World::new([ideal(), ideal().rejects(|_| Some("too long".into()))]);
    world.create("a", "Ada").sync().assert_wrote("b", 1).sync().assert_wrote("b", 0);
    assert_eq!(world.about("b").failures.samples[0].message, "too long");
    world.wait(MINUTE).sync().assert_wrote("b", 1);
    world.wait(MINUTE).sync().assert_wrote("b", 0).wait(MINUTE).sync().assert_wrote("b", 1);
    (0..12).for_each(|_| _ = world.wait(HOUR * 6).sync().assert_wrote("b", 1));
}

#[test]
fn a_rejected_record_is_retried_as_soon_as_it_changes() {
    let world = World::ideal(2);
    world.create("a", "Ada").fail("b", Fault::Answer(Outcome::Rejected("no".into()))).sync();
    world.edit("a", "Ada", "note=mended").sync().assert_all(["Ada; note=mended"]).assert_quiet();
}

#[test]
fn a_parked_user_does_not_hold_up_another() {
    let world = World::ideal(2);
    world.hub().add_user(User::new("you").account("a", "you").account("b", "you")).unwrap();
    world.system("a").folder("you", "contacts").add([("full_name", "Ada")]);
    world.create("a", "Ada").fail("b", Fault::Call(ErrorKind::SignIn)).sync();
    assert!(world.hub().sync("you").unwrap().is_in_step());
    assert_eq!(world.system("b").folder("you", "contacts").len(), 1);
    world.assert_holds("b", []);
}

#[test]
fn a_rejected_delete_is_retried_and_does_not_bring_the_record_back() {
    let world = World::ideal(2);
    world
        .create("a", "Ada")
        .settle()
        .delete("a", "Ada")
        .fail("b", Fault::Answer(Outcome::Rejected("locked".into())));
    assert_eq!(world.sync().scan().assert_holds("a hub", []).about("b").failures.count, 1);
    world.wait(HOUR).sync().assert_all([]).assert_quiet();
}

#[test]
fn a_system_that_cannot_say_what_it_holds_is_left_alone_for_that_session() {
    let world = World::new([ideal(), limited("note", Limit::new().chars(3)), ideal()]);
    world.create("a", "Ada; note=engines").settle().system("b").refuse("capabilities", ErrorKind::Retry);
    world.edit("a", "Ada", "title=Dr").sync().assert_wrote("b", 0).assert_wrote("c", 1).up("b").sync();
    assert_eq!(world.calls("b.list"), 0);
    world.assert_holds("b", ["Ada; note=eng; title=Dr"]).assert_quiet();
}

#[test]
fn a_failing_domain_does_not_hold_up_another() {
    let world = World::ideal(2);
    world.configure(|config| config.domains.push(Domain::tasks().priority(0))).system("b").before(
        |_, call| {
            if call.domain().class() == Class::Task {
                Err(AdapterError::misconfigured("no list"))
            } else {
                Ok(())
            }
        },
    );
    world.create("a", "Ada").sync().assert_all(["Ada"]).assert_quiet();
}

#[test]
fn a_linked_row_that_turns_unreadable_is_no_delete() {
    let world = World::new([basic().lists_ids(), ideal()]);
    world.create("a", "Ada").settle().system("a").on_list(|page| page.rows.clear());
    world.system("a").chokes_on("Ada");
    assert_eq!(world.sync().assert_all(["Ada"]).assert_quiet().about("a").failures.count, 1);
}

#[test]
fn a_row_found_unreadable_just_before_a_write_is_left_alone() {
    let world = World::new([ideal(), basic()]);
    world.create("a", "Ada").create("a", "Bob").settle();
    world.system("b").on_read(|reads| reads.fill(Read::Unreadable("garbled".into())));
    world.edit("a", "Ada", "note=poet").delete("a", "Bob").sync().assert_wrote("b", 0);
    assert_eq!(world.about("b").failures.count, 2);
    world.up("b").sync().assert_all(["Ada; note=poet"]).assert_quiet();
}
