//! What waits for a person, and what past sessions did.

use super::*;
use crate::world::*;

#[test]
fn status_has_each_contexts_last_and_last_good_sync_and_calls_no_system() {
    let world = World::ideal(2);
    assert_says(world.hub().overview(USER).unwrap(), "contacts/a: 0 records; never synced");
    world.create("a", "Ada").sync().wait(HOUR).down("b").edit("a", "Ada", "note=1").sync();
    drop(world.trace.take());
    let status = world.hub().overview(USER).unwrap();
    assert_eq!(world.calls("a.") + world.calls("b.") + world.calls("store.commit"), 0);
    assert_says(&status, "me: needs attention\ncontacts/a: 1 record; last synced 2030-01-01T01:00:02Z\n");
    assert_says(
        &status,
        "b: 1 record; last tried 2030-01-01T01:00:02Z, last good sync 2030-01-01T00:00:01Z\n  failed",
    );
    assert_says(&status, "for the next sync: 1 record to bring up to date here");
    let status = world.up("b").sync().hub().overview(USER).unwrap();
    assert!(!status.needs_attention() && !status.is_due(), "{status}");
}

#[test]
fn status_has_all_that_it_takes_to_decide() {
    let world = World::ideal(2);
    world.create_as("a", "1", "Ada; emails=[a@x]; note=1").create_as("a", "2", "Ada; emails=[a@x]; note=2");
    world.create("b", "Ada; emails=[a@x]").crowd("a", 9).settle().delete_crowd("b", 0..8).sync();
    let context = world.only_looks(|hub| hub.overview(USER)).contexts.remove(1);
    assert_eq!(
        (&context.held_joins, &context.held_deletes),
        (&world.about("b").held_joins, &world.about("b").held_deletes)
    );
    let (held, batch) = (&context.held_joins.samples[0], world.batch().to_string());
    world.hub().settle_join(USER, held.id, JoinDecision::Same(held.candidates[1].record)).unwrap();
    assert_eq!(world.hub().approve_deletes(USER, batch.parse().unwrap()).unwrap(), 8);
    assert_says(world.hub().overview(USER).unwrap(), "8 deletes to spread from here");
    world.sync().assert_in_step().assert_count("a b", 3);
}

#[test]
fn the_history_tells_what_happened_and_leaves_out_sessions_that_did_nothing() {
    let world = World::ideal(2);
    world
        .settings(|it| it.page_size = 4)
        .crowd("a", 7)
        .settle()
        .delete_crowd("b", 0..6)
        .settle()
        .wait(MINUTE);
    world.hub().approve_deletes(USER, world.batch()).unwrap();
    let session = world.sync().report().session;
    world.sync().undo();
    let activity = world.settle().only_looks(|hub| hub.activity(USER, 10));
    let told = |past: &PastSession| {
        (past.action, past.changes.first().map(|it| (it.kind, it.records.count)), past.written)
    };
    assert_eq!(
        Vec::from_iter(activity.sessions.iter().map(told)),
        [
            (Action::Sync, None, 12),
            (Action::Undo(session), Some((DiffKind::Restore, 6)), 0),
            (Action::Sync, Some((DiffKind::Delete, 6)), 6),
            (Action::Approve, Some((DiffKind::Delete, 6)), 0),
            (Action::Sync, None, 0),
            (Action::Sync, Some((DiffKind::Create, 7)), 7),
        ]
    );
    assert_says(&activity, "- 6 deleted in contacts/b: P0, p0@example.org; P1");
    assert_eq!(world.hub().activity(USER, 3).unwrap().sessions, activity.sessions[..3]);
}
