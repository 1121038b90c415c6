//! CardDAV and CalDAV, as far as they go without a server.

use std::error::Error;
use std::time::Duration;

use hubsync::dav::{Credentials, DavConnector, Scheduling};
use hubsync::{Call, Connector, Domain, Hub, MemoryStore};

#[test]
fn a_connector_is_set_up_without_a_request() -> Result<(), Box<dyn Error>> {
    let server = DavConnector::new("https://dav.example/")?
        .credentials(|call| Ok(Credentials::basic(call.account().as_str(), "sesame")))
        .trust_host("*.dav.example")
        .timeout(Duration::MAX)
        .max_reply_bytes(u64::MAX)
        .batch_size(0)
        .scheduling(Scheduling::Server);
    let contacts = Domain::contacts();
    assert!(server.supports(&contacts) && !server.supports(&Domain::new("parts")));
    assert!(server.delta_source(&Call::new("ada", &contacts)).is_some());
    assert!(server.clone().root_certificates("no certificate").is_err());
    assert!(DavConnector::new("dav.example").is_err());
    Hub::builder(MemoryStore::new()).domain(contacts).connector("server", server).build()?;
    Ok(())
}

#[test]
fn the_defaults_are_discreet() {
    assert_eq!(Scheduling::default(), Scheduling::Client);
    for credentials in [Credentials::basic("ada", "sesame"), Credentials::bearer("sesame")] {
        assert!(!format!("{credentials:?}").contains("sesame"));
    }
}
