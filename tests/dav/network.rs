//! Credentials, redirects, TLS, time-outs and throttling.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hubsync::dav::{Credentials, DavConnector, DavOptions};
use hubsync::report::Status;
use hubsync::{Connector, CreateKey, ErrorKind, Outcome, Record, Write};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;

use crate::mock::{Delivery, Mock, Reply, Request, empty_book};
use crate::world::World;
use crate::{assert_says, call};

pub fn creates(count: u8) -> Vec<Write> {
    (0..count)
        .map(|n| Write::create(CreateKey::from_bytes([n; 16]), Record::from([("full_name", "Ada")])))
        .collect()
}

fn with_token(connector: DavConnector) -> DavConnector {
    connector.credentials(|_| Ok(Credentials::bearer("secret")))
}

fn guarded(expected: &'static str) -> impl Fn(&Request) -> Reply {
    move |request| {
        if request.header("authorization") == Some(expected) {
            empty_book(request)
        } else {
            Reply::new(401, "")
        }
    }
}

/// A new authority's certificate, and a server's settings with one from it for this host.
pub fn certified(host: &str) -> (String, Option<Arc<ServerConfig>>) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([host.into()]).unwrap().signed_by(&key, &authority).unwrap();
    let key = key.serialize_der().try_into().unwrap();
    #[allow(deprecated, reason = "it is the provider that the connector uses")]
    let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    (authority.pem(), Some(Arc::new(builder.with_single_cert(vec![certificate.into()], key).unwrap())))
}

#[test]
fn a_password_is_asked_for_by_account_and_sent_in_utf8() {
    let server = Mock::new(guarded("Basic YWRhOnDDpDpzcw=="));
    let connector = server
        .connector("/book/")
        .credentials(|call| Ok(Credentials::basic(call.account().as_str(), "pä:ss")));
    connector.list(&call(), None).unwrap();
    assert_eq!(server.take().len(), 2);
}

#[test]
fn a_wrong_password_is_tried_once_and_parks_the_account() {
    let server = Mock::new(guarded("Bearer other"));
    let world = World::contacts(with_token(server.connector("/book/")));
    for _ in 0..2 {
        assert!(
            matches!(world.try_sync().status, Status::Parked(why) if why.ends_with("refused the credentials"))
        );
    }
    assert_eq!(server.take().len(), 1);
    assert_says(server.connector("/book/").list(&call(), None).unwrap_err(), "none were given");
}

#[test]
fn a_token_that_has_run_out_is_asked_for_again() {
    let (server, asked) = (Mock::new(guarded("Bearer 1")), AtomicUsize::new(0));
    let fresh = move |_: &hubsync::Call<'_>| {
        Ok(Credentials::bearer(asked.fetch_add(1, Ordering::SeqCst).to_string()))
    };
    server.connector("/book/").credentials(fresh).list(&call(), None).unwrap();
    assert_eq!(server.take().len(), 3);
}

#[test]
fn secrets_are_never_shown_and_never_become_headers_of_their_own() {
    let server = Mock::new(empty_book);
    let broken = server.connector("/book/").credentials(|_| Ok(Credentials::bearer("secret\r\nx: y")));
    let shown = format!(
        "{:?} {:?} {:?} {broken:?}",
        (Credentials::basic("ada", "secret"), Credentials::bearer("secret")),
        DavConnector::new(&server.url.replace("//", "//ada:secret@")).unwrap_err(),
        broken.list(&call(), None).unwrap_err(),
    );
    assert!(!shown.contains("secret"), "{shown}");
    assert!(server.take().is_empty());
}

#[test]
fn a_redirect_keeps_the_method_the_body_and_the_credentials() {
    for status in [301, 302, 303, 307, 308] {
        let server = Mock::new(move |request| match request.path.as_str() {
            "/old" => Reply::redirect(status, "new/"),
            _ => guarded("Bearer secret")(request),
        });
        with_token(server.connector("/old")).list(&call(), None).unwrap();
        let requests = server.take();
        assert_eq!((&*requests[1].method, &requests[1].body), ("PROPFIND", &requests[0].body));
        assert_eq!(Vec::from_iter(requests.iter().map(|request| &request.path)), ["/old", "/new/", "/new/"]);
    }
}

#[test]
fn credentials_follow_a_redirect_elsewhere_only_to_a_trusted_host() {
    let (authority, tls) = certified("127.0.0.1");
    let other = Mock::start(tls.clone(), guarded("Bearer secret"));
    let location = format!("{}/book/", other.url);
    let first = Mock::start(tls, move |_| Reply::redirect(307, &location));
    let connector = with_token(first.connector("/")).root_certificates(authority).unwrap();

    let error = connector.list(&call(), None).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Misconfigured);
    assert_says(error, "or trust its host");
    connector.list(&call().with_target(format!("{}/book/", other.url)), None).unwrap_err();
    assert_eq!(
        Vec::from_iter(other.take().iter().map(|request| request.header("authorization"))),
        [None, None]
    );

    connector.trust_host("127.0.0.1").list(&call(), None).unwrap();
}

#[test]
fn options_from_a_configuration_name_the_authority_and_the_trusted_hosts() {
    let (authority, tls) = certified("127.0.0.1");
    let other = Mock::start(tls.clone(), guarded("Bearer secret"));
    let location = format!("{}/book/", other.url);
    let first = Mock::start(tls, move |_| Reply::redirect(307, &location));
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("ca.pem");
    let options = serde_json::json!({ "ca_file": path, "trusted_hosts": ["127.0.0.1"] });
    let options: DavOptions = serde_json::from_value(options).unwrap();

    assert_says(first.connector("/").options(options.clone()).unwrap_err(), "cannot be read");
    std::fs::write(&path, authority).unwrap();
    with_token(first.connector("/")).options(options).unwrap().list(&call(), None).unwrap();
}

#[test]
fn a_redirect_never_leaves_tls() {
    let (plain, (authority, tls)) = (Mock::new(empty_book), certified("127.0.0.1"));
    let location = plain.url.clone();
    let server = Mock::start(tls, move |_| Reply::redirect(301, &location));
    let connector = server.connector("/book/").root_certificates(authority).unwrap();
    assert_says(connector.list(&call(), None).unwrap_err(), "which is not encrypted");
    assert_eq!(plain.connections(), 0);
}

#[test]
fn a_circle_of_redirects_ends() {
    let server = Mock::new(|_| Reply::redirect(302, "/again"));
    assert_says(server.connector("/").list(&call(), None).unwrap_err(), "redirected more than 8 times");
}

#[test]
fn a_page_for_signing_in_is_neither_a_stored_nor_a_deleted_row() {
    let server = Mock::book(|request| match (&*request.path, &*request.method) {
        ("/login", "PUT") => Reply::new(200, "Welcome"),
        ("/login", _) => Reply::new(404, ""),
        _ => Reply::redirect(302, "/login"),
    });
    let connector = server.connector("/book/");
    assert_says(connector.write(&call(), &creates(1)).unwrap_err(), "not the same item");
    assert_says(connector.read(&call(), &["a.vcf".into()]).unwrap_err(), "not the same item");
}

#[test]
fn a_certificate_must_be_from_a_trusted_authority_and_for_the_host() {
    let ((authority, tls), (stranger, misnamed)) = (certified("127.0.0.1"), certified("other.example"));
    let (server, misnamed) = (Mock::start(tls, empty_book), Mock::start(misnamed, empty_book));
    for connector in [
        server.connector("/book/"),
        server.connector("/book/").root_certificates(&stranger).unwrap(),
        misnamed.connector("/book/").root_certificates(&stranger).unwrap(),
    ] {
        let error = with_token(connector).list(&call(), None).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Misconfigured);
        assert_says(error, "certificate is not trusted");
    }
    assert!(server.take().is_empty() && misnamed.take().is_empty());
    server.connector("/book/").root_certificates(stranger + &authority).unwrap().list(&call(), None).unwrap();
    for pem in ["", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"] {
        assert_says(
            server.connector("/").root_certificates(pem).unwrap_err(),
            "root certificates are unusable",
        );
    }
}

#[test]
fn one_connection_serves_every_call() {
    let (authority, tls) = certified("127.0.0.1");
    let server = Mock::start(tls, |request| {
        if request.method == "PUT" { Reply::new(201, "Stored") } else { empty_book(request) }
    });
    let connector = server.connector("/book/").root_certificates(authority).unwrap().most_in_flight(1);
    connector.write(&call(), &creates(5)).unwrap();
    connector.clone().list(&call(), None).unwrap();
    assert_eq!((server.take().len(), server.connections()), (8, 1));
}

#[test]
fn a_read_is_repeated_when_the_server_hangs_up_and_a_write_is_not() {
    let count = AtomicUsize::new(0);
    let server = Mock::new(move |request| match count.fetch_add(1, Ordering::SeqCst) {
        0 | 2 => Reply::new(200, "").delivered(Delivery::Dropped),
        1 => empty_book(request),
        _ => Reply::new(201, ""),
    });
    let outcomes = server.connector("/book/").write(&call(), &creates(2)).unwrap();
    assert!(matches!(outcomes[..], [Outcome::Unknown, Outcome::Done(_)]), "{outcomes:?}");
    assert_eq!(server.take_purposes(), ["describe", "describe", "PUT", "PUT"]);
}

#[test]
fn a_server_that_falls_silent_is_given_up() {
    for delivery in [Delivery::Silent, Delivery::Stalled] {
        let (server, call) = (Mock::book(move |request| empty_book(request).delivered(delivery)), call());
        // Discovery is done first, with time to spare.
        server.connector("/book/").read(&call, &[]).unwrap();
        let error =
            server.connector("/book/").timeout(Duration::from_millis(200)).list(&call, None).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Retry);
        assert_says(error, "timed out after 200ms");
    }
}

#[test]
fn a_write_that_times_out_is_in_doubt() {
    let (server, call) = (Mock::book(|_| Reply::new(201, "").delivered(Delivery::Silent)), call());
    server.connector("/book/").read(&call, &[]).unwrap();
    let hasty = server.connector("/book/").timeout(Duration::from_millis(200));
    assert_eq!(hasty.write(&call, &creates(1)).unwrap(), [Outcome::Unknown]);
}

#[test]
fn retry_after_is_read_in_seconds_or_on_the_servers_clock() {
    for (status, after, wait) in [
        (429, "120", Some(120)),
        (503, "Sun, 06 Nov 1994 08:50:07 GMT", Some(30)),
        (503, "Sun, 06 Nov 1994 08:00:00 GMT", Some(0)),
        (429, "9999999999", Some(24 * 3600)),
        (503, "soon", None),
    ] {
        let busy = Reply::new(status, "")
            .header("retry-after", after)
            .header("date", "Sun, 06 Nov 1994 08:49:37 GMT");
        let error = Mock::new(move |_| busy.clone()).connector("/").list(&call(), None).unwrap_err();
        assert_eq!(
            (error.kind(), error.wait()),
            (ErrorKind::Retry, wait.map(Duration::from_secs)),
            "{after}"
        );
    }
}

#[test]
fn a_throttled_batch_stops_and_keeps_what_it_has_done() {
    let server = Mock::book(|request| match request.path.contains("/0000") {
        true => Reply::new(201, ""),
        false => Reply::new(429, "").header("retry-after", "7"),
    });
    let outcomes = server.connector("/book/").most_in_flight(1).write(&call(), &creates(3)).unwrap();
    assert!(matches!(outcomes[0], Outcome::Done(_)));
    assert_eq!(outcomes[1..], vec![Outcome::RetryLater(Some(Duration::from_secs(7))); 2]);
    assert_eq!(server.take_purposes(), ["describe", "PUT", "PUT"]);
}

#[test]
fn a_server_that_asks_for_a_pause_gets_it() {
    let server = Mock::new(|_| Reply::new(503, "").header("retry-after", "600"));
    let world = World::contacts(server.connector("/book/"));
    for (minutes, requests) in [(0, 1), (9, 0), (2, 1)] {
        world.wait(minutes);
        world.try_sync();
        assert_eq!(server.take().len(), requests);
    }
}
