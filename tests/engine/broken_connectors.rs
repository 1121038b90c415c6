//! A connector that breaks its contract fails its own context, and harms no record.

use hubsync::report::Status;
use hubsync::*;

use crate::world::*;

#[track_caller]
fn assert_blamed(world: &World, system: &str) {
    let status = world.about(system).status;
    assert!(matches!(&status, Status::Failed { message, .. } if message.contains("connector")), "{status:?}");
}

#[test]
fn too_few_answers_or_the_wrong_rows_are_not_believed() {
    let breaches: [fn(&mut Vec<Read>); 3] =
        [|reads| drop(reads.pop()), |reads| reads.push(Read::Absent), |reads| reads.reverse()];
    for breach in breaches {
        let world = World::new([ideal().lists_ids(), ideal()]);
        world
            .create("a", "Ada")
            .create("a", "Bob")
            .settle()
            .edit("a", "Ada", "note=1")
            .edit("a", "Bob", "note=2");
        world.system("a").on_read(breach);
        assert_blamed(world.sync().assert_holds("b", ["Ada", "Bob"]), "a");
        world.up("a").sync().assert_all(["Ada; note=1", "Bob; note=2"]).assert_quiet();
    }
}

#[test]
fn too_few_outcomes_leave_the_writes_in_doubt() {
    let world = World::new([ideal(), basic()]);
    world.crowd("a", 3).system("b").on_write(|outcomes| drop(outcomes.pop()));
    assert_blamed(world.sync(), "b");
    world.up("b").recover().assert_count("a b hub", 3).assert_quiet();
}

#[test]
fn two_creates_answered_with_one_id_lose_no_record() {
    let world = World::ideal(2);
    world.create("a", "Ada").create("a", "Bob").system("b").on_write(|outcomes| {
        let first = outcomes[0].clone();
        outcomes.fill(first);
    });
    assert!(!world.sync().report().is_in_step());
    world.up("b").recover().assert_all(["Ada", "Bob"]).assert_quiet();
}

#[test]
fn a_row_listed_twice_is_one_row() {
    for page_size in [1, 100] {
        let world = World::new([basic(), ideal()]);
        world.settings(|settings| settings.page_size = page_size).create("a", "Ada").create("a", "Bob");
        world.system("a").on_list(|page| page.rows.extend(page.rows.clone()));
        world.sync().assert_all(["Ada", "Bob"]).assert_quiet();
    }
}

#[test]
fn listings_that_never_end_are_stopped() {
    for step in [0, 1] {
        let (world, mut token) = (World::ideal(2), 0);
        world.system("a").on_list(move |page| {
            token += step;
            page.next = Some(token.to_string().into());
        });
        assert_blamed(world.sync(), "a");
    }
}

#[test]
fn a_feed_that_promises_more_and_stands_still_is_stopped() {
    let world = World::ideal(2);
    world.sync().system("a").on_poll(|_, page| page.more = true);
    assert_blamed(world.sync(), "a");
}

#[test]
fn a_batch_size_of_nothing_is_taken_as_one() {
    let world = World::new([ideal().lists_ids().page_size(0), ideal().page_size(0)]);
    world.crowd("a", 2).sync().assert_count("b", 2).assert_quiet();
}

#[test]
fn a_write_refused_as_a_whole_is_narrowed_to_the_record_at_fault() {
    let world = World::ideal(2);
    let writes = world.crowd("a", 4).system("b").writes.clone();
    world.system("b").before(move |_, _| {
        let is_p2 =
            |write: &Write| matches!(write, Write::Create(new) if new.fields.text("full_name") == Some("P2"));
        if writes.take().iter().any(is_p2) { Err(AdapterError::rejected("bad batch")) } else { Ok(()) }
    });
    world.sync().recover().assert_count("b", 3).up("b").recover().assert_count("a b", 4).assert_quiet();
}

#[test]
fn rows_too_deep_or_too_large_are_unreadable_and_the_rest_sync() {
    let nested = |depth| (0..depth).fold(Value::from("core"), |inner, _| Value::list([inner]));
    let world = World::ideal(2);
    world.folder("a").put("fits", [("x", nested(Row::MAX_DEPTH - 1))]);
    world.folder("a").put("deep", [("x", nested(Row::MAX_DEPTH + 1))]);
    world.folder("a").put("large", [("x", Bytes::from(vec![0; Row::MAX_BYTES + 1]))]);
    let failures = world.sync().assert_count("b hub", 1).about("a").failures.samples;
    assert_eq!(
        Vec::from_iter(failures.iter().map(|failure| failure.row.as_ref().unwrap())),
        [&RowId::from("deep"), &"large".into()]
    );
    world.assert_quiet();
}
