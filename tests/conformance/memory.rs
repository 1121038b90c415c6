//! The in-memory adapters, in each of their modes.

#![allow(clippy::disallowed_methods, reason = "one store runs on the machine's clock")]

use hubsync::memory::MemoryFolder;
use hubsync::testkit::{StoreFixture, SystemFixture};
use hubsync::{Domain, Limit, MemoryConnector, MemoryStore, Patch, Record, Versions, Write};

/// A fixture for any connector that shows this system, whose user works on the folder directly.
pub fn around(fixture: SystemFixture, system: &MemoryConnector) -> SystemFixture {
    let [adds, edits, removes, expires]: [MemoryFolder; 4] =
        std::array::from_fn(|_| system.folder("ada", "contacts"));
    let system = system.clone();
    fixture
        .adds_with(move |fields| Ok(adds.add(fields.clone())))
        .edits_with(move |id, change| Ok(edits.edit(id, change.clone()).map(drop).ok_or("no such row")?))
        .removes_with(move |id| Ok(removes.remove(id).map(drop).ok_or("no such row")?))
        .expires_with(move || {
            expires.expire_tokens();
            Ok(())
        })
        .vanishes_with(move || {
            system.go_down();
            Ok(())
        })
}

fn fixture(system: MemoryConnector) -> SystemFixture {
    around(SystemFixture::new(system.clone()), &system)
}

fn paged() -> MemoryConnector {
    MemoryConnector::new().page_size(5)
}

pub fn nameless(write: &Write) -> Option<String> {
    matches!(write, Write::Create(create) if create.fields.get("full_name").is_none())
        .then(|| "a contact needs a name".into())
}

fn typed() -> SystemFixture {
    SystemFixture::new(
        paged().declares(|it| it.fields(["code", "count", "label"]).limit("label", Limit::new().chars(8))),
    )
    .domain(Domain::new("parts"))
    .account("stores")
    .target("shelf 3")
    .samples(|n| Record::new().with("code", format!("P{n}")))
    .changes(|n| Patch::new().set("count", i64::from(n)).set("label", format!("L{n}")))
}

hubsync::store_conformance! {
    mod store [directory, dispatcher] =
        StoreFixture::on_manual_clock(MemoryStore::with_clock);
    #[ignore = "sleeps while leases run out"]
    mod store_on_the_machines_clock [directory, dispatcher] =
        StoreFixture::new(MemoryStore::new(), std::thread::sleep);
}

hubsync::connector_conformance! {
    mod best [writes, versions, checked_versions, unique_versions, keyed_creates, exact, missing_source] =
        fixture(MemoryConnector::new());
    mod listing_ids_one_at_a_time [writes, versions, checked_versions, unique_versions, keyed_creates, exact, missing_source] =
        fixture(MemoryConnector::new().lists_ids().page_size(1).without_feed());
    mod hashed_versions [writes, versions, checked_versions, keyed_creates, exact, missing_source] =
        fixture(paged().versions(Versions::Repeating));
    mod unchecked_versions [writes, versions, exact, missing_source] =
        fixture(paged().versions(Versions::Unchecked).assigns_ids());
    mod lossy [writes, rejections, missing_source] = fixture(
        paged().versions(Versions::None).assigns_ids().cuts("note", 20).drops("birthday")
            .adds_default("title", "none").rejects(nameless),
    ).refuses([("note", "no name")]);
    mod read_only [read_only, versions, unique_versions, missing_source] =
        fixture(paged().rejects(|_| Some("it is read-only".into()))).read_only();
    mod typed_rows [writes, versions, checked_versions, unique_versions, keyed_creates, exact] = typed();
}

hubsync::delta_source_conformance! {
    mod feed_of_rows [current, deletes, expiry, missing_source] = fixture(paged());
    mod feed_of_ids [current, deletes, expiry, missing_source] = fixture(paged().lists_ids());
    mod feed_without_versions [current, deletes, expiry, missing_source] =
        fixture(paged().versions(Versions::None).assigns_ids());
    mod feed_of_typed_rows [current, deletes] = typed();
}
