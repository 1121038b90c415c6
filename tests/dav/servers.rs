//! Collections on the real servers, as another client of theirs would reach them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use hubsync::Domain;
use hubsync::config::Class;
use hubsync::dav::{Credentials, DavConnector};

use crate::mock::{Mock, Reply, Request};

/// Radicale lets in anyone under any name, and Xandikos has just this user.
pub const USER: &str = "user";
const AUTHORIZATION: &str = "Basic dXNlcjp4";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Server {
    Radicale,
    Xandikos,
}

pub fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; source tests/dav.sh"))
}

pub fn signed_in(connector: DavConnector) -> DavConnector {
    connector.credentials(|_| Ok(Credentials::basic(USER, "x")))
}

impl Server {
    pub fn url(self) -> String {
        setting(if self == Self::Radicale { "HUBSYNC_RADICALE" } else { "HUBSYNC_XANDIKOS" })
    }

    pub fn send(self, request: &Request) -> Reply {
        static AGENT: LazyLock<ureq::Agent> = LazyLock::new(|| {
            let config = ureq::Agent::config_builder().proxy(None).max_redirects(0);
            config.allow_non_standard_methods(true).http_status_as_error(false).build().new_agent()
        });
        let mut head =
            ureq::http::Request::builder().method(&*request.method).uri(self.url() + &request.path);
        for name in ["content-type", "depth", "if-match", "if-none-match"] {
            head = request.header(name).into_iter().fold(head, |head, value| head.header(name, value));
        }
        let sent = head.header("authorization", AUTHORIZATION).body(&request.body).unwrap();
        let mut response = AGENT.run(sent).unwrap();
        let reply = Reply::new(response.status().as_u16(), response.body_mut().read_to_vec().unwrap());
        let passed =
            ["etag", "location"].into_iter().filter_map(|name| Some((name, response.headers().get(name)?)));
        passed.fold(reply, |reply, (name, value)| reply.header(name, value.to_str().unwrap()))
    }

    #[track_caller]
    fn must(self, method: &str, path: &str, header: (&str, &str), body: &str) -> String {
        let headers =
            [("content-type", "application/xml"), header].map(|(name, value)| (name.into(), value.into()));
        let request =
            Request { method: method.into(), path: path.into(), headers: headers.into(), body: body.into() };
        let reply = self.send(&request);
        assert!(reply.status < 300, "{method} {path}: {} {}", reply.status, reply.text());
        reply.text()
    }

    /// A new, empty collection for the domain's records.
    pub fn collection(self, domain: &Domain) -> Remote {
        let (home, kind, media_type) = match domain.class() {
            Class::Contact => {
                ("contacts", "<addressbook xmlns='urn:ietf:params:xml:ns:carddav'/>", "text/vcard")
            }
            _ => ("calendars", "<calendar xmlns='urn:ietf:params:xml:ns:caldav'/>", "text/calendar"),
        };
        let name = uuid::Uuid::new_v4();
        let path = match self {
            Self::Radicale => format!("/{USER}/{name}/"),
            Self::Xandikos => format!("/{USER}/{home}/{name}/"),
        };
        let properties = format!("<prop><resourcetype><collection/>{kind}</resourcetype></prop>");
        self.must(
            "MKCOL",
            &path,
            ("depth", "0"),
            &format!("<mkcol xmlns='DAV:'><set>{properties}</set></mkcol>"),
        );
        Remote { server: self, path, media_type }
    }
}

#[derive(Clone)]
pub struct Remote {
    pub server: Server,
    pub path: String,
    media_type: &'static str,
}

impl Remote {
    pub fn url(&self) -> String {
        self.server.url() + &self.path
    }

    pub fn connector(&self) -> DavConnector {
        signed_in(DavConnector::new(&self.url()).unwrap())
    }

    /// A proxy for the server that records requests, and a connector to this collection through it.
    pub fn relay(&self) -> (Mock, DavConnector) {
        self.relay_with(|request, server| server.send(request))
    }

    pub fn relay_with(
        &self,
        answer: impl Fn(&Request, Server) -> Reply + Send + Sync + 'static,
    ) -> (Mock, DavConnector) {
        let server = self.server;
        let relay = Mock::new(move |request| answer(request, server));
        let connector = relay.connector(&self.path);
        (relay, connector)
    }

    #[track_caller]
    pub fn put(&self, name: &str, item: &str) {
        self.server.must("PUT", &format!("{}{name}", self.path), ("content-type", self.media_type), item);
    }

    /// The item, unfolded.
    #[track_caller]
    pub fn get(&self, name: &str) -> String {
        self.server.must("GET", &format!("{}{name}", self.path), ("depth", "0"), "").replace("\r\n ", "")
    }

    /// Deletes a member, or with an empty name the collection.
    pub fn delete(&self, name: &str) {
        self.server.must("DELETE", &format!("{}{name}", self.path), ("depth", "infinity"), "");
    }

    pub fn names(&self) -> BTreeSet<String> {
        let ask = "<propfind xmlns='DAV:'><prop><resourcetype/></prop></propfind>";
        let listing = self.server.must("PROPFIND", &self.path, ("depth", "1"), ask);
        let names = listing.split(&self.path).skip(1).filter_map(|rest| rest.split('<').next());
        names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }

    /// The name and the text of the one item.
    #[track_caller]
    pub fn only(&self) -> (String, String) {
        let [name] = Vec::from_iter(self.names()).try_into().unwrap();
        let item = self.get(&name);
        (name, item)
    }
}
