//! A two-way connector for a JSON web API, synced with a folder of vCards.
//!
//! `cargo run --example web_api --features vdir`
//!
//! Start with `connector.rs`. The API is a stand-in on loopback, and the folder a temporary one.
//! `cargo test --example web_api --features vdir,testkit` runs the conformance suites and the stories.
#![allow(clippy::disallowed_macros, clippy::disallowed_methods, reason = "it prints, and edits files")]
#![allow(clippy::disallowed_types, reason = "it listens on loopback")]

mod client;
mod connector;
mod service;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::fs;
use std::path::Path;

use hubsync::config::Mapping;
use hubsync::host::{Clock, SystemClock};
use hubsync::vdir::VdirConnector;
use hubsync::{Binding, Domain, Hub, MemoryStore, User};
use serde_json::json;

use crate::client::Client;
use crate::connector::People;
use crate::service::{REFRESH_TOKEN, Service};

/// A real host would use a store that lasts, such as `SqliteStore`.
fn hub(url: &str, folder: &Path, clock: impl Clock + 'static) -> Result<Hub, hubsync::Error> {
    let names = Mapping::new().rename("full_name", "displayName").rename("title", "jobTitle");
    let hub = Hub::builder(MemoryStore::new())
        .domain(Domain::contacts())
        .connector("web", People(Client::new(url, REFRESH_TOKEN)))
        .binding(Binding::new("web", "contacts").mapping(names.rename("note", "notes")))
        .connector("cards", VdirConnector::new().folder("contacts", folder))
        .clock(clock)
        .build()?;
    hub.add_user(User::new("ada").account("web", "ada").account("cards", "ada"))?;
    Ok(hub)
}

fn card(name: &str, note: &str) -> String {
    format!("BEGIN:VCARD\r\nVERSION:3.0\r\nFN:{name}\r\nNOTE:{note}\r\nEND:VCARD\r\n")
}

fn main() -> Result<(), Box<dyn Error>> {
    let (service, folder) = (Service::start()?, tempfile::tempdir()?);
    let hub = hub(&service.url, folder.path(), SystemClock)?;
    let file = folder.path().join("babbage.vcf");
    fs::write(&file, card("Charles Babbage", "Hates street music, and wrote a pamphlet against it"))?;
    service.state().create(&json!({ "displayName": "Mary Somerville" }))?;
    println!("Each side has a person.\n{}\n", hub.sync("ada")?);

    let id = service.state().find("Charles Babbage")?["id"].clone();
    service.state().update(id.as_str().unwrap_or_default(), &json!({ "jobTitle": "Lucasian Professor" }))?;
    println!("Babbage gets a title on the web.\n{}\n", hub.sync("ada")?);
    println!("The web has {}", service.state().find("Charles Babbage")?);
    println!("The folder still has the whole note:\n{}", fs::read_to_string(&file)?);

    service.state().quota = Some(0);
    println!("The service is busy.\n{}", hub.sync("ada")?);
    Ok(())
}
