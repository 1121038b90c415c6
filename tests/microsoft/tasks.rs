//! What is particular to To Do.

use hubsync::Patch;

use crate::cloud::Reading;
use crate::cloud::graph::Graph;
use crate::cloud::message::{json, text};
use crate::cloud::stand_in::Accident;
use crate::cloud::stories::{assert_refused, replace};
use crate::cloud::world::{World, task};

const TASKS: &str = "/v1.0/me/todo/lists/defaultTasks=/tasks";

#[test]
fn a_due_date_that_is_moved_in_the_app_keeps_its_time_of_day() {
    let world = World::<Graph>::new(Reading::Kind);
    let own = |day| task("oil", &format!("SUMMARY:Oil\nPRIORITY:2\nDUE;TZID=Europe/Berlin:{day}T170000"));
    world.folder("tasks").add(own(20_370_107));
    world.settle();
    let copy = world.cloud.get(TASKS)["value"][0].clone();
    assert_eq!(
        (&copy["dueDateTime"]["dateTime"], &copy["importance"]),
        (&json!("2037-01-06T23:00:00.0000000"), &json!("high"))
    );
    let moved =
        json!({"dueDateTime": {"dateTime": "2037-01-09T00:00:00", "timeZone": "Pacific Standard Time"}});
    world.cloud.user("PATCH", &format!("{TASKS}/{}", text(&copy["id"]).replace('/', "%2F")), moved);
    world.settle();
    assert_eq!(world.only("tasks"), own(20_370_109));
}

#[test]
fn a_recurring_task_that_gets_a_new_due_date_stays_one_task() {
    let world = World::<Graph>::new(Reading::Kind);
    let id = world.folder("tasks").add(task("oil", "DUE;VALUE=DATE:20370107\nRRULE:FREQ=WEEKLY;BYDAY=WE"));
    world.settle();
    world
        .folder("tasks")
        .edit(id, Patch::new().set("due", chrono::NaiveDate::from_ymd_opt(2037, 1, 14).unwrap()));
    world.settle();
    assert_eq!(world.only_remote("tasks"), world.only("tasks"));
}

const WEEKLY: &str = "SUMMARY:Oil\nDUE;VALUE=DATE:20370107\nRRULE:FREQ=WEEKLY;BYDAY=WE\n\
    BEGIN:VALARM\nACTION:DISPLAY\nTRIGGER;VALUE=DATE-TIME:20370107T080000Z\nEND:VALARM";

fn with_weekly_task() -> (World<Graph>, String) {
    let world = World::<Graph>::new(Reading::Kind);
    world.folder("tasks").add(task("oil", WEEKLY));
    world.settle();
    let path = format!("{TASKS}/{}", text(&world.cloud.get(TASKS)["value"][0]["id"]).replace('/', "%2F"));
    (world, path)
}

#[test]
fn an_occurrence_that_is_completed_in_the_app_is_no_second_series() {
    let (world, path) = with_weekly_task();
    world.cloud.state().service.let_days_pass();
    world.cloud.user("PATCH", &path, json!({"status": "completed"}));
    world.settle();
    let rows = world.folder("tasks").rows();
    let shown =
        |task: &hubsync::Record| (task.get("due").unwrap().to_string(), task.get("recurrence").is_some());
    assert_eq!(
        Vec::from_iter(rows.iter().map(|(_, it)| shown(it))),
        [("2037-01-14".into(), true), ("2037-01-07".into(), false)]
    );
}

#[test]
fn a_series_that_is_completed_at_home_is_done_there_and_keeps_its_rule_and_alarm() {
    let (world, _) = with_weekly_task();
    let done = task("oil", WEEKLY).with("status", "completed");
    replace(&world, "tasks", &done);
    world.cloud.state().accidents.push((0, Accident::LastWords));
    world.try_sync();
    world.recover();
    let copy = world.only_remote("tasks");
    assert_eq!(
        (copy.text("status"), copy.elements("alarms").len(), world.only("tasks")),
        (Some("completed"), 1, done)
    );
}

#[test]
fn a_recurrence_that_could_not_be_put_back_is_never_taken_off() {
    let (world, _) = with_weekly_task();
    world.cloud.state().service.refuses_new_recurrence = true;
    replace(&world, "tasks", &task("oil", &WEEKLY.replace("DATE:20370107", "DATE:20370114")));
    assert_refused(&world.try_sync(), "400");
    assert_eq!(world.only_remote("tasks").get("recurrence"), task("oil", WEEKLY).get("recurrence"));
}

#[test]
fn a_recurrence_that_its_user_ends_after_a_lost_reply_stays_ended() {
    let (world, path) = with_weekly_task();
    replace(&world, "tasks", &task("oil", WEEKLY).with("title", "Grease"));
    world.cloud.state().accidents.push((0, Accident::LastWords));
    world.try_sync();
    world.cloud.user("PATCH", &path, json!({"recurrence": null}));
    world.recover();
    assert_eq!(
        [world.only("tasks").get("recurrence"), world.only_remote("tasks").get("recurrence")],
        [None; 2]
    );
}

#[test]
fn a_day_that_is_set_in_any_zone_is_that_day() {
    for zone in ["Pacific/Auckland", "Asia/Kamchatka", "Pacific/Honolulu", "UTC"] {
        let world = World::<Graph>::new(Reading::Kind);
        world.cloud.user(
            "POST",
            TASKS,
            json!({"title": "Oil", "dueDateTime": {"dateTime": "2037-01-09T00:00:00", "timeZone": zone}}),
        );
        world.settle();
        assert_eq!(world.only("tasks").get("due").unwrap().to_string(), "2037-01-09", "{zone}");
    }
}
