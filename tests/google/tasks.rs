//! What is particular to Google's tasks.

use hubsync::{Call, Connector as _, Listed, Patch, Write};

use crate::cloud::google::Google;
use crate::cloud::message::{json, list, text};
use crate::cloud::world::{Setup, World, task};
use crate::cloud::{ADA, Reading};

const TASKS: &str = "/tasks/v1/lists/@default/tasks";

#[test]
fn a_task_that_is_completed_in_googles_app_is_done_and_not_deleted() {
    let world = World::<Google>::new(Reading::Kind);
    let own = task(
        "oil",
        &format!("SUMMARY:Oil\nPRIORITY:1\nDUE:20370107T170000Z\nDESCRIPTION:{}", "long ".repeat(2000)),
    );
    world.folder("tasks").add(own.clone());
    world.settle();
    let path = format!("{TASKS}/{}", text(&world.cloud.get(TASKS)["items"][0]["id"]));
    world.cloud.user(
        "PATCH",
        &path,
        json!({"status": "completed", "completed": "2037-01-06T12:00:00.500Z", "hidden": true}),
    );
    world.settle();
    let when: hubsync::Timestamp = "2037-01-06T12:00:00Z".parse().unwrap();
    assert_eq!(
        own.diff(&world.only("tasks")),
        Patch::new().set("status", "completed").set("completed", when)
    );
}

#[test]
fn a_sub_task_is_put_under_its_parent_though_google_keeps_no_uids() {
    let world = World::<Google>::new(Reading::Kind);
    let child = world.folder("tasks").add(task("child", "SUMMARY:Buy oil\nRELATED-TO:parent"));
    world.folder("tasks").add(task("parent", "SUMMARY:Oil"));
    world.settle();
    let find = |title| {
        list(&world.cloud.get(TASKS)["items"]).iter().find(|it| it["title"] == title).unwrap().clone()
    };
    assert_eq!(find("Buy oil")["parent"], find("Oil")["id"]);

    world.cloud.user(
        "POST",
        &format!("{TASKS}?parent={}", text(&find("Oil")["id"])),
        json!({"title": "Find a rag"}),
    );
    world.folder("tasks").edit(child, Patch::new().clear("parent"));
    world.settle();
    let rag = world.folder("tasks").get(world.folder("tasks").find("title", "Find a rag").unwrap()).unwrap();
    assert_eq!((rag.text("parent"), find("Buy oil").get("parent")), (Some("parent"), None));
}

fn family() -> [hubsync::Record; 3] {
    let child = |uid| task(uid, &format!("SUMMARY:{uid}\nRELATED-TO:parent"));
    [task("parent", "SUMMARY:Oil"), child("first"), child("second")]
}

#[test]
fn a_sub_task_outlasts_its_parent_unless_it_is_deleted_too() {
    let world = World::<Google>::new(Reading::Kind);
    let [parent, first, _] = family().map(|it| world.folder("tasks").add(it));
    world.settle();
    [parent, first].into_iter().for_each(|id| drop(world.folder("tasks").remove(id)));
    world.sync();
    world.settle();
    assert_eq!(
        [world.only("tasks").text("title"), world.only_remote("tasks").text("title")],
        [Some("second"); 2]
    );
}

#[test]
fn sub_tasks_that_move_with_their_parent_stay_under_it() {
    let world = World::<Google>::with(Setup { follows: true, ..Setup::default() });
    let [from, to] = ["one", "two"].map(|name| world.home.folder_at(ADA, "tasks", name));
    let ids = family().map(|it| from.add(it));
    world.settle();
    ids.into_iter().for_each(|id| drop(from.remove(id)));
    family().into_iter().for_each(|it| drop(to.add(it)));
    world.settle();
    assert_eq!(Vec::from_iter(to.rows().into_iter().map(|(_, it)| it)), family());
}

#[test]
fn a_sub_task_that_is_edited_just_before_its_delete_does_not_go_with_its_parent() {
    let world = World::<Google>::new(Reading::Kind);
    family().into_iter().take(2).for_each(|it| drop(world.folder("tasks").add(it)));
    world.settle();
    let (connector, domain) = (world.cloud.connector(), hubsync::Domain::tasks());
    let (call, all) = (Call::new(ADA, &domain), world.cloud.get(TASKS));
    let child = list(&all["items"]).iter().find(|it| it["parent"].is_string()).unwrap();
    let delete = |listed: &Listed| if let Listed::Row(row) = listed { Write::delete(row) } else { panic!() };
    let deletes = Vec::from_iter(connector.list(&call, None).unwrap().rows.iter().map(delete));
    world.cloud.user("PATCH", &format!("{TASKS}/{}", text(&child["id"])), json!({"notes": "Mine"}));
    connector.write(&call, &deletes).unwrap();
    assert_eq!(world.only_remote("tasks").text("note"), Some("Mine"));
}
