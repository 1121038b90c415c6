use crate::world::{Files, World};

fn calendar(components: &str) -> String {
    format!("BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//test//EN\r\n{components}END:VCALENDAR\r\n")
}

fn component(kind: &str, uid: &str) -> String {
    let start = "DTSTART;TZID=Europe/Berlin:20300107T090000\r\nRRULE:FREQ=WEEKLY";
    format!(
        "BEGIN:{kind}\r\nUID:{uid}\r\nDTSTAMP:20300101T000000Z\r\n{start}\r\nSUMMARY:The {uid}\r\nEND:{kind}\r\n"
    )
}

/// As it is once the hub has written to it.
fn restamped(text: &str) -> String {
    text.replace("DTSTAMP:20300101T000000Z", "DTSTAMP:20300101T000001Z")
}

#[test]
fn events_and_tasks_share_a_folder_and_a_file() {
    let (event, task) = (component("VEVENT", "event"), component("VTODO", "task"));
    for (world, name) in [(World::new(), "a/both.ics"), (World::with("a.ics"), "a.ics")] {
        let both = calendar(&format!("{event}{task}"));
        assert_eq!(world.put(name, &both).sync().names("b"), ["event.ics", "task.ics"]);
        world.edit("b/task.ics", "The task", "A task").edit("b/event.ics", "The event", "An event").sync();
        assert_eq!(
            world.text(name),
            restamped(&both).replace("The task", "A task").replace("The event", "An event")
        );
        assert_eq!(
            world.remove("b/event.ics").sync().text(name),
            calendar(&restamped(&task).replace("The task", "A task"))
        );
    }
}

#[test]
fn a_weekly_meeting_retitled_on_each_side_keeps_its_start_and_zone() {
    let (world, original) = (World::new(), calendar(&component("VEVENT", "x")));
    world.put("a/x.ics", &original).sync().edit("b/x.ics", "The x", "Two").sync();
    assert_eq!(world.text("a/x.ics"), restamped(&original).replace("The x", "Two"));
    let copy = world.edit("a/x.ics", "Two", "Three").sync().text("b/x.ics");
    assert!(copy.contains("DTSTART;TZID=Europe/Berlin:20300107T090000") && copy.contains("Three"), "{copy}");
}

#[test]
fn a_new_event_goes_into_the_calendar_and_not_after_the_text_that_follows_it() {
    let world = World::with("a.ics");
    world.put("a.ics", calendar(&component("VEVENT", "old")) + "stray\r\n");
    let report = world.put("b/new.ics", calendar(&component("VEVENT", "new"))).report();
    assert_eq!(report.context("a", "calendar").map(|a| (a.written.created, a.in_doubt)), Some((1, 0)));
    let text = world.text("a.ics");
    assert!(text.contains("The new") && text.ends_with("END:VEVENT\r\nEND:VCALENDAR\r\nstray\r\n"), "{text}");
    assert_eq!(text.matches("BEGIN:VCALENDAR").count(), 1);
}

#[test]
fn a_calendar_cut_to_half_is_reported_and_the_good_copies_stay() {
    let (world, whole) =
        (World::with("a.ics"), calendar(&(component("VEVENT", "x") + &component("VEVENT", "y"))));
    let cut = whole.rfind("BEGIN:VEVENT").unwrap();
    assert!(!world.put("a.ics", &whole).sync().put("a.ics", &whole[..cut]).report().is_in_step());
    assert_eq!(world.names("b"), ["x.ics", "y.ics"]);
    world.put("a.ics", &whole).sync();
}

#[test]
fn a_component_that_is_not_synced_outlasts_the_last_item_of_its_file() {
    let (world, busy) = (World::new(), "BEGIN:VFREEBUSY\r\nUID:busy\r\nEND:VFREEBUSY\r\n");
    world.put("a/x.ics", calendar(&(component("VEVENT", "x") + busy))).sync().remove("b/x.ics").sync();
    assert_eq!(world.text("a/x.ics"), calendar(busy));
}
