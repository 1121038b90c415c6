//! The conformance suites' fixtures, for either service.

use std::sync::Arc;

use hubsync::config::Class;
use hubsync::testkit::SystemFixture;
use hubsync::{Call, Connector as _, Domain, FolderWrite, Look, Record, Value};

use super::stand_in::{Service, StandIn};
use super::{ADA, Reading};

/// A collection of its own, with two items on a page. Read harshly, the service is stormy too.
pub fn fixture<S: Service>(reading: Reading, domain: Domain) -> SystemFixture {
    let cloud = Arc::new(StandIn::<S>::new(reading));
    cloud.state().is_stormy = reading == Reading::Harsh;
    cloud.state().service.set_page_size(2);
    let make = FolderWrite::make("scratch", Look::default(), [domain.clone()]);
    let target = cloud.connector().write_folder(&Call::new(ADA, &domain), &make).unwrap();
    let day = chrono::NaiveDate::from_ymd_opt(2030, 1, 7).unwrap();
    let fixture = SystemFixture::new(cloud.connector()).account(ADA).target(&target).many(5);
    let fixture = match domain.class() {
        Class::Contact => fixture,
        Class::Task => {
            fixture.samples(move |n| Record::from([("title", format!("Sample {n}"))]).with("due", day))
        }
        _ => fixture.samples(move |n| {
            Record::from([("uid", format!("sample-{n}")), ("title", format!("Sample {n}"))])
                .with("start", day)
        }),
    };
    let (vanishing, expiring) = (cloud.clone(), cloud);
    fixture
        .domain(domain)
        .refuses(Record::new().with("title", Value::list(["a", "list"])))
        .vanishes_with(move || {
            vanishing.user("DELETE", &S::path_of(target.as_str()), serde_json::Value::Null);
            Ok(())
        })
        .expires_with(move || {
            expiring.state().service.expire_positions();
            Ok(())
        })
}
