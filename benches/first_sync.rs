//! Times a first sync of 100,000 contacts, a join of two full books, and one edit afterwards.
//!
//! Each is also shown as a ratio to one JSON encode and decode of the same records, which makes runs
//! on different machines comparable. Run it with `cargo bench --bench first_sync`.
#![allow(clippy::disallowed_types, clippy::disallowed_macros, reason = "a benchmark keeps time and prints")]

use std::collections::HashSet;
use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use hubsync::{Domain, Hub, MemoryConnector, MemoryFolder, MemoryStore, Record, Report, User, Value};

const CONTACTS: u64 = 100_000;
const USER: &str = "ada";

type Fallible<T> = Result<T, Box<dyn Error>>;

/// Twenty fields, five of them sets.
fn contact(n: u64) -> Record {
    let address = Record::new()
        .with("street", format!("{} Mill Lane", n % 200))
        .with("city", format!("Town {}", n % 89))
        .with("postal_code", format!("{:05}", n % 99_991))
        .with("label", "home");
    Record::new()
        .with(
            "uid",
            format!("{:032x}", u128::from(n).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835)),
        )
        .with("full_name", format!("Given{n} Family{}", n % 997))
        .with("given_name", format!("Given{n}"))
        .with("middle_name", format!("Middle{}", n % 53))
        .with("family_name", format!("Family{}", n % 997))
        .with("name_prefix", "Dr")
        .with("name_suffix", "FRS")
        .with("nickname", format!("Nick{}", n % 101))
        .with("organization", format!("Company {}", n % 311))
        .with("department", format!("Department {}", n % 17))
        .with("title", "Engineer")
        .with("role", "Design")
        .with("emails", Value::list([Value::labelled(format!("person{n}@example.org"), "work")]))
        .with("phones", Value::list([Value::labelled(format!("+44 20 7{n:07}"), "cell")]))
        .with("urls", Value::list([Value::labelled(format!("https://example.org/{n}"), "work")]))
        .with("addresses", Value::list([address]))
        .with("categories", Value::list(["customers"]))
        .with("revision", "20300131T090000Z")
        .with("customer_number", n.cast_signed())
        .with("note", "Met at the spring fair, and wants to hear about the new range.")
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

fn contents(folder: &MemoryFolder) -> HashSet<Record> {
    folder.rows().into_iter().map(|(_, fields)| fields).collect()
}

struct Pair {
    hub: Hub,
    crm: MemoryFolder,
    phone: MemoryFolder,
}

impl Pair {
    /// Each system gets records of its own, since shared ones would compare faster than real ones do.
    fn new(in_crm: u64, in_phone: u64) -> Fallible<Self> {
        let (crm, phone) = (MemoryConnector::new(), MemoryConnector::new());
        let builder = Hub::builder(MemoryStore::new()).domain(Domain::contacts());
        let hub = builder.connector("crm", crm.clone()).connector("phone", phone.clone()).build()?;
        hub.add_user(User::new(USER).account("crm", USER).account("phone", USER))?;
        let (crm, phone) = (crm.folder(USER, "contacts"), phone.folder(USER, "contacts"));
        (0..in_crm).for_each(|n| drop(crm.add(contact(n))));
        (0..in_phone).rev().for_each(|n| drop(phone.add(contact(n))));
        Ok(Self { hub, crm, phone })
    }

    /// Times one session, which must leave both books as the CRM's was, with this many joins and writes.
    fn measure(&self, name: &str, joins: u64, writes: u64, yardstick: Duration) -> Fallible<()> {
        let expected = contents(&self.crm);
        let (report, time) = timed(|| self.hub.sync(USER));
        let report: Report = report?;
        let joined: u64 = report.contexts.iter().map(|context| context.joined).sum();
        let written: u64 = report.contexts.iter().map(|context| context.written.total()).sum();
        let is_right =
            |folder: &MemoryFolder| folder.len() as u64 == CONTACTS && contents(folder) == expected;
        if (joined, written) != (joins, writes) || !is_right(&self.crm) || !is_right(&self.phone) {
            return Err(format!("{name} gave the wrong result: {report}").into());
        }
        show(name, time, yardstick);
        Ok(())
    }
}

fn show(name: &str, time: Duration, yardstick: Duration) {
    println!("{name:<24}{:>12.6} s{:>12.5} x JSON", time.as_secs_f64(), time.div_duration_f64(yardstick));
}

fn json_round_trip() -> Fallible<Duration> {
    let book: Vec<Record> = (0..CONTACTS).map(contact).collect();
    let (copy, time) =
        timed(|| serde_json::from_slice::<Vec<Record>>(&black_box(serde_json::to_vec(&book)?)));
    if copy? == book { Ok(time) } else { Err("the records did not survive JSON".into()) }
}

fn main() -> Fallible<()> {
    let yardstick = json_round_trip()?;
    println!("{CONTACTS} contacts");
    show("JSON encode and decode", yardstick, yardstick);

    Pair::new(CONTACTS, 0)?.measure("first sync", 0, CONTACTS, yardstick)?;

    let pair = Pair::new(CONTACTS, CONTACTS)?;
    pair.measure("join of two full books", CONTACTS, 0, yardstick)?;
    let row = pair.crm.find("given_name", "Given50000").ok_or("the contact to edit is missing")?;
    pair.crm.edit(row, [("title", "Buyer")]);
    pair.measure("one edit", 0, 1, yardstick)
}
