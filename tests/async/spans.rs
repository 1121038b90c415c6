//! What `tracing` is told, and what it is not.

use std::io::{self, Write};
use std::sync::Mutex;

use hubsync::tokio::AsyncHub;
use hubsync::{MemoryConnector, MemoryStore};
use tracing::{Instrument, Level, info, info_span};
use tracing_subscriber::fmt::format::FmtSpan;

use crate::remote::World;

static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct Log;

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn a_session_and_each_context_have_one_span_with_counts_and_no_content() {
    // Global, for the session runs on another thread.
    let subscriber = tracing_subscriber::fmt().with_max_level(Level::TRACE).with_span_events(FmtSpan::CLOSE);
    tracing::subscriber::set_global_default(subscriber.without_time().with_writer(|| Log).finish()).unwrap();
    let phone = MemoryConnector::new().rejects(|write| {
        info!("asked");
        Some(format!("no room for {write:?}"))
    });
    let world = World { phone, ..World::default() };
    let (user, _) = world.user("traced");
    let hub =
        AsyncHub::new(world.builder(MemoryStore::new()).build().unwrap(), tokio::runtime::Handle::current());
    hub.with(|hub| hub.add_user(user)).await.unwrap();
    let report = hub.sync("traced").instrument(info_span!("webhook")).await.unwrap();
    world.phone.go_down();
    hub.sync("traced").instrument(info_span!("outage")).await.unwrap();

    let log = String::from_utf8(LOG.lock().unwrap().clone()).unwrap();
    let lines =
        |parts: &[&str]| log.lines().filter(|line| parts.iter().all(|part| line.contains(part))).count();
    let session = &format!("webhook:session{{user=traced session={}", report.session);
    assert_eq!(lines(&[session, "close"]), 3, "{log}");
    assert_eq!(
        lines(&[session, "connector=crm domain=contacts", "status=\"synced\" taken=1 written=1", "close"]),
        1
    );
    assert_eq!(lines(&[session, "connector=phone", "written=0 waiting=1", "close"]), 1, "{log}");
    assert!(lines(&[session, "connector=phone", "asked"]) > 0, "{log}");
    assert_eq!(lines(&["WARN outage:session", "connector=phone", "kind=Retry"]), 1, "{log}");
    assert!(
        report.to_string().contains("Babbage") && !log.contains("Babbage") && !log.contains("Somerville"),
        "{log}"
    );
}
