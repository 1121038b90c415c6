//! Filters keep records out in both directions, and never delete.

use hubsync::config::{FieldMap, FilteredOut, Mapping, When};
use hubsync::*;

use crate::notation::value;
use crate::world::*;

const WORK: &str = "Ada; categories=[work]";
const GOLF: &str = "Ada; categories=[golf]";

fn work() -> Filter {
    Filter::equals("categories", "work")
}

fn calendar() -> World {
    World::of(Domain::calendar(), [ideal(), ideal()])
}

#[test]
fn each_filter_passes_what_it_says_in_both_directions() {
    let rows = [
        "A; priority=#1; start=2029-12-01",
        "B; priority=#5; start=2030-01-10",
        "C; priority=#9; start=2030-03-01",
        "D",
    ];
    let tenth: When = "2030-01-10".parse().unwrap();
    let cases = [
        (vec![Filter::equals("priority", 5)], "B"),
        (vec![Filter::greater_than("priority", 5)], "C"),
        (vec![Filter::less_than("priority", 5)], "A"),
        (vec![Filter::greater_than("title", "B")], "CD"),
        (vec![Filter::before("start", tenth)], "A"),
        (vec![Filter::after("start", tenth)], "BC"),
        (vec![Filter::after("start", When::days_ago(7)), Filter::before("start", When::days_ahead(30))], "B"),
        (vec![Filter::any([Filter::equals("priority", 1), Filter::equals("title", "D")])], "AD"),
        (vec![Filter::all([Filter::greater_than("priority", 1), Filter::less_than("priority", 9)])], "B"),
        (vec![!Filter::equals("priority", 5)], "ACD"),
    ];
    for (filters, expected) in cases {
        for filtered in ["a", "b"] {
            let world = calendar();
            world.bind(filtered, |binding| filters.iter().cloned().fold(binding, Binding::filter));
            rows.iter().for_each(|row| _ = world.create("a", row));
            let titles: String =
                world.sync().records("b").iter().map(|row| row.text("title").unwrap()).collect();
            assert_eq!(titles, expected, "{filters:?} on {filtered}");
            world.assert_quiet();
        }
    }
}

#[test]
fn a_row_kept_out_is_counted_and_stored_without_its_content() {
    let world = World::ideal(2);
    world.filter("a", work()).create_as("a", "row", "Secret; emails=[secret@x]; uid=secret").sync();
    assert_eq!(world.about("a").filtered, 1);
    let collection = store::CollectionId::new(&"contacts".into(), &CollectionName::default());
    let entries =
        world.store.load(&USER.into(), &store::Lookup::Collection { collection, after: None, limit: 9 });
    let stored = serde_json::to_string(&(entries.unwrap(), world.journal())).unwrap().to_lowercase();
    assert!(stored.contains("\"row\"") && !stored.contains("secret"), "{stored}");
}

#[test]
fn a_row_kept_out_is_joined_and_not_doubled() {
    let world = World::ideal(2);
    world.filter("b", work()).create("b", "Ada; uid=1; note=poet").settle();
    world.create("a", "Ada; uid=1; categories=[work]").sync();
    world.assert_all(["Ada; uid=1; note=poet; categories=[work]"]).assert_quiet();
}

#[test]
fn a_record_arrives_once_it_is_edited_to_match_or_the_filter_is_lifted() {
    for filtered in ["a", "b"] {
        let world = World::ideal(2);
        world.filter(filtered, work()).create("a", GOLF).create("a", "Bob").settle();
        world.edit("a", "Ada", WORK).sync().assert_holds("b", [WORK]);
        world.bind(filtered, |binding| binding).sync().assert_all([WORK, "Bob"]).assert_quiet();
    }
}

#[test]
fn an_event_arrives_when_the_window_reaches_it_with_no_scan() {
    for filtered in ["a", "b"] {
        let world = calendar();
        world.filter(filtered, Filter::before("start", When::days_ahead(2)));
        world.create("a", "Talk; start=2030-01-06").settle().wait(DAY * 2).sync().assert_holds("b", []);
        assert_eq!(world.wait(DAY).sync().calls("a.list"), 0);
        world.assert_all(["Talk; start=2030-01-06"]).assert_quiet();
    }
}

#[test]
fn a_window_keeps_following_a_linked_event() {
    let world = calendar();
    world
        .filter("b", Filter::after("start", When::days_ago(1)))
        .create("a", "Talk; start=2030-01-02")
        .settle();
    world.wait(DAY * 30).sync().edit("a", "Talk", "note=good").edit("b", "Talk", "start=2020-01-01").sync();
    world
        .assert_all(["Talk; start=2020-01-01; note=good"])
        .delete("a", "Talk")
        .sync()
        .assert_all([])
        .assert_quiet();
}

#[test]
fn a_series_passes_a_window_by_its_occurrences() {
    let yearly = Domain::calendar().occurrences(|event, _| {
        event.get("recurrence")?;
        Some(Box::new((2000..).map(|year| Record::from([("start", value(&format!("{year}-01-20")))]))))
    });
    let world = World::of(yearly, [ideal(), ideal()]);
    let window = [Filter::after("start", When::now()), Filter::before("start", When::days_ahead(14))];
    let birthday = "Birthday; start=2000-01-20; recurrence=yearly";
    world.filter("b", Filter::all(window)).create("a", birthday).create("a", "Birth; start=2000-01-20");
    world.settle().assert_holds("b", []).wait(DAY * 6).sync().assert_holds("b", [birthday]).assert_quiet();
}

#[test]
fn a_record_that_stops_matching_is_paused_with_its_bases_kept() {
    let world = World::ideal(2);
    world.filter("b", work()).create("a", &format!("{WORK}; role=x; note=0")).settle();
    assert_eq!(world.edit("a", "Ada", "categories=[golf]; role=").sync().about("b").filtered, 1);
    world.edit("b", "Ada", "note=b").sync().assert_holds("b", [&format!("{WORK}; role=x; note=b")]);
    world.assert_holds("a", [&format!("{GOLF}; note=0")]).assert_quiet();
    world
        .edit("a", "Ada", WORK)
        .sync()
        .assert_all([&format!("{WORK}; note=b")])
        .assert_lost([])
        .assert_quiet();
}

#[test]
fn a_row_edited_out_of_its_own_filter_leaves_the_copies_as_they_were() {
    let world = World::ideal(2);
    world
        .filter("a", work())
        .create("a", WORK)
        .settle()
        .edit("a", "Ada", "categories=[golf]; note=secret")
        .sync();
    world.assert_holds("b hub", [WORK]).assert_wrote("a b", 0).assert_quiet();
    world.edit("a", "Ada", WORK).sync().assert_all([&format!("{WORK}; note=secret")]).assert_quiet();
}

#[test]
fn a_linked_row_is_filtered_as_the_merged_record() {
    let world = World::new([ideal(), ideal().drops("categories")]);
    world.filter("b", work()).create("a", WORK).settle().edit("b", "Ada", "note=poet").sync();
    world.assert_holds("a", [&format!("{WORK}; note=poet")]).assert_quiet();
}

fn retracting(system: &str) -> World {
    let world = World::ideal(2);
    world.bind(system, |binding| binding.filter(work()).filtered_out(FilteredOut::Retract));
    world
}

#[test]
fn retracting_removes_the_hubs_copy_and_brings_it_back_on_a_new_match() {
    for filtered in ["a", "b"] {
        let world = retracting(filtered);
        world.create("a", WORK).settle().edit("a", "Ada", GOLF).sync();
        world.assert_holds("a", [GOLF]).assert_holds("b", []).assert_quiet();
        world.edit("a", "Ada", WORK).sync().assert_all([WORK]).assert_quiet();
    }
}

#[test]
fn retracting_leaves_a_row_that_the_hub_did_not_make() {
    let world = retracting("b");
    world.create("a", WORK).create("b", WORK).settle().edit("a", "Ada", GOLF).sync();
    world.assert_holds("b", [WORK]).assert_quiet();
}

#[test]
fn retracting_many_is_held_like_any_deletes() {
    let world = World::ideal(2);
    world
        .crowd("a", 8)
        .settle()
        .bind("b", |binding| binding.filter(work()).filtered_out(FilteredOut::Retract));
    let batch = world.sync().assert_count("b", 8).about("b").held_deletes.unwrap().batch;
    world.hub().approve_deletes(USER, batch).unwrap();
    world.sync().assert_count("b", 0).assert_count("a hub", 8).assert_quiet();
}

#[test]
fn retracting_spares_a_copy_that_its_user_has_just_edited() {
    let world = retracting("b");
    world.create("a", WORK).settle().edit("a", "Ada", GOLF).edit_before_write("b", "Ada", "note=mine").sync();
    world.assert_holds("b", [&format!("{WORK}; note=mine")]).assert_quiet();
}

#[test]
fn a_window_never_retracts() {
    let world = calendar();
    world.bind("b", |binding| {
        binding.filter(Filter::after("start", When::now())).filtered_out(FilteredOut::Retract)
    });
    world.create("a", "Talk; start=2030-01-02").settle().wait(DAY * 9).edit("a", "Talk", "note=good").sync();
    world.assert_all(["Talk; start=2030-01-02; note=good"]).assert_quiet();
}

#[test]
fn tidying_away_a_paused_copy_deletes_nothing_else() {
    let world = World::ideal(2);
    world
        .filter("b", work())
        .create("a", WORK)
        .settle()
        .edit("a", "Ada", GOLF)
        .settle()
        .delete("b", "Ada")
        .sync();
    world.assert_holds("a hub", [GOLF]).assert_quiet();
    world.edit("a", "Ada", WORK).sync().assert_all([WORK]).assert_quiet();
}

#[test]
fn a_new_filter_leaves_the_copies_that_no_longer_match() {
    for filtered in ["a", "b"] {
        let world = World::ideal(2);
        world.create("a", GOLF).settle().filter(filtered, work()).sync().edit("a", "Ada", "note=new").sync();
        world.assert_holds("b", [GOLF]).assert_quiet().bind(filtered, |binding| binding).sync();
        world.assert_all([&format!("{GOLF}; note=new")]).assert_quiet();
    }
}

#[test]
fn a_record_kept_from_a_system_is_counted() {
    let world = World::ideal(2);
    assert_eq!(world.filter("b", work()).create("a", GOLF).sync().about("b").filtered, 1);
}

#[test]
fn a_filter_speaks_of_the_hubs_names_and_values() {
    let world = World::ideal(2);
    let mapping = Mapping::new().field(FieldMap::new("role").theirs("St").table([("active", "A")]));
    world.bind("a", |binding| binding.mapping(mapping).filter(Filter::equals("role", "active")));
    world.create("a", "Ada; St=A").create("a", "Bob; St=L").sync().assert_holds("b", ["Ada; role=active"]);
}

#[test]
fn an_endless_series_that_never_matches_does_not_hang_a_session() {
    let stuck = Domain::calendar().occurrences(|_, _| Some(Box::new(std::iter::repeat(Record::new()))));
    let world = World::of(stuck, [ideal(), ideal()]);
    world.filter("b", Filter::after("start", When::now())).create("a", "Birth; start=2000-01-20").sync();
    world.assert_holds("b", []);
}

#[test]
fn only_a_records_source_retracts_it_from_the_others() {
    let world = World::ideal(3);
    world.bind("b", |binding| binding.filter(work()).filtered_out(FilteredOut::Retract));
    world.create("a", WORK).settle().edit("b", "Ada", GOLF).sync();
    world.assert_holds("a c hub", [WORK]).assert_holds("b", [GOLF]).assert_quiet();
}

#[test]
fn a_date_filter_compares_instants_whatever_the_zone() {
    // In January, 09:00 in Auckland is 20:00 UTC on the day before.
    for (start, instant) in [
        ("2030-01-10T09:00:00[Pacific/Auckland]", "2030-01-09T20:00:00Z"),
        ("2030-07-10T09:00:00[Pacific/Auckland]", "2030-07-09T21:00:00Z"),
        ("2030-01-10T09:00:00[Pacific Standard Time]", "2030-01-10T17:00:00Z"),
        ("2030-03-31T02:30:00[Europe/Berlin]", "2030-03-31T01:30:00Z"),
        ("2030-10-27T02:30:00[Europe/Berlin]", "2030-10-27T00:30:00Z"),
        ("2030-01-10T09:00:00+05:30", "2030-01-10T03:30:00Z"),
        ("2030-01-10T09:00:00", "2030-01-10T09:00:00Z"),
    ] {
        let time: Timestamp = instant.parse().unwrap();
        for (filter, copies) in [
            (Filter::after("start", time), 1),
            (Filter::after("start", time + MINUTE), 0),
            (Filter::before("start", time), 0),
            (Filter::equals("start", value(instant)), 1),
        ] {
            calendar()
                .filter("b", filter)
                .create("a", &format!("Tea; start={start}"))
                .sync()
                .assert_count("b", copies);
        }
    }
}

fn with_a_copy_to_retract(b: MemoryConnector) -> World {
    let world = World::new([ideal(), b]);
    world.bind("b", |binding| {
        binding.filter(Filter::equals("note", "vip")).filtered_out(FilteredOut::Retract)
    });
    world.create("a", "Ada; emails=[ada@x]; note=vip").settle();
    world
}

#[test]
fn a_row_that_a_user_made_in_place_of_our_copy_is_not_retracted() {
    let world = with_a_copy_to_retract(ideal());
    world.delete("b", "Ada").create_as("b", "own", "Ada; emails=[ada@x]; note=vip; title=Dr").settle();
    world.edit("a", "Ada", "note=no").settle().assert_count("a b", 1).assert_quiet();
}

#[test]
fn a_refused_retraction_backs_off_though_its_row_is_read_in_every_session() {
    let world = with_a_copy_to_retract(
        basic().rejects(|write| matches!(write, Write::Delete(_)).then(|| "no".into())),
    );
    world.edit("a", "Ada", "note=no").sync().assert_wrote("b", 1).sync().assert_wrote("b", 0);
    world.wait(HOUR).sync().assert_wrote("b", 1);
}

#[test]
fn a_removal_that_waited_behind_a_filter_is_a_conflict_with_a_new_row_that_has_the_value() {
    let world = World::ideal(2);
    world.level("a", Level::OutboundOnly).level("b", Level::OutboundOnly).filter("a", work());
    world.create("a", "Ada; emails=[ada@x]; categories=[work]; phones=[555]").settle();
    world.edit("a", "Ada", "categories=[golf]; phones=").sync();
    world.create("b", "Ada; emails=[ada@x]; phones=[555]").sync();
    world.edit("a", "Ada", "categories=[work]").sync().assert_lost(["a: phones=555"]);
}

#[test]
fn a_row_that_a_filter_kept_out_joins_once_the_filter_has_gone() {
    let world = World::ideal(2);
    world
        .bind("b", |it| it.max_level(Level::OutboundOnly).filter(work()))
        .create("a", "Ada; uid=1; note=poet")
        .settle();
    world.create("b", "Ada; uid=1").settle();
    let updates = config::Operations::UPDATE | config::Operations::DELETE;
    world.bind("b", |it| it.max_level(Level::InboundOnly).receives(updates));
    world.settle().assert_all(["Ada; uid=1; note=poet"]);
}

#[test]
fn a_copy_is_not_retracted_with_an_edit_that_has_only_now_become_due() {
    let world = World::ideal(2);
    world.level("b", Level::InboundOnly).create("a", "Ada").settle().edit("b", "Ada", "note=mine").settle();
    world
        .level("b", Level::Full)
        .bind("b", |binding| binding.filter(work()).filtered_out(FilteredOut::Retract));
    world.settle().assert_holds("b", ["Ada; note=mine"]);
}
