//! Keeps Ada's contacts, events and tasks in step between two in-memory PIMs, and prints each
//! session's report with what both sides then hold.
//!
//! ```text
//! cargo run --example two_pims
//! ```

#![allow(clippy::disallowed_methods, reason = "the story goes to standard output")]

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use hubsync::{
    Binding, DateTime, Domain, Filter, Hub, MemoryConnector, MemoryStore, Patch, Record, User, Value,
};

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

const USER: &str = "ada";
const DOMAINS: [&str; 3] = ["contacts", "calendar", "tasks"];

fn main() -> ExitCode {
    match tell(&mut io::stdout().lock()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "two_pims: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Writes the whole story to `out`.
pub fn tell(out: &mut dyn Write) -> Fallible {
    let office = MemoryConnector::new();
    // Like many real systems, the phone shortens what it is given and does not say so.
    let phone = MemoryConnector::new().cuts("note", 12);
    let hub = Hub::builder(MemoryStore::new())
        .domain(Domain::contacts())
        .domain(Domain::calendar())
        .domain(Domain::tasks())
        .connector("office", office.clone()) // added first, so it wins conflicts
        .connector("phone", phone.clone())
        .binding(Binding::new("office", "calendar").filter(!Filter::equals("visibility", "private")))
        .build()?;
    hub.add_user(User::new(USER).account("office", USER).account("phone", USER))?;

    let [office_contacts, office_events, office_tasks] = DOMAINS.map(|domain| office.folder(USER, domain));
    let [phone_contacts, phone_events, phone_tasks] = DOMAINS.map(|domain| phone.folder(USER, domain));
    let mut story = Story { hub, pims: [("office", office), ("phone", phone)], out };

    let charles = Record::from([("full_name", "Charles Babbage")])
        .with("emails", Value::list([Value::labelled("cb@example.org", "work")]));
    let at_office = office_contacts.add(charles.clone().with("title", "Professor"));
    let on_phone =
        phone_contacts.add(charles.with("phones", Value::list([Value::labelled("555 0100", "cell")])));
    let demo = office_events.add(event("Engine demo", "2030-06-05T14:00:00Z")?);
    phone_tasks.add([("title", "Check note G")]);
    story.heading("Before: both sides know Charles, and each has something that the other lacks.")?;
    story.show_both_sides(&DOMAINS)?;
    story.session("1. The first sync joins Charles, and copies the rest.", &DOMAINS)?;

    office_contacts.edit(&at_office, Patch::new().set("title", "Inventor"));
    phone_contacts.edit(&on_phone, Patch::new().set("nickname", "Charlie"));
    story.session("2. The office edits his title, and the phone his nickname.", &["contacts"])?;

    let demo_on_phone = phone_events.find("title", "Engine demo").ok_or("the phone has no demo")?;
    office_events.edit(&demo, Patch::new().set("location", "Dorset Street"));
    phone_events.edit(&demo_on_phone, Patch::new().set("location", "Somerset House"));
    story.session("3. Each side puts the demo in a different place.", &["calendar"])?;

    office_contacts.edit(&at_office, Patch::new().set("note", "Hates street music"));
    story.session("4. The office adds a note, which the phone cuts short.", &["contacts"])?;
    story.session("5. The phone reports that write as a change. It is only an echo.", &["contacts"])?;

    phone_events.add(event("Dentist", "2030-06-06T09:00:00Z")?.with("visibility", "private"));
    phone_events.add(event("Lecture", "2030-06-07T18:00:00Z")?);
    story.session("6. The phone gets two events. The office's filter bars private ones.", &["calendar"])?;

    office_tasks.remove(office_tasks.find("title", "Check note G").ok_or("the office has no task")?);
    story.session("7. The task is deleted at the office.", &["tasks"])?;

    story.session("8. No one has changed anything.", &DOMAINS)
}

fn event(title: &str, start: &str) -> Fallible<Record> {
    Ok(Record::new().with("title", title).with("start", start.parse::<DateTime>()?))
}

struct Story<'a> {
    hub: Hub,
    pims: [(&'static str, MemoryConnector); 2],
    out: &'a mut dyn Write,
}

impl Story<'_> {
    fn heading(&mut self, heading: &str) -> io::Result<()> {
        writeln!(self.out, "== {heading}\n")
    }

    fn session(&mut self, heading: &str, domains: &[&str]) -> Fallible {
        self.heading(heading)?;
        writeln!(self.out, "{}\n", self.hub.sync(USER)?)?;
        Ok(self.show_both_sides(domains)?)
    }

    fn show_both_sides(&mut self, domains: &[&str]) -> io::Result<()> {
        for domain in domains {
            for (name, pim) in &self.pims {
                let rows = pim.folder(USER, *domain).rows();
                if rows.is_empty() {
                    writeln!(self.out, "  {name:6} {domain:8} (none)")?;
                }
                for (_, fields) in rows {
                    writeln!(self.out, "  {name:6} {domain:8} {fields}")?;
                }
            }
        }
        writeln!(self.out)
    }
}
