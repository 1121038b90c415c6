//! Three people's phones follow one CRM through an edit, a lost access and a declined meeting.
//!
//! ```text
//! cargo run --example shared_crm
//! ```

#![allow(clippy::disallowed_macros, reason = "the story goes to standard output")]

use std::error::Error;

use hubsync::{Binding, Domain, Hub, MemoryConnector, MemoryStore, SyncNow, User};

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

const TEAM: [&str; 3] = ["ada", "bob", "cy"];

fn main() -> Fallible {
    story().map(drop)
}

/// Returns what the phones hold after each part.
fn story() -> Fallible<Vec<String>> {
    let (crm, phones) = (MemoryConnector::new().shared(), MemoryConnector::new());
    let hub = Hub::builder(MemoryStore::new())
        .domain(Domain::contacts())
        .domain(Domain::calendar())
        .connector("crm", crm.clone())
        .connector("phone", phones.clone())
        .binding(Binding::new("crm", "contacts").shared())
        .binding(Binding::new("crm", "calendar").shared())
        .build()?;
    for name in TEAM {
        // The address tells the hub which meetings they organize, and so may delete for everyone.
        let user = User::new(name).address(format!("{name}@corp.example"));
        hub.add_user(user.account("crm", name).account("phone", name))?;
    }
    let (contacts, mut held) = (crm.folder("ada", "contacts"), Vec::new());

    println!("== The CRM has a contact and a meeting");
    let charles = contacts.add([("full_name", "Charles Babbage")]);
    crm.folder("ada", "calendar").add([("title", "Review"), ("organizer", "mailto:ada@corp.example")]);
    held.push(run_all_who_are_due(&hub, &phones)?);

    println!("== Ada adds a note. Only she is marked, and her write to the CRM wakes the others");
    let on_phone = |name: &str| phones.folder(name, "contacts").find("full_name", "Charles Babbage");
    phones.folder("ada", "contacts").edit(on_phone("ada").ok_or("no copy")?, [("note", "likes gears")]);
    hub.mark(SyncNow::account("phone", "ada"))?;
    held.push(run_all_who_are_due(&hub, &phones)?);
    println!("{}", hub.explain("cy", "Babbage")?);

    println!("== Bob loses access, just as he edits his copy");
    phones.folder("bob", "contacts").edit(on_phone("bob").ok_or("no copy")?, [("note", "call back")]);
    contacts.withdraw(&charles, "bob");
    hub.mark_rows("crm", "contacts", [&charles])?;
    held.push(run_all_who_are_due(&hub, &phones)?);

    println!("== Cy declines the meeting by deleting it");
    let calendar = phones.folder("cy", "calendar");
    calendar.remove(calendar.find("title", "Review").ok_or("no copy")?);
    hub.mark(SyncNow::account("phone", "cy"))?;
    held.push(run_all_who_are_due(&hub, &phones)?);
    Ok(held)
}

/// A service would leave this to a `Worker`. Returns what the phones then hold.
fn run_all_who_are_due(hub: &Hub, phones: &MemoryConnector) -> Fallible<String> {
    while let Some(claim) = hub.claim()? {
        let report = hub.run(&claim)?;
        if !report.is_quiet() {
            println!("{report}");
        }
    }
    let held = TEAM.map(|name| {
        let rows = ["contacts", "calendar"].map(|domain| phones.folder(name, domain).rows()).concat();
        let texts = rows.iter().flat_map(|(_, row)| ["full_name", "note", "title"].map(|it| row.text(it)));
        format!("{name}: {}", Vec::from_iter(texts.flatten()).join(", "))
    });
    println!("{}\n", held.join("\n"));
    Ok(held.join("; "))
}

#[test]
fn one_persons_loss_or_delete_leaves_the_others_their_copies() -> Fallible {
    let (before, all) = ("Charles Babbage, Review", "Charles Babbage, likes gears, Review");
    let expected = [
        format!("ada: {before}; bob: {before}; cy: {before}"),
        format!("ada: {all}; bob: {all}; cy: {all}"),
        format!("ada: {all}; bob: Review; cy: {all}"),
        format!("ada: {all}; bob: Review; cy: Charles Babbage, likes gears"),
    ];
    assert_eq!(story()?, expected);
    Ok(())
}
