//! A copy of a calendar that tells only when its owner is busy.

use super::*;
use crate::world::*;

const SECRET: &str = "Therapy; uid=7; start=2030-01-05; end=2030-01-06; recurrence=weekly; note=x; location=x; \
    attendees=[x@x]; alarms=[x]; x_custom=x; exceptions=[{recurrence_id:2030-01-12|start:2030-01-13|title:x|note:x}]";
const BUSY: &str = "Busy; uid=busy-7; start=2030-01-05; end=2030-01-06; recurrence=weekly; \
    exceptions=[{recurrence_id:2030-01-12|start:2030-01-13|title:Busy}]";

/// With the manual's configuration.
fn world(copy: MemoryConnector) -> World {
    let manual = include_str!("../../../docs/operating.md");
    let text = manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let config: Config = toml::from_str(&text.replace("\"work\"", "\"b\"")).unwrap();
    let world = World::of(Domain::calendar(), [ideal(), copy]);
    world.configure(|all| all.bindings.extend(config.bindings));
    world
}

#[test]
fn only_times_reach_the_copy() {
    for world in [world(ideal()), world(basic())] {
        world.create("a", SECRET).settle().assert_holds("b", [BUSY]);
        let private = "Doctor; note=y; exceptions=[{recurrence_id:2030-01-12|start:2030-01-13|title:y}]";
        world.edit("a", "Therapy", private).sync().assert_wrote("b", 0);
        world
            .edit("a", "Doctor", "end=2030-01-07")
            .sync()
            .assert_holds("b", [&BUSY.replace("01-06", "01-07")]);
        assert!(world.assert_quiet().verify().is_in_step());
        world.delete("a", "Doctor").sync().assert_count("b", 0);
    }
}

#[test]
fn nothing_comes_back_from_the_copy_and_changes_to_it_are_reverted() {
    let world = world(ideal());
    world
        .create("a", SECRET)
        .settle()
        .edit("b", "Busy", "Free; start=2030-01-01")
        .sync()
        .assert_holds("b", [BUSY]);
    world.delete("b", "Busy").sync().assert_holds("b", [BUSY]).assert_holds("a hub", [SECRET]).assert_quiet();
}

#[test]
fn the_accounts_own_events_are_left_alone_even_the_same_meeting() {
    let (world, tea) = (world(ideal()), "Tea; uid=1; start=2030-01-05");
    world
        .create("a", tea)
        .create("b", tea)
        .settle()
        .assert_holds("b", [tea, "Busy; uid=busy-1; start=2030-01-05"]);
    world.delete("a", "Tea").sync().assert_holds("b", [tea]).assert_quiet();
}

#[test]
fn copies_are_not_doubled_after_the_state_is_lost() {
    let world = world(ideal());
    world.create("a", SECRET).settle().hub().remove_user(USER).unwrap();
    world.accounts(["a", "b"].map(|it| Account::new(it, USER))).settle().assert_holds("b", [BUSY]);
}

#[test]
fn a_new_title_reaches_the_copies_that_exist() {
    let world = World::of(Domain::calendar(), [ideal(), ideal()]);
    world.bind("b", |it| it.busy_only("Busy")).create("a", SECRET).settle();
    world.bind("b", |it| it.busy_only("Away")).settle().assert_holds("b", [&BUSY.replace("Busy", "Away")]);
}

#[test]
fn it_is_refused_for_other_domains_and_beside_a_mapping() {
    let refusal = |domain: Domain, mapping: Mapping| {
        let binding = Binding::new("a", domain.name()).mapping(mapping).busy_only("Busy");
        Hub::builder(MemoryStore::new())
            .domain(domain)
            .connector("a", ideal())
            .binding(binding)
            .build()
            .unwrap_err()
    };
    assert_says(refusal(Domain::contacts(), Mapping::new()), "is for a calendar");
    assert_says(refusal(Domain::calendar(), Mapping::new().keep(["note"])), "its own mapping");
}

const TEA: &str = "Tea; uid=1; start=2030-01-05";
const BLOCK: &str = "Busy; uid=busy-1; start=2030-01-05";
const FREE: [(&str, &str); 2] = [("status", "cancelled"), ("transparency", "transparent")];

#[test]
fn a_cancelled_or_free_event_has_no_copy_until_it_takes_time() {
    for (field, word) in FREE {
        let world = world(ideal());
        world.create("a", &format!("{TEA}; {field}={word}")).settle().assert_count("b", 0).assert_in_step();
        assert!(world.assert_quiet().verify().is_in_step());
        world.edit("a", "Tea", &format!("{field}=")).sync().assert_holds("b", [BLOCK]).assert_quiet();
    }
}

#[test]
fn a_copy_stops_blocking_its_time_while_its_event_is_cancelled_or_free() {
    for ((field, word), other) in FREE.into_iter().zip(["tentative", "opaque"]) {
        for world in [world(ideal()), world(basic())] {
            let (free, marked) = (format!("{field}={word}"), format!("{BLOCK}; {field}={word}"));
            world.create("a", &format!("{TEA}; {field}={other}")).settle().assert_holds("b", [BLOCK]);
            world.edit("a", "Tea", &free).settle().assert_holds("b", [&marked]).assert_quiet();
            world.edit("a", "Tea", &format!("{field}={other}")).settle().assert_holds("b", [BLOCK]);
            world.edit("b", "Busy", &free).settle().assert_holds("b", [BLOCK]).assert_quiet();
        }
    }
}

#[test]
fn where_a_copy_cannot_be_marked_as_free_it_is_removed_meanwhile() {
    for (field, word) in FREE {
        let world = world(ideal().declares(|it| it.fields(["uid", "title", "start"])));
        world.create("a", TEA).settle().assert_holds("b", [BLOCK]);
        world.edit("a", "Tea", &format!("{field}={word}")).settle().assert_count("b", 0).assert_quiet();
        world.edit("a", "Tea", &format!("{field}=")).settle().assert_holds("b", [BLOCK]).assert_quiet();
    }
}

#[test]
fn each_occurrence_of_a_series_is_busy_or_free_by_itself() {
    let series = |head: &str, own: &str, more: &str| {
        format!(
            "{head}{own}; recurrence=weekly; exceptions=[{{recurrence_id:2030-01-12|start:2030-01-12{more}}}]"
        )
    };
    for (field, word) in FREE {
        let (whole, once) = (format!("; {field}={word}"), format!("|{field}:{word}"));
        for (own, more) in [("", once.as_str()), (whole.as_str(), "")] {
            let copy = series(BLOCK, own, &format!("{more}|title:Busy"));
            world(ideal())
                .create("a", &series(TEA, own, more))
                .settle()
                .assert_holds("b", [&copy])
                .assert_quiet();
        }
        world(ideal()).create("a", &series(TEA, &whole, &once)).settle().assert_count("b", 0);
    }
}
