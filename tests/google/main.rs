//! The connector for Google, against a stand-in on loopback.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail by panicking")]
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the connector works on a network")]

#[path = "../shared/cloud/mod.rs"]
mod cloud;
mod conformance;
mod contacts;
mod events;
#[path = "../shared/mock.rs"]
mod http;
mod others;
mod tasks;

stories!(crate::cloud::google::Google);

#[test]
fn ten_thousand_contacts_upload_in_batches_of_200() {
    cloud::stories::ten_thousand_contacts_upload_in_batches::<cloud::google::Google>(10_000 / 200);
}
