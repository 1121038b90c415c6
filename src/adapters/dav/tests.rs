//! What may be sent to other machines. A stand-in answers every request, so no connection is made.

use std::sync::{Arc, Mutex};

use ureq::http::{Request, Response};
use ureq::middleware::MiddlewareNext;
use ureq::{Agent, Body, SendBody};

use super::{Credentials, DavConnector};
use crate::adapters::http::transport::Transport;
use crate::{Call, Connector, Domain, ErrorKind};

/// What is said at a URL. Anywhere else there is an empty address book.
#[derive(Clone, Copy)]
enum Answer {
    Redirect(&'static str),
    HomeIsAt(&'static str),
}

/// Lists the address book. Returns whether that was refused for being unencrypted, and the URLs that were
/// asked, each with whether it got credentials.
fn list(mut connector: DavConnector, special: Option<(&'static str, Answer)>) -> (bool, Vec<(String, bool)>) {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let stand_in = move |request: Request<SendBody<'_>>, _: MiddlewareNext<'_>| {
        let url = request.uri().to_string();
        log.lock().unwrap().push((url.clone(), request.headers().contains_key("authorization")));
        let properties = match special.filter(|(at, _)| *at == url) {
            Some((_, Answer::Redirect(to))) => {
                return Ok(Response::builder()
                    .status(307)
                    .header("location", to)
                    .body(Body::builder().data(""))?);
            }
            Some((_, Answer::HomeIsAt(home))) => {
                format!("<a:addressbook-home-set><href>{home}</href></a:addressbook-home-set>")
            }
            None => "<resourcetype><collection/><a:addressbook/></resourcetype>".into(),
        };
        let xml = format!(
            "<multistatus xmlns='DAV:' xmlns:a='urn:ietf:params:xml:ns:carddav'><response><href>{url}</href>\
             <propstat><prop>{properties}</prop></propstat></response></multistatus>"
        );
        Ok(Response::builder().status(207).body(Body::builder().data(xml))?)
    };
    let agent = Agent::config_builder().proxy(None).middleware(stand_in).build().new_agent();
    connector.settings.access.transport = Arc::new(Transport::through(&agent));
    let error = connector.list(&Call::new("ada", &Domain::contacts()), None).err();
    if let Some(error) = &error {
        assert_eq!(error.kind(), ErrorKind::Misconfigured);
        assert!(error.to_string().contains("is not encrypted"), "{error}");
    }
    let mut asked = asked.lock().unwrap().clone();
    asked.dedup();
    (error.is_some(), asked)
}

fn signed(url: &str) -> DavConnector {
    DavConnector::new(url).unwrap().credentials(|_| Ok(Credentials::basic("ada", "sesame")))
}

const PLAIN: &str = "http://dav.invalid/book/";

#[test]
fn a_password_or_a_token_is_not_sent_unencrypted_to_another_machine() {
    let with_token = DavConnector::new(PLAIN).unwrap().credentials(|_| Ok(Credentials::bearer("sesame")));
    for connector in
        [signed(PLAIN), with_token, signed("http://localhost.invalid/"), signed("http://192.0.2.1/")]
    {
        assert_eq!(list(connector, None), (true, Vec::new()));
    }
}

#[test]
fn http_is_used_on_loopback_without_credentials_and_when_asked_for() {
    for url in ["http://localhost/book/", "http://127.0.0.1/book/", "http://[::1]/book/"] {
        assert_eq!(list(signed(url), None), (false, vec![(url.into(), true)]));
    }
    assert_eq!(list(DavConnector::new(PLAIN).unwrap(), None), (false, vec![(PLAIN.into(), false)]));
    assert_eq!(list(signed(PLAIN).allow_http(), None), (false, vec![(PLAIN.into(), true)]));
}

#[test]
fn neither_a_redirect_nor_discovery_leads_to_an_unencrypted_machine() {
    for start in ["https://dav.invalid/", "http://localhost/"] {
        for answer in [Answer::Redirect(PLAIN), Answer::HomeIsAt(PLAIN)] {
            let connector = signed(start).trust_host("dav.invalid");
            assert_eq!(list(connector, Some((start, answer))), (true, vec![(start.into(), true)]));
        }
    }
}
