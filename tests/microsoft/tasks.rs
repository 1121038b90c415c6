//! What is particular to To Do.

use hubsync::Patch;

use crate::cloud::Reading;
use crate::cloud::graph::Graph;
use crate::cloud::message::{json, text};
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
