//! Verifying tells known loss from drift, and repairs only when asked.

use super::*;
use crate::world::*;

fn found(verification: &Verification, gravity: Gravity) -> Vec<(&str, Cause)> {
    verification.findings(gravity).map(|it| (&*it.description, it.difference.cause.clone())).collect()
}

#[test]
fn known_loss_is_no_drift() {
    let world = World::new([ideal(), limited("note", Limit::new().chars(3)), ideal().drops("note"), ideal()]);
    world
        .filter("d", Filter::equals("title", "Dr"))
        .create("a", "Ada; note=engines")
        .create("d", "Bob")
        .settle();
    let verification = world.only_looks(|hub| hub.verify(USER));
    assert!(verification.is_in_step());
    assert_eq!(
        verification.to_string(),
        r#"me: 4 differences: 0 drift, 0 waiting, 4 known loss
contacts/a: read 1 item
contacts/b: read 1 item
  known loss: note: cut short to fit (Ada)
contacts/c: read 1 item
  known loss: note: the system did not keep it as it was sent (Ada)
contacts/d: read 1 item
  known loss: this item is kept out of the sync (Bob)
  known loss: filtered out by title = "Dr" (Ada)"#
    );
}

#[test]
fn changes_that_the_feed_lost_are_drift_until_repaired() {
    let world = World::new([ideal(), ideal().page_size(1)]);
    world.create("a", "Ada").create("a", "Bob").settle();
    world.edit("b", "Ada", "note=1").delete("b", "Bob").create("b", "Cy").folder("b").prune_log();
    world.sync().assert_holds("a", ["Ada", "Bob"]);
    let verification = world.only_looks(|hub| hub.verify(USER));
    let mut drift = found(&verification, Gravity::Drift);
    drift.sort_by_key(|(name, _)| *name);
    assert_eq!(drift, [("Ada", Cause::Edited), ("Bob", Cause::Missing), ("Cy", Cause::Unknown)]);
    assert!(world.hub().repair(USER).unwrap().repair.unwrap().is_in_step());
    world.assert_all(["Ada; note=1", "Cy"]);
    assert_says(world.verify(), "no difference found");
}

#[test]
fn an_edit_under_an_unchanged_version_is_found_and_a_repair_can_be_undone() {
    let world = World::new([ideal(), ideal().lists_ids()]);
    world.create("a", "Ada; note=0").settle().system("b").on_row(|row| drop(row.fields.insert("note", "x")));
    world.scan().assert_holds("hub", ["Ada; note=0"]);
    assert_says(
        world.verify(),
        r#"drift: Ada: note: changed there since the last sync ("x" there, "0" as synced)"#,
    );
    world.hub().repair(USER).unwrap();
    world.assert_holds("a hub", ["Ada; note=x"]).undo();
    world.assert_holds("hub", ["Ada; note=0"]);
}

#[test]
fn what_is_owed_waits_and_a_system_that_is_down_is_not_taken_for_empty() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().down("b").edit("a", "Ada", "note=1").create("a", "Bob").sync();
    let verification = world.verify();
    assert!(!verification.is_complete() && verification.contexts[1].findings.is_empty());
    assert_eq!(
        found(&world.up("b").verify(), Gravity::Waiting),
        [("Ada", Cause::Owed), ("Bob", Cause::Owed)]
    );
}

#[test]
fn a_row_that_the_listing_leaves_out_is_read_and_one_that_cannot_be_is_reported() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().system("b").on_list(|page| page.rows.clear());
    assert_says(world.verify(), "no difference found");
    world.system("b").on_read(|reads| reads.fill(Read::Unreadable("garbled".into())));
    assert_says(world.verify(), "waiting: cannot be read: garbled (Ada)");
}
