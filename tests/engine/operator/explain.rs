//! Explaining a record: where its values came from, and why a system differs.

use super::*;
use crate::world::*;

fn causes(world: &World, text: &str, system: &str) -> Vec<Cause> {
    let view = world.explain(text).systems.into_iter().find(|view| view.connector == system).unwrap();
    view.differences.into_iter().map(|difference| difference.cause).collect()
}

#[test]
fn each_value_has_its_system_its_time_and_what_it_replaced() {
    let world = World::ideal(2);
    world.create("a", "Ada; note=0; title=Lady; phones=[1]").settle().wait(HOUR);
    world.edit("b", "Ada", "note=1; title=; phones=[1, 2]").sync();
    let text = world.only_looks(|hub| hub.explain(USER, "ada")).to_string();
    assert_says(
        text,
        r#"
Fields:
  full_name: "Ada", from a at 2030-01-01T00:00:01Z
  note: "1", from b at 2030-01-01T01:00:03Z; it replaced "0"
  phones: "1", from a at 2030-01-01T00:00:01Z
  phones: "2", from b at 2030-01-01T01:00:03Z
  title: "Lady" was removed, from b at 2030-01-01T01:00:03Z
Systems:
  a (id Ada): in step
"#,
    );
    let note = world.wait(DAY * 31).sync().explain("Ada").fields.remove(1);
    assert_eq!(note.to_string(), r#"note: "1", from b at 2030-01-01T01:00:03Z"#);
}

#[test]
fn a_record_is_found_by_description_key_or_any_id_even_once_deleted() {
    let world = World::new([ideal(), ideal().assigns_ids()]);
    world.create_as("a", "r1", "Ada King; uid=U-7; emails=[ada@x.example]; phones=[+44 20 7946]");
    let record = world.create("a", "Adam Kingsley; note=U-7").settle().explain("Ada King").record;
    let ids = [record.to_string(), world.row("b", "Ada King").to_string()];
    let find_all = || {
        for text in ["ada king", "u-7", "ADA@x.example", "44207946", "r1", &ids[0], &ids[1]] {
            assert_eq!(world.explain(text).record, record, "{text}");
        }
    };
    find_all();
    assert_says(world.hub().explain(USER, "king ada").unwrap(), "matches 2 records");
    assert_says(world.hub().explain(USER, " ").unwrap(), "No record");
    let session = world.delete("b", "Ada King").sync().report().session;
    find_all();
    let story = world.explain("r1");
    assert_says(
        &story,
        &format!("Deleted: the delete came from b at 2030-01-01T00:00:03Z, in session {session}"),
    );
    assert_says(&story, r#"uid: "U-7", from a"#);
}

#[test]
fn a_system_that_holds_less_says_what_and_why() {
    let narrow = ideal().declares(|it| it.fields(["full_name", "note"]).limit("note", Limit::new().chars(3)));
    let world = World::new([ideal(), narrow, ideal().cuts("note", 2), ideal()]);
    world.level("d", Level::OutboundOnly).create("a", "Ada; note=engines; title=Lady").settle();
    assert_eq!(causes(&world, "Ada", "a"), []);
    assert_eq!(causes(&world, "Ada", "b"), [Cause::CutShort, Cause::NotCarried]);
    assert_eq!(causes(&world, "Ada", "c"), [Cause::Altered]);
    assert_eq!(causes(&world, "Ada", "d"), [Cause::OneWay]);
    assert_says(world.explain("Ada"), r#"note: cut short to fit ("eng" there, "engines" as synced)"#);
}

#[test]
fn a_filter_is_named_with_the_time_from_which_it_passes() {
    let world = World::of(Domain::calendar(), [ideal(), ideal(), ideal()]);
    world.bind("b", |it| {
        it.filter(Filter::after("start", When::days_ago(9))).filter(!Filter::equals("status", "x"))
    });
    world.filter("c", Filter::before("start", When::days_ahead(10)));
    let story = world.create("a", "Tea; status=x; start=2030-02-01").settle().explain("Tea");
    assert_says(&story, r#"b (no copy): filtered out by not status = "x""#);
    assert_says(&story, "c (no copy): filtered out by start before");
    assert_says(&story, "until 2030-01-22T00:00:00Z");
}

#[test]
fn a_rejection_and_an_outage_come_with_their_errors() {
    let world = World::new([ideal(), ideal().rejects(|_| Some("no room".into())), ideal()]);
    let story = world.down("c").create("a", "Ada").sync().explain("Ada");
    assert_says(&story, "b (no copy): rejected: no room; waiting until 2030-01-01T00:01:01Z");
    assert!(matches!(causes(&world, "Ada", "c")[..], [Cause::Owed, Cause::Unreachable { .. }]), "{story}");
}

#[test]
fn held_deletes_and_held_rows_are_explained() {
    let world = World::ideal(2);
    world.crowd("a", 6).create("a", "Ada; uid=1").settle();
    world.create("a", "Twin; uid=1").delete_crowd("b", 0..6).sync();
    assert_eq!(causes(&world, "P3", "b"), [Cause::DeleteHeld]);
    assert_eq!(causes(&world, "Twin", "a"), [Cause::JoinHeld]);
}
