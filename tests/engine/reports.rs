//! A report must be true, readable, and safe to print.

use hubsync::*;

use crate::world::*;

use serde_json::json;

fn busy() -> World {
    let world = World::ideal(2);
    world.create("a", "Ada; note=0").create("a", "Bob").create("a", "Cy").settle();
    world.edit("a", "Ada", "note=poet").edit("b", "Ada", "note=pilot").delete("a", "Bob").create("a", "Di");
    world.edit("b", "Cy", "title=Dr").sync();
    world
}

#[test]
fn a_report_reads_as_what_happened() {
    let world = busy();
    let expected = "me: in step\n\
        contacts/a: found 1 new, 1 changed, 1 deleted; wrote 1 changed\n\
        contacts/b: found 1 changed; wrote 1 new, 1 changed, 1 deleted\n  \
        conflict: Ada: note: kept \"poet\" from a; \"pilot\" from b was saved, and can be brought back";
    assert_eq!(world.report().to_string(), expected);
    assert_eq!(world.settle().report().to_string(), "me: in step, nothing to do");
}

#[test]
fn a_report_serialises() {
    let b = &serde_json::to_value(busy().report()).unwrap()["contexts"][1];
    assert_eq!([&b["connector"], &b["status"]], ["b", "synced"]);
    assert_eq!(b["written"], json!({ "created": 1, "updated": 1, "deleted": 1, "moved": 0 }));
    let conflict = &b["conflicts"]["samples"][0];
    assert_eq!([&conflict["description"], &conflict["kept"], &conflict["lost"]], ["Ada", "poet", "pilot"]);
}

#[test]
fn held_deletes_say_what_to_do_and_their_batch_survives_serde() {
    let world = World::ideal(2);
    let report = world.crowd("a", 20).settle().delete_crowd("a", 0..18).sync().report();
    let text = report.to_string();
    assert!(
        ["needs attention", "18 of 20", "P0", "Approve or reject"].iter().all(|part| text.contains(part)),
        "{text}"
    );
    let batch = serde_json::to_value(report).unwrap()["contexts"][0]["held_deletes"]["batch"].clone();
    assert_eq!(batch, world.report().held_deletes().next().unwrap().batch.to_string());
    assert_eq!(world.hub().approve_deletes(USER, serde_json::from_value(batch).unwrap()).unwrap(), 18);
}

#[test]
fn samples_are_capped_and_counts_are_not() {
    let world = World::new([ideal(), ideal().rejects(|_| Some("no".into()))]);
    let b = world.settings(|settings| settings.report_samples = 2).crowd("a", 7).sync().about("b");
    assert_eq!((b.failures.count, b.failures.samples.len()), (7, 2));
    assert!(b.to_string().ends_with("and 5 more"), "{b}");
}

#[test]
fn an_errors_whole_chain_of_causes_is_reported() {
    #[derive(Debug, thiserror::Error)]
    #[error("the request failed")]
    struct Outer(#[source] std::io::Error);

    let world = World::ideal(2);
    world.system("b").before(|_, _| Err(AdapterError::retry(Outer(std::io::Error::other("no route")))));
    assert!(world.sync().report().to_string().ends_with("contacts/b: failed: the request failed: no route"));
}

#[test]
fn control_characters_from_records_and_systems_are_escaped() {
    const ODD: &str = "x\u{1b}]0\u{7}\r\nforged\u{9b}\u{202e}";
    let world = World::new([ideal(), ideal(), ideal().rejects(|_| Some(ODD.into())), ideal()]);
    let row = |note: &str| Record::from([("uid", "1"), ("full_name", ODD), (ODD, &format!("{note}{ODD}"))]);
    world.sync().folder("a").add(row("a"));
    world.folder("b").add(row("b"));
    world.folder("b").put(ODD, row("twin"));
    world.system("b").on_poll(|_, page| page.warnings.push(ODD.into()));
    world.system("d").before(|_, _| Err(AdapterError::retry(ODD)));
    let text = world.sync().report().to_string();
    assert!(
        ["conflict:", "held:", "failing:", "warning:", "failed:"].iter().all(|part| text.contains(part)),
        "{text}"
    );
    assert!(
        !text.contains(['\u{1b}', '\u{7}', '\r', '\u{9b}', '\u{202e}']) && !text.contains("\nforged"),
        "{text:?}"
    );
}

#[test]
fn many_items_that_one_cause_makes_unreadable_take_one_line() {
    let world = World::new([ideal().lists_ids(), ideal()]);
    world.system("a").on_read(|reads| reads.fill(Read::Unreadable("garbled".into())));
    let text =
        world.settings(|settings| settings.report_samples = 7).crowd("a", 9).sync().about("a").to_string();
    let [_, alike, rest] = Vec::from_iter(text.lines())[..] else { panic!("{text}") };
    assert!(alike.starts_with("  failing: 7 items (item "), "{text}");
    assert!(alike.ends_with("; and 2 more) cannot be read, and are left alone: garbled"), "{text}");
    assert_eq!(rest, "  failing: and 2 more");
}

#[test]
fn a_failed_write_that_is_due_again_is_not_said_to_be_tried_in_the_past() {
    let world = World::new([ideal(), ideal().rejects(|_| Some("no".into()))]);
    world.create("a", "Ada").sync().down("b").edit("a", "Ada", "note=new").sync();
    let retry_at = world.about("b").failures.samples[0].retry_at.unwrap();
    assert!(retry_at >= hubsync::host::Clock::now(&world.clock), "{retry_at}");
}
