//! The conformance suites, and what happens when the service misbehaves.

use std::fs;
use std::time::Duration;

use hubsync::host::ManualClock;
use hubsync::report::{ContextReport, Status};
use hubsync::{Hub, Timestamp};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::service::Service;
use crate::{card, hub};

#[cfg(feature = "testkit")]
mod conformance {
    use std::rc::Rc;

    use hubsync::testkit::SystemFixture;
    use hubsync::{Patch, Record};

    use super::*;
    use crate::{Client, People, REFRESH_TOKEN};

    fn fixture() -> SystemFixture {
        let service = Rc::new(Service::start().unwrap());
        let same = Rc::clone(&service);
        SystemFixture::new(People(Client::new(&service.url, REFRESH_TOKEN)))
            .samples(|n| Record::new().with("displayName", format!("Person {n}")))
            .changes(|n| Patch::new().set("notes", format!("Note {n}")))
            .refuses([("jobTitle", "Nameless")])
            .damages_with(move |id| {
                Ok(same.state().update(id.as_str(), &json!({ "jobTitle": 0.5 })).map(drop)?)
            })
            .expires_with(move || {
                service.state().epoch += 1;
                Ok(())
            })
    }

    hubsync::connector_conformance! {
        mod connector [writes, versions, unique_versions, checked_versions, rejections, damaged_rows] = fixture();
    }

    hubsync::delta_source_conformance! {
        mod feed [current, deletes, expiry] = fixture();
    }
}

const LONG_NOTE: &str = "A note that goes on well past the fortieth character";

struct World {
    service: Service,
    folder: TempDir,
    clock: ManualClock,
    hub: Hub,
}

impl World {
    /// Each side has several pages of people, and they have been synced.
    fn new() -> Self {
        let (service, folder) = (Service::start().unwrap(), tempfile::tempdir().unwrap());
        let clock = ManualClock::new(Timestamp::EPOCH);
        let hub = hub(&service.url, folder.path(), clock.clone()).unwrap();
        let world = Self { service, folder, clock, hub };
        for n in 0..12 {
            world.save(&format!("Card {n}"), LONG_NOTE);
            let emails = json!([{ "value": format!("w{n}@example.org"), "label": null }]);
            world
                .service
                .state()
                .create(&json!({ "displayName": format!("Web {n}"), "emails": emails }))
                .unwrap();
        }
        world.settles_with(24);
        world
    }

    fn save(&self, name: &str, note: &str) {
        fs::write(self.folder.path().join(format!("{name}.vcf")), card(name, note)).unwrap();
    }

    fn cards(&self) -> Vec<String> {
        let files = fs::read_dir(self.folder.path()).unwrap();
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    }

    fn card(&self, name: &str) -> String {
        self.cards().into_iter().find(|card| card.contains(&format!("FN:{name}\r\n"))).unwrap()
    }

    fn person(&self, name: &str) -> Json {
        self.service.state().find(name).unwrap()
    }

    fn edit(&self, name: &str, changes: &Json) {
        let id = self.person(name)["id"].clone();
        self.service.state().update(id.as_str().unwrap(), changes).unwrap();
    }

    fn delete(&self, name: &str) {
        let id = self.person(name)["id"].clone();
        self.service.state().delete(id.as_str().unwrap()).unwrap();
    }

    fn sync(&self) -> ContextReport {
        self.hub.sync("ada").unwrap().context("web", "contacts").unwrap().clone()
    }

    /// One session leaves both sides with so many people, and the next has nothing to do.
    fn settles_with(&self, people: usize) {
        let report = self.hub.sync("ada").unwrap();
        assert!(report.is_in_step(), "{report}");
        assert_eq!((self.service.state().people.len(), self.cards().len()), (people, people));
        assert!(self.hub.sync("ada").unwrap().is_quiet());
    }
}

#[test]
fn edits_and_deletes_go_both_ways_while_access_tokens_expire() {
    let world = World::new();
    assert!(world.card("Web 0").contains(":w0@example.org"));
    world.edit("Web 0", &json!({ "jobTitle": "Countess", "emails": null }));
    world.delete("Card 1");
    world.save("Card 2", "Short");
    fs::remove_file(world.folder.path().join("Card 3.vcf")).unwrap();
    world.settles_with(22);
    assert!(world.card("Web 0").contains("TITLE:Countess") && !world.card("Web 0").contains("EMAIL"));
    assert_eq!(world.person("Card 2")["notes"], "Short");
    assert!(world.service.state().tokens > 1);
}

#[test]
fn a_note_that_the_service_cut_stays_whole_in_the_folder() {
    let world = World::new();
    world.edit("Card 0", &json!({ "jobTitle": "Countess" }));
    world.settles_with(24);
    assert_eq!(world.person("Card 0")["notes"], LONG_NOTE[..40]);
    assert!(world.card("Card 0").contains(LONG_NOTE) && world.card("Card 0").contains("TITLE:Countess"));
}

#[test]
fn a_batch_that_is_throttled_at_any_request_is_finished_when_the_service_said() {
    let world = World::new();
    for quota in 0..6 {
        (0..6).for_each(|n| world.save(&format!("New {quota}.{n}"), "New"));
        world.service.state().quota = Some(quota);
        let throttled = world.sync();
        assert!(!throttled.is_in_step() && throttled.in_doubt == 0, "{throttled}");

        world.service.state().quota = None;
        world.clock.advance(Duration::from_secs(29));
        assert_eq!(world.sync().written.created, 0);
        world.clock.advance(Duration::from_secs(1));
        world.settles_with(30 + 6 * quota as usize);
    }
}

#[test]
fn an_expired_sync_token_loses_no_change() {
    let world = World::new();
    world.edit("Web 0", &json!({ "jobTitle": "Countess" }));
    world.delete("Web 1");
    world.service.state().epoch += 1;
    world.settles_with(23);
    assert!(world.card("Web 0").contains("TITLE:Countess"));
}

#[test]
fn a_person_that_cannot_be_decoded_holds_up_no_one_else() {
    let world = World::new();
    world.edit("Web 0", &json!({ "jobTitle": 0.5 }));
    world.edit("Web 1", &json!({ "jobTitle": "Countess" }));
    assert_eq!(world.sync().waiting(), 1);
    assert!(world.card("Web 1").contains("TITLE:Countess"));
    assert_eq!(world.cards().len(), 24);
}

#[test]
fn withdrawn_consent_parks_the_account_until_it_is_resumed() {
    let world = World::new();
    world.service.state().revoked = true;
    world.save("Newcomer", "New");
    assert!(matches!(world.sync().status, Status::Parked(_)));
    world.service.state().revoked = false;
    world.hub.resume("ada", "web").unwrap();
    world.settles_with(25);
}
