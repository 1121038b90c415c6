//! What is merged into an event is still about that event.

use hubsync::Domain;

use crate::world::*;

const YOGA: &str = "Yoga; recurrence=FREQ=WEEKLY";

fn synced(event: &str) -> World {
    let world = World::of(Domain::calendar(), [ideal(), ideal(), ideal()]);
    world.create("a", event).settle();
    world
}

fn weekly(more: &str) -> World {
    synced(&format!("{YOGA}; start=2030-03-04T19:00:00Z{more}"))
}

#[test]
fn a_date_that_is_cancelled_here_stays_cancelled_when_the_series_moves_there() {
    for [mover, canceller] in [["a", "b"], ["b", "a"]] {
        let world = weekly("");
        world.edit(mover, "Yoga", "start=2030-03-04T20:00:00Z");
        world.edit(canceller, "Yoga", "excluded_dates=[2030-03-18T19:00:00Z]").sync();
        world.assert_all([&format!(
            "{YOGA}; start=2030-03-04T20:00:00Z; excluded_dates=[2030-03-18T20:00:00Z]"
        )]);
        world.assert_lost([]).assert_in_step().assert_quiet();
    }
}

#[test]
fn an_exception_follows_its_series_and_keeps_a_time_of_its_own() {
    let exceptions = |usual: &str| {
        let renamed =
            format!("{{recurrence_id:2030-03-11T{usual}Z|start:2030-03-11T{usual}Z|title:Pilates}}");
        format!("exceptions=[{renamed}, {{recurrence_id:2030-03-18T{usual}Z|start:2030-03-19T08:00:00Z}}]")
    };
    for [mover, editor] in [["a", "b"], ["b", "a"]] {
        let world = weekly("");
        world.edit(mover, "Yoga", "start=2030-03-04T20:00:00Z").edit(editor, "Yoga", &exceptions("19:00:00"));
        world.sync().assert_all([&format!("{YOGA}; start=2030-03-04T20:00:00Z; {}", exceptions("20:00:00"))]);
        world.assert_lost([]).assert_quiet();
    }
}

#[test]
fn a_cancellation_that_is_taken_back_here_does_not_return_with_the_move_there() {
    for [mover, editor] in [["a", "b"], ["b", "a"]] {
        let world = weekly("; excluded_dates=[2030-03-18T19:00:00Z]");
        world.edit(mover, "Yoga", "start=2030-03-04T20:00:00Z; excluded_dates=[2030-03-18T20:00:00Z]");
        world.edit(editor, "Yoga", "excluded_dates=").sync();
        world.assert_all([&format!("{YOGA}; start=2030-03-04T20:00:00Z")]).assert_quiet();
    }
}

#[test]
fn a_cancellation_that_cannot_follow_is_a_conflict_that_is_shown() {
    let world = weekly("");
    world.edit("a", "Yoga", "start=2030-06-05T19:00:00Z");
    world.edit("b", "Yoga", "excluded_dates=[2030-03-18T19:00:00Z]").sync();
    assert!(world.report().to_string().contains("conflict"), "{}", world.report());
    world.assert_all([&format!("{YOGA}; start=2030-06-05T19:00:00Z")]);
    world.assert_lost(["b: excluded_dates=2030-03-18T19:00:00Z"]).assert_quiet();
}

#[test]
fn an_occurrence_that_is_cancelled_here_and_moved_there_is_a_conflict_that_the_move_wins() {
    let moved = "exceptions=[{recurrence_id:2030-03-18T19:00:00Z|start:2030-03-19T08:00:00Z}]";
    for [mover, canceller] in [["a", "b"], ["b", "a"]] {
        let world = weekly("");
        world
            .edit(mover, "Yoga", moved)
            .edit(canceller, "Yoga", "excluded_dates=[2030-03-18T19:00:00Z]")
            .sync();
        world.assert_all([&format!("{YOGA}; start=2030-03-04T19:00:00Z; {moved}")]);
        world.assert_lost([&format!("{canceller}: excluded_dates=2030-03-18T19:00:00Z")]).assert_quiet();
    }
}

#[test]
fn a_series_that_only_one_user_has_touched_is_copied_as_it_stands() {
    let world = weekly("; excluded_dates=[2030-03-18T19:00:00Z]");
    world.edit("b", "Yoga", "start=2030-03-04T20:00:00Z").sync().assert_wrote("b", 0);
    world.assert_all([&format!("{YOGA}; start=2030-03-04T20:00:00Z; excluded_dates=[2030-03-18T19:00:00Z]")]);
}

#[test]
fn an_alarm_that_is_moved_on_both_sides_is_one_alarm() {
    let alarm = |before: &str| format!("alarms=[{{action:DISPLAY|trigger:{before}}}]");
    let world = synced(&format!("Vet; {}", alarm("-PT15M")));
    world.edit("a", "Vet", &alarm("-PT5M")).edit("b", "Vet", &alarm("-PT30M")).sync();
    world.assert_all([&format!("Vet; {}", alarm("-PT5M"))]);
    assert_eq!(world.hub().conflicts(USER, 9).unwrap().conflicts.len(), 1);
    world.assert_quiet();
}

#[test]
fn an_alarm_that_is_added_on_each_side_makes_two() {
    let [early, late] = ["-PT1H", "-PT5M"].map(|before| format!("{{action:DISPLAY|trigger:{before}}}"));
    let world = synced("Vet");
    world.edit("a", "Vet", &format!("alarms=[{early}]")).edit("b", "Vet", &format!("alarms=[{late}]")).sync();
    world.assert_all([&format!("Vet; alarms=[{early}, {late}]")]).assert_lost([]).assert_quiet();
}

#[test]
fn a_property_that_may_occur_once_has_one_value_and_any_other_has_both() {
    let lines = |colour: &str| format!("{{name:COLOR|value:{colour}}}, {{name:COMMENT|value:{colour}}}");
    let world = synced("Vet");
    world.edit("a", "Vet", &format!("extras=[{}]", lines("red")));
    world.edit("b", "Vet", &format!("extras=[{}]", lines("blue"))).sync();
    world
        .assert_all([&format!("Vet; extras=[{}, {{name:COMMENT|value:blue}}]", lines("red"))])
        .assert_quiet();
}

#[test]
fn an_event_with_no_title_has_a_readable_name() {
    let record =
        crate::notation::record("title", "start=2030-03-04; alarms=[{action:DISPLAY}]; location=Bath");
    let world = World::of(Domain::calendar(), [ideal(), ideal()]);
    world.folder("a").put("1", record);
    let preview = world.hub().dry_run(USER).unwrap().to_string();
    assert!(preview.contains("(no title) Bath") && !preview.contains("{\"action"), "{preview}");
}
