//! What a system cuts, drops or adds must never reach the others.

use hubsync::memory::Fault;
use hubsync::*;

use crate::notation::{plain, value};
use crate::world::*;

const WEEKLY: &str = "Talk; start=2030-01-07; recurrence=weekly";

/// The fields that `b` is reported not to hold as sent, whether or not that is known to be its own doing.
fn not_kept(world: &World) -> Vec<FieldName> {
    let report = world.about("b");
    report.altered.samples.into_iter().chain(report.unconfirmed.samples).flat_map(|it| it.fields).collect()
}

#[test]
fn a_birthday_that_one_system_cannot_hold_stays_and_a_cleared_note_goes() {
    let declared = ideal().declares(|capabilities| capabilities.fields(["full_name", "note"]));
    for b in [declared, ideal().drops("birthday"), basic().drops("birthday")] {
        let world = World::new([ideal(), b]);
        world.create("a", "Ada; birthday=1815-12-10; note=poet").sync().assert_holds("b", ["Ada; note=poet"]);
        world
            .edit("b", "Ada", "Ada King")
            .sync()
            .assert_holds("a", ["Ada King; birthday=1815-12-10; note=poet"]);
        world.edit("b", "Ada King", "note=").sync().assert_holds("a", ["Ada King; birthday=1815-12-10"]);
        world.assert_quiet();
    }
}

#[test]
fn a_dropped_recurrence_is_reported_once_and_stays_elsewhere() {
    for b in [ideal(), basic()] {
        let world = World::of(Domain::calendar(), [ideal(), b.drops("recurrence"), ideal()]);
        assert_eq!(not_kept(world.create("a", WEEKLY).sync()), ["recurrence"]);
        world.edit("b", "Talk", "location=Hall").sync().assert_wrote("b", 0);
        assert!(not_kept(&world).is_empty());
        world.assert_holds("a c", [&format!("{WEEKLY}; location=Hall")]).assert_quiet();
    }
}

#[test]
fn a_photo_cut_short_is_reported_once_and_stays_whole_elsewhere() {
    for b in [ideal(), basic()] {
        let world = World::new([ideal(), b.cuts("photo", 3), ideal()]);
        assert_eq!(not_kept(world.create("a", "Ada; photo=bytes:abcdef").sync()), ["photo"]);
        world.edit("b", "Ada", "note=poet").sync().assert_wrote("b", 0);
        assert!(not_kept(&world).is_empty());
        world.assert_holds("a c", ["Ada; photo=bytes:abcdef; note=poet"]).assert_quiet();
    }
}

#[test]
fn moving_the_start_where_the_recurrence_was_dropped_keeps_the_recurrence() {
    let world = World::of(Domain::calendar(), [ideal(), ideal().drops("recurrence")]);
    world.create("a", WEEKLY).sync().edit("b", "Talk", "start=2030-01-08").sync();
    world.assert_holds("a", ["Talk; start=2030-01-08; recurrence=weekly"]).assert_quiet();
}

#[test]
fn editing_a_name_where_its_middle_part_was_dropped_keeps_that_part() {
    let b = ideal().alters(|row| {
        let mut name = row.get("name").and_then(Value::as_structure).unwrap().clone();
        name.remove("middle");
        row.insert("name", name);
    });
    let world = World::new([ideal(), b]);
    world.create("a", "Ada; name={given:Augusta|middle:Ada|family:Byron}").sync();
    world.edit("b", "Ada", "name={given:Augusta|family:King}").sync();
    world.assert_holds("a", ["Ada; name={given:Augusta|middle:Ada|family:King}"]).assert_quiet();
}

fn rewrites_phones(rewrite: fn(&Value) -> Value) -> MemoryConnector {
    ideal().alters(move |row| {
        drop(row.insert("phones", Value::list(row.elements("phones").iter().map(rewrite))))
    })
}

#[test]
fn editing_a_number_where_its_label_was_dropped_keeps_the_label() {
    let b =
        rewrites_phones(|phone| phone.as_structure().and_then(|p| p.get("value")).unwrap_or(phone).clone());
    let world = World::new([ideal(), b]);
    world.create("a", "Ada; phones=[111/home, 222/work]").sync().edit("b", "Ada", "phones=[111, 333]").sync();
    world.assert_holds("a", ["Ada; phones=[111/home, 333/work]"]).assert_quiet();
}

#[test]
fn a_number_typed_again_beside_its_rewritten_form_is_not_doubled() {
    let b = rewrites_phones(|phone| plain(phone).as_text().unwrap().replace("020", "+4420").into());
    let world = World::new([ideal(), b]);
    world.create("a", "Ada; phones=[020 1]").settle().edit("b", "Ada", "phones=[+4420 1, 020 1]").settle();
    world.assert_holds("a", ["Ada; phones=[020 1]"]).assert_quiet();
}

#[test]
fn a_number_that_a_system_rewrote_is_still_the_same_number() {
    let b = rewrites_phones(|phone| plain(phone).as_text().unwrap().replace("020", "+4420").into());
    let world = World::new([ideal(), b]);
    world
        .create("a", "Ada; phones=[020 1, 555]")
        .settle()
        .edit("a", "Ada", "phones=[020 1, 555, 666]")
        .sync();
    world.assert_holds("b", ["Ada; phones=[+4420 1, 555, 666]"]);
    world.edit("b", "Ada", "phones=[555, 666]").sync().assert_all(["Ada; phones=[555, 666]"]).assert_quiet();
}

#[test]
fn editing_a_note_that_was_cut_keeps_its_tail() {
    for b in [ideal().cuts("note", 20), limited("note", Limit::new().chars(20))] {
        let world = World::new([ideal(), b]);
        world.create("a", "Ada; note=likes engines and writes notes").sync();
        world.edit("b", "Ada", "note=loves engines and wr").sync();
        world.assert_holds("a", ["Ada; note=loves engines and writes notes"]).assert_quiet();
    }
}

#[test]
fn replacing_a_note_that_was_cut_replaces_all_of_it() {
    let world = World::new([ideal(), ideal().cuts("note", 20)]);
    world
        .create("a", "Ada; note=likes engines and writes notes")
        .sync()
        .edit("b", "Ada", "note=a poet")
        .sync();
    world.assert_all(["Ada; note=a poet"]).assert_quiet();
}

#[test]
fn both_addresses_stay_when_the_reply_is_lost_and_only_the_second_was_kept() {
    for (b, is_update) in [(ideal(), true), (basic(), true), (ideal(), false), (basic(), false)] {
        let b = b.alters(|row| {
            let last = row.elements("emails").last().cloned();
            last.into_iter().for_each(|last| drop(row.insert("emails", Value::list([last]))));
        });
        let world = World::new([ideal(), b]);
        world.create("a", "Ada; uid=1; emails=[one@x]");
        if is_update {
            world.settle();
        }
        world.edit("a", "Ada", "emails=[one@x, two@x]").fail("b", Fault::ReplyLostAfter(1)).sync().recover();
        world
            .assert_holds("a hub", ["Ada; uid=1; emails=[one@x, two@x]"])
            .assert_count("b", 1)
            .assert_quiet();
    }
}

#[test]
fn a_dropped_address_is_offered_again_when_a_slot_is_freed() {
    for b in [ideal().cuts("emails", 1), limited("emails", Limit::new().elements(1))] {
        let world = World::new([ideal(), b]);
        world.create("a", "Ada; emails=[one@x, two@x]").settle().assert_holds("b", ["Ada; emails=[one@x]"]);
        world.edit("b", "Ada", "emails=").sync().assert_all(["Ada; emails=[two@x]"]).assert_quiet();
    }
}

#[test]
fn a_stand_in_title_never_spreads() {
    let b = limited("title", Limit::new().stand_in("Untitled"));
    for b in [b, ideal().adds_default("title", "Untitled")] {
        let world = World::of(Domain::tasks(), [ideal(), b]);
        world.create("a", "note=milk").sync().assert_holds("b", ["Untitled; note=milk"]);
        world.edit("b", "Untitled", "note=eggs").sync().assert_holds("a hub", ["note=eggs"]).assert_quiet();
    }
}

#[test]
fn a_bare_due_date_stays_a_date() {
    let b = ideal().alters(|row| drop(row.insert("due", value("2030-02-01T00:00:00Z"))));
    let world = World::of(Domain::tasks(), [ideal(), b]);
    world.create("a", "Shop; due=2030-02-01").sync().edit("b", "Shop", "note=milk").sync();
    world.assert_holds("a hub", ["Shop; due=2030-02-01; note=milk"]).assert_quiet();
}

#[test]
fn a_system_that_holds_only_dates_does_not_take_the_time_from_the_others() {
    let world = World::of(Domain::tasks(), [ideal(), limited("due", Limit::new().date_only())]);
    world.create("a", "Shop; due=2030-02-01T09:00:00Z").sync().assert_holds("b", ["Shop; due=2030-02-01"]);
    world.edit("b", "Shop", "note=milk").sync();
    world.assert_holds("a", ["Shop; due=2030-02-01T09:00:00Z; note=milk"]).assert_quiet();
}

#[test]
fn text_is_cut_to_a_declared_limit_by_characters() {
    let world = World::new([ideal(), limited("note", Limit::new().chars(3))]);
    world.create("a", "Ada; note=åéîøü").sync().assert_holds("b", ["Ada; note=åéî"]);
    world.assert_holds("a hub", ["Ada; note=åéîøü"]).assert_quiet();
}

#[test]
fn raising_a_declared_limit_sends_the_rest() {
    let world = World::new([ideal(), limited("note", Limit::new().chars(3))]);
    world.create("a", "Ada; note=engines").settle();
    drop(world.system("b").memory.clone().declares(|all| all.limit("note", Limit::new().chars(50))));
    world.sync().assert_all(["Ada; note=engines"]).assert_quiet();
}

#[test]
fn a_change_that_a_system_could_not_show_is_not_sent() {
    let world = World::new([ideal(), limited("note", Limit::new().chars(3))]);
    world
        .create("a", "Ada; note=engines")
        .settle()
        .edit("a", "Ada", "note=england")
        .sync()
        .assert_wrote("b", 0);
}

#[test]
fn a_system_that_lowers_its_limit_and_cuts_its_rows_spreads_nothing() {
    let world = World::ideal(2);
    world.create("a", "Ada; note=engines").settle().edit("b", "Ada", "note=eng");
    drop(world.system("b").memory.clone().declares(|all| all.limit("note", Limit::new().chars(3))));
    world.sync().assert_holds("a hub", ["Ada; note=engines"]).assert_quiet();
}

#[test]
fn replacing_the_one_address_that_a_system_holds_keeps_the_others() {
    for b in [ideal().cuts("emails", 1), limited("emails", Limit::new().elements(1))] {
        let world = World::new([ideal(), b]);
        world.create("a", "Ada; emails=[one@x, two@x]").settle().edit("b", "Ada", "emails=[new@x]").sync();
        world
            .assert_holds("a", ["Ada; emails=[new@x, two@x]"])
            .assert_holds("b", ["Ada; emails=[new@x]"])
            .assert_quiet();
    }
}

#[test]
fn a_stand_in_is_sent_when_its_field_is_cleared_and_gives_way_to_a_real_value() {
    let world = World::new([ideal(), limited("title", Limit::new().stand_in("None"))]);
    world
        .create("a", "Ada; title=Dr")
        .settle()
        .edit("a", "Ada", "title=")
        .sync()
        .assert_holds("b", ["Ada; title=None"]);
    world.edit("b", "Ada", "title=Lady").sync().assert_all(["Ada; title=Lady"]).assert_quiet();
}

#[test]
fn a_lossy_row_under_a_new_id_spreads_none_of_its_damage() {
    let world = World::new([ideal().cuts("note", 3), ideal()]);
    world.create("b", "Ada; uid=1; note=engines").settle().delete("a", "Ada");
    world
        .create("a", "Ada; uid=1; note=eng")
        .sync()
        .assert_holds("b hub", ["Ada; uid=1; note=engines"])
        .assert_quiet();
}

#[test]
fn no_tail_is_added_to_text_from_a_system_that_never_cut_it() {
    let world = World::ideal(2);
    world.level("b", Level::OutboundOnly).create("b", "Ada; note=likes engines").settle();
    world
        .edit("a", "Ada", "note=likes engines and maths")
        .sync()
        .edit("b", "Ada", "note=loves engines")
        .sync();
    world.assert_all(["Ada; note=loves engines"]).assert_quiet();
}
