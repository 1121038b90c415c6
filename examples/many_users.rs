//! A service that keeps a CRM and a phone in step for many users: a worker runs whoever is due, an event
//! marks one user, an instance fails, and an account must sign in again.
//!
//! `cargo run --example many_users --features sqlite,worker`
#![allow(clippy::disallowed_macros, reason = "an example prints")]

use std::collections::BTreeSet;
use std::error::Error;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hubsync::config::{ConnectorSettings, EventMode, Instance};
use hubsync::sqlite::SqliteStore;
use hubsync::worker::Worker;
use hubsync::{
    Account, AdapterError, Call, Connector, Domain, Hub, MemoryConnector, Outcome, Page, PageToken, Read,
    Report, RowId, SyncNow, User, Write,
};

const USERS: usize = 200;

/// A CRM behind two gateways, either of which can be down. It also revokes accounts' tokens.
#[derive(Default)]
struct Crm {
    data: MemoryConnector,
    /// The names of gateways that are down, and of accounts that must sign in.
    broken: Mutex<BTreeSet<&'static str>>,
}

impl Crm {
    fn broken(&self) -> MutexGuard<'_, BTreeSet<&'static str>> {
        self.broken.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn connect(&self, call: &Call<'_>) -> Result<&MemoryConnector, AdapterError> {
        if let Some(gateway) = call.instance().filter(|it| self.broken().contains(it.name.as_str())) {
            println!("  ({} does not answer)", gateway.uri);
            Err(AdapterError::retry("connection refused"))
        } else if self.broken().contains(call.account().as_str()) {
            Err(AdapterError::sign_in("the token was revoked"))
        } else {
            Ok(&self.data)
        }
    }
}

impl Connector for Crm {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        self.connect(call)?.list(call, page)
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        self.connect(call)?.read(call, ids)
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        self.connect(call)?.write(call, writes)
    }
}

fn next(sessions: &Receiver<Result<Report, String>>) -> Result<Report, Box<dyn Error>> {
    Ok(sessions.recv_timeout(Duration::from_mins(1))??)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (directory, crm, phone) = (tempfile::tempdir()?, Arc::new(Crm::default()), MemoryConnector::new());
    let gateway = |name: &str| Instance::new(name, format!("https://{name}.crm.example")).serves("eu");
    let crm_settings = ConnectorSettings::new("crm").instance(gateway("north")).instance(gateway("south"));
    let hub = Hub::builder(SqliteStore::open(directory.path().join("state.db"))?)
        .domain(Domain::contacts())
        .connector("crm", crm.clone())
        .connector("phone", phone.clone())
        .connector_settings(crm_settings.events(EventMode::AtOnce))
        .connector_settings(ConnectorSettings::new("phone").events(EventMode::AtOnce))
        .build()?;

    for id in (0..USERS).map(|n| format!("user-{n}")) {
        crm.data.folder(&id, "contacts").add([("full_name", "Charles Babbage")]);
        hub.add_user(
            User::new(&id).with_account(Account::new("crm", &id).server("eu")).account("phone", &id),
        )?;
    }

    let (tell, sessions) = channel();
    let running = Worker::new(hub.clone())
        .threads(4)
        .limit("crm", 3)
        .on_session(move |_, result| _ = tell.send(result.as_ref().cloned().map_err(ToString::to_string)))
        .start()?;
    let first = (0..USERS).map(|_| next(&sessions)).collect::<Result<Vec<_>, _>>()?;
    println!(
        "{} of {USERS} new users are in step.",
        first.iter().filter(|report| report.is_in_step()).count()
    );

    // What a webhook's handler would do.
    let add_and_announce = |account: &str, name: &str| {
        crm.data.folder(account, "contacts").add([("full_name", name)]);
        hub.mark(SyncNow::account("crm", account).domain("contacts")).map(|_| running.wake())
    };

    println!("\nAn event marks one user, and nobody else runs:");
    add_and_announce("user-7", "Mary Somerville")?;
    println!("{}", next(&sessions)?);

    println!("\nA gateway goes down, and the session fails over:");
    crm.broken().insert("north");
    add_and_announce("user-8", "Michael Faraday")?;
    println!("{}", next(&sessions)?);

    println!("\nAn account is parked until its user has signed in again:");
    *crm.broken() = ["user-9"].into();
    add_and_announce("user-9", "Augustus De Morgan")?;
    println!("{}", next(&sessions)?);
    crm.broken().clear();
    hub.resume("user-9", "crm")?;
    println!("{}", next(&sessions)?);
    running.stop();

    println!("\nThat user's sessions, newest first:");
    for past in hub.history("user-9", 10)? {
        println!("  wrote {}, {}", past.written, past.error.as_deref().unwrap_or("no error"));
    }
    println!("Their phone has {} contacts.", phone.folder("user-9", "contacts").len());
    Ok(())
}
