//! A dry run shows all that a session would do, and does none of it.

use super::*;
use crate::world::*;

#[test]
fn it_shows_each_create_change_join_conflict_and_delete() {
    let world = World::ideal(2);
    world.create("a", "Ada; note=0; emails=[a@x.example]").create("a", "Bob").settle();
    world.edit("a", "Ada", "note=1; emails=[b@x.example]").edit("b", "Ada", "note=2").delete("b", "Bob");
    world.create("a", "Cy; uid=3; title=Dr").create("b", "Cy; uid=3").create("b", "Di; note=new");
    assert_eq!(
        world.only_looks(|hub| hub.dry_run(USER)).to_string(),
        r#"me: dry run, so nothing was changed. A sync would make 4 writes.
  contacts/a would get 1 new, 1 deleted
  contacts/b would get 2 changed
  1 conflict would be settled
from contacts/a:
  ~ Ada, b@x.example (changed)
      emails: - "a@x.example"
      emails: + "b@x.example"
      note: "0" -> "1"
  + Cy (new)
from contacts/b:
  + Di (new)
  = Cy (joined)
  - Bob (deleted)
  ! conflict: Ada, b@x.example: note: kept "1" from a; "2" from b was saved, and can be brought back
to contacts/a:
  - Bob (deleted)
  + Di (new)
      full_name: + "Di"
      note: + "new"
to contacts/b:
  ~ Ada, b@x.example (changed)
      emails: - "a@x.example", + "b@x.example"
      note: "2" -> "1"
  ~ Cy (changed)
      title: + "Dr""#
    );
    world.assert_count("hub", 2).sync().assert_wrote("a b", 2);
}

#[test]
fn it_names_every_delete_that_would_be_held_and_holds_none() {
    let world = World::ideal(2);
    world.crowd("a", 150).settle().delete_crowd("a", 0..120);
    let dry_run = world.only_looks(|hub| hub.dry_run(USER));
    assert_eq!(dry_run.report.held_deletes().next().unwrap().records.samples.len(), 120);
    assert_says(dry_run, "the deletes of 120 of 150 records would wait for approval");
    assert!(!world.hub().overview(USER).unwrap().needs_attention());
}

#[test]
fn it_meets_an_edit_that_the_feed_missed_as_the_session_will() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().edit("b", "Ada", "title=Countess").folder("b").prune_log();
    let dry_run = world.edit("a", "Ada", "note=1").only_looks(|hub| hub.dry_run(USER));
    assert_says(dry_run, "to contacts/a:\n  ~ Ada (changed)\n      title: + \"Countess\"");
    world.sync().assert_all(["Ada; title=Countess; note=1"]);
}

#[test]
fn a_system_that_is_down_is_named_and_not_remembered() {
    let world = World::new([basic(), basic(), basic()]);
    let dry_run = world.create("a", "Ada").down("b").only_looks(|hub| hub.dry_run(USER));
    assert_says(&dry_run, "in contacts/b:\n  ! failed");
    assert_eq!(Vec::from_iter(dry_run.contexts.iter().map(|it| it.written.len())), [0, 0, 1]);
}

#[test]
fn a_change_deep_in_a_long_text_is_shown() {
    let (world, start) = (World::ideal(2), "word ".repeat(100));
    world.create("a", &format!("Ada; note={start}old")).settle().edit(
        "a",
        "Ada",
        &format!("note={start}new"),
    );
    assert_says(world.hub().dry_run(USER).unwrap(), r#"word old" -> "...word word word word new""#);
}

#[test]
fn its_cost_follows_change() {
    let world = World::ideal(2);
    world.crowd("a", 300).settle().sync().edit("a", "P7", "note=1");
    world.store.loaded.set(0);
    assert_eq!(world.hub().dry_run(USER).unwrap().contexts[1].written.len(), 1);
    assert!(world.store.loaded.get() < 10);
}

#[test]
fn a_slow_one_keeps_its_lease() {
    let world = World::new([ideal().page_size(1), ideal()]);
    let (hub, clock) = (world.crowd("a", 10).hub(), world.clock.clone());
    world.system("a").before(move |_, _| {
        clock.advance(MINUTE);
        assert!(matches!(hub.sync(USER), Err(Error::Busy(_))));
        Ok(())
    });
    assert_eq!(world.hub().dry_run(USER).unwrap().contexts[1].written.len(), 10);
}
