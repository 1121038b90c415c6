//! Calendars kept in step by a hub.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use hubsync::config::When;
use hubsync::host::ManualClock;
use hubsync::ical::{Component, Item};
use hubsync::{
    AdapterError, Binding, Call, Connector, Filter, Hub, Outcome, Page, PageToken, Patch, Read, Row, RowId,
    Write,
};

use crate::hubs::{between, in_memory};
use crate::time::{HOUR, clock};
use crate::{ISLAND, calendar, text, time, vevent};

#[derive(Default)]
struct State {
    items: BTreeMap<RowId, Item>,
    /// A letter for each write: create, update, delete or refused.
    log: String,
    /// It adds ten to SEQUENCE on every write, and refuses one lower than it holds.
    counts: bool,
}

/// A system that stores iCalendar.
#[derive(Clone, Default)]
struct Server(Arc<Mutex<State>>);

fn row(id: &RowId, item: &Item) -> Row {
    Row::new(id, item.to_record()).version(text(item))
}

fn sequence(item: &Item) -> i64 {
    item.to_record().get("sequence").map_or(0, |number| number.as_integer().unwrap())
}

impl State {
    fn write(&mut self, write: &Write) -> Outcome {
        let (id, mut item, letter) = match write {
            Write::Create(create) => (
                format!("{}", self.log.len()).into(),
                Item::from_record(&create.fields, Component::Event).unwrap(),
                'c',
            ),
            Write::Update(update) => {
                let mut item = self.items[&update.id].clone();
                item.apply(&update.changes).unwrap();
                (update.id.clone(), item, 'u')
            }
            Write::Delete(delete) => {
                self.log.push('d');
                self.items.remove(&delete.id);
                return Outcome::Gone;
            }
        };
        if self.counts {
            if self.items.get(&id).is_some_and(|held| sequence(&item) < sequence(held)) {
                self.log.push('r');
                return Outcome::Rejected("SEQUENCE is too low".to_owned());
            }
            item.apply(&Patch::new().set("sequence", sequence(&item) + 10)).unwrap();
        }
        self.log.push(letter);
        self.items.insert(id.clone(), item.clone());
        Outcome::done(row(&id, &item))
    }
}

impl Connector for Server {
    fn list(&self, _: &Call<'_>, _: Option<&PageToken>) -> Result<Page, AdapterError> {
        Ok(Page::new(self.0.lock().unwrap().items.iter().map(|(id, item)| row(id, item))))
    }

    fn read(&self, _: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let state = self.0.lock().unwrap();
        Ok(ids.iter().map(|id| state.items.get(id).map(|item| row(id, item)).into()).collect())
    }

    fn write(&self, _: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        Ok(writes.iter().map(|write| self.0.lock().unwrap().write(write)).collect())
    }
}

impl Server {
    fn put(&self, components: &str) {
        self.0
            .lock()
            .unwrap()
            .items
            .insert("own".into(), Item::parse(calendar(components).as_bytes()).unwrap());
    }

    #[track_caller]
    fn only(&self) -> Item {
        let items: Vec<Item> = self.0.lock().unwrap().items.values().cloned().collect();
        <[Item; 1]>::try_from(items).unwrap()[0].clone()
    }

    /// A user's program changes the text of the only item.
    #[track_caller]
    fn edit(&self, old: &str, new: &str) {
        let before = text(&self.only());
        assert!(before.contains(old), "{before}");
        let after = Item::parse(before.replacen(old, new, 1).as_bytes()).unwrap();
        self.0.lock().unwrap().items.values_mut().for_each(|item| *item = after.clone());
    }

    fn log(&self) -> String {
        self.0.lock().unwrap().log.clone()
    }
}

struct World {
    hub: Hub,
    clock: ManualClock,
    a: Server,
    b: Server,
}

impl World {
    fn new() -> Self {
        Self::with(Binding::new("b", "calendar"))
    }

    /// B takes only the next two weeks.
    fn windowed() -> Self {
        let window = [Filter::after("start", When::now()), Filter::before("start", When::days_ahead(14))];
        Self::with(Binding::new("b", "calendar").filter(Filter::all(window)))
    }

    fn with(binding: Binding) -> Self {
        let (a, b) = (Server::default(), Server::default());
        let clock = clock();
        let builder = in_memory([Component::Event.domain()]).clock(clock.clone()).binding(binding);
        let hub = between(builder, "ada", ("a", a.clone()), ("b", b.clone()));
        Self { hub, clock, a, b }
    }

    /// One session, and another that must write nothing.
    #[track_caller]
    fn sync(&self) {
        self.hub.sync("ada").unwrap();
        let logs = self.logs();
        self.hub.sync("ada").unwrap();
        assert_eq!(self.logs(), logs);
    }

    fn logs(&self) -> [String; 2] {
        [self.a.log(), self.b.log()]
    }

    fn wait(&self, hours: u32) {
        self.clock.advance(HOUR * hours);
    }
}

const WEEKLY: &str = "SUMMARY:Talk\nDTSTART;TZID=Europe/Berlin:20300107T090000\nDTEND;TZID=Europe/Berlin:20300107T100000\nRRULE:FREQ=WEEKLY";

#[test]
fn a_yearly_day_at_the_end_of_the_window_is_copied_once_and_never_deleted() {
    let world = World::windowed();
    world.a.put(&vevent("1", "SUMMARY:Birthday\nDTSTART;VALUE=DATE:19850117\nRRULE:FREQ=YEARLY"));
    // Hour by hour, that day becomes the window's last in every zone on earth.
    for hour in 0..96 {
        world.sync();
        assert_eq!(world.logs(), ["", if hour > 48 { "c" } else { "" }], "{hour}");
        world.wait(1);
    }
    for _ in 0..55 {
        world.wait(7 * 24);
        world.sync();
    }
    assert_eq!(world.logs(), ["", "c"]);
    assert_eq!(world.b.only().to_record(), world.a.only().to_record());
}

#[test]
fn a_window_does_not_see_an_excluded_date_but_sees_an_occurrence_moved_into_it() {
    let world = World::windowed();
    let series =
        vevent("1", "DTSTART;TZID=Island:20000105T090000\nRRULE:FREQ=YEARLY\nEXDATE:20300105T040000Z");
    world.a.put(&[ISLAND, &series].concat());
    world.sync();
    assert_eq!(world.b.log(), "");
    world.a.put(
        &[ISLAND, &series, &vevent("1", "RECURRENCE-ID:20310105T040000Z\nDTSTART:20300110T040000Z")].concat(),
    );
    world.sync();
    assert_eq!(world.b.only().to_record(), world.a.only().to_record());
}

#[test]
fn a_weekly_meeting_in_berlin_keeps_its_start_and_zone_whoever_retitles_it() {
    let world = World::new();
    world.a.put(&vevent("1", WEEKLY));
    world.sync();
    let mut title = "Talk".to_owned();
    for server in [&world.a, &world.b, &world.a, &world.b] {
        server.edit(&title, &format!("{title}!"));
        title.push('!');
        world.wait(100 * 24);
        world.sync();
        assert_eq!(text(&world.a.only()), calendar(&vevent("1", &WEEKLY.replace("Talk", &title))));
        assert_eq!(world.b.only().to_record(), world.a.only().to_record());
    }
    let copy = text(&world.b.only());
    assert!(
        copy.contains("DTSTART;TZID=Europe/Berlin:20300107T090000\r")
            && copy.contains("TZID:Europe/Berlin\r")
    );
    assert_eq!(world.logs(), ["uu", "cuu"]);
}

#[test]
fn an_exception_named_in_another_zone_is_the_same_exception() {
    let world = World::new();
    let with_exception = |lines| [vevent("1", WEEKLY), vevent("1", lines)].concat();
    world.a.put(&with_exception("RECURRENCE-ID;TZID=Europe/Berlin:20300701T090000\nSUMMARY:Summer"));
    world.b.put(&with_exception("RECURRENCE-ID;TZID=Eastern Standard Time:20300701T030000\nLOCATION:Garden"));
    world.sync();
    for server in [&world.a, &world.b] {
        let record = server.only().to_record();
        let expected = [
            ("recurrence_id", time("2030-07-01T09:00:00[Europe/Berlin]")),
            ("title", "Summer".into()),
            ("location", "Garden".into()),
        ];
        assert_eq!(record.elements("exceptions"), [crate::parts(expected)]);
    }
    world.b.edit(";TZID=Eastern Standard Time:20300701T030000", ":20300701T070000Z");
    world.sync();
    assert_eq!(world.logs(), ["u", "u"]);
}

#[test]
fn updates_build_on_the_sequence_of_a_system_that_raises_it() {
    let world = World::new();
    world.b.0.lock().unwrap().counts = true;
    world.a.put(&vevent("1", &format!("{WEEKLY}\nSEQUENCE:1")));
    world.sync();
    world.a.edit("Talk", "Tea");
    world.sync();
    assert_eq!((sequence(&world.a.only()), sequence(&world.b.only())), (1, 21));
    world.a.edit("T090000", "T083000");
    world.a.edit("SEQUENCE:1", "SEQUENCE:2");
    world.sync();
    assert_eq!((sequence(&world.a.only()), sequence(&world.b.only())), (2, 32));
    assert_eq!(world.b.only().to_record().with("sequence", 2), world.a.only().to_record());
    assert_eq!(world.logs(), ["", "cuu"]);
}

#[test]
fn attendees_alarms_excluded_dates_and_exceptions_merge_one_by_one() {
    let world = World::new();
    let series = format!(
        "{WEEKLY}\nATTENDEE;PARTSTAT=TENTATIVE:mailto:a@example.org\nATTENDEE;PARTSTAT=DELEGATED:mailto:b@example.org\n\
         BEGIN:VALARM\nACTION:AUDIO\nTRIGGER:-PT5M\nEND:VALARM\nBEGIN:VALARM\nACTION:AUDIO\nTRIGGER:-PT9M\nEND:VALARM"
    );
    let exception = |day| vevent("1", &format!("RECURRENCE-ID:203002{day}T080000Z\nSUMMARY:On {day}"));
    let original = [vevent("1", &series), exception(11), exception(18)].concat();
    world.a.put(&original);
    world.sync();
    let mut expected = original;
    for (server, old, new) in [
        (&world.a, "TENTATIVE", "ACCEPTED"),
        (&world.b, "DELEGATED", "DECLINED"),
        (&world.a, "-PT5M", "-PT6M"),
        (&world.b, "-PT9M", "-PT8M"),
        (&world.a, "SUMMARY:Talk", "EXDATE:20300114T080000Z\nSUMMARY:Talk"),
        (&world.b, "SUMMARY:Talk", "EXDATE:20300121T080000Z\nSUMMARY:Talk"),
        (&world.a, "On 11", "Early"),
        (&world.b, "On 18", "Late"),
    ] {
        server.edit(old, new);
        expected = expected.replace(old, new);
    }
    world.sync();
    for server in [&world.a, &world.b] {
        assert_eq!(server.only().to_record(), crate::item(&expected).to_record().with("sequence", 1));
    }
}

#[test]
fn stamps_and_zones_that_a_server_adds_later_do_not_spread() {
    let world = World::new();
    world.a.put(&[vevent("1", WEEKLY), vevent("1", "RECURRENCE-ID:20300114T080000Z")].concat());
    world.sync();
    world.b.edit("19700101T000000Z", "20300101T000000Z");
    world.b.edit("19700101T000000Z", "20300101T000000Z\nSEQUENCE:4");
    world.b.edit("X-HUBSYNC-STAND-IN:1", "X-LIC-LOCATION:Europe/Berlin");
    world.b.edit("hubsync//hubsync", "server");
    world.sync();
    assert_eq!(world.logs(), ["", "c"]);
}
