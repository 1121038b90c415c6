//! What a scripted server says in DAV.

use hubsync::dav::DavConnector;

pub use crate::http::{Delivery, Mock, Reply, Request};

impl Request {
    /// The method, or for a REPORT or a PROPFIND what it is for.
    pub fn purpose(&self) -> &str {
        match self.method.as_str() {
            "REPORT" if self.body.contains("multiget") => "multiget",
            "REPORT" if self.body.contains("calendar-query") => "query",
            "REPORT" => "sync",
            "PROPFIND" if self.body.contains("getetag") => "list",
            "PROPFIND" if self.body.contains("sync-token") => "token",
            "PROPFIND" => "describe",
            method => method,
        }
    }
}

impl Reply {
    pub fn multistatus(within: &str) -> Self {
        let names =
            "xmlns='DAV:' xmlns:a='urn:ietf:params:xml:ns:carddav' xmlns:c='urn:ietf:params:xml:ns:caldav'";
        Self::new(207, format!("<multistatus {names}>{within}</multistatus>"))
    }
}

/// A response that gives these properties.
pub fn found(href: &str, properties: &str) -> String {
    let propstat = format!("<propstat><prop>{properties}</prop><status>HTTP/1.1 200 OK</status></propstat>");
    format!("<response><href>{href}</href>{propstat}</response>")
}

pub fn failed(href: &str, status: u16) -> String {
    format!("<response><href>{href}</href><status>HTTP/1.1 {status} No</status></response>")
}

pub const ADDRESS_BOOK: &str = "<resourcetype><collection/><a:addressbook/></resourcetype>";

/// What an empty address book at the request's path says to any PROPFIND.
pub fn empty_book(request: &Request) -> Reply {
    Reply::multistatus(&found(&request.path, ADDRESS_BOOK))
}

impl Mock {
    /// An address book at `/book/`, which describes itself and leaves the rest to `answer`.
    pub fn book(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::new(
            move |request| {
                if request.purpose() == "describe" { empty_book(request) } else { answer(request) }
            },
        )
    }

    pub fn connector(&self, path: &str) -> DavConnector {
        DavConnector::new(&format!("{}{path}", self.url)).unwrap()
    }

    pub fn take_purposes(&self) -> Vec<String> {
        self.take().iter().map(|request| request.purpose().into()).collect()
    }
}
