//! Collections on the real servers, as another client of theirs would reach them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use base64::prelude::*;
use hubsync::Domain;
use hubsync::config::Class;
use hubsync::dav::{Credentials, DavConnector};

use crate::mock::{Mock, Reply, Request};

/// Radicale lets in anyone under any name, and Xandikos has just this user.
pub const USER: &str = "user";
const EMPTY_CALENDAR: &str =
    "<mkcalendar xmlns='urn:ietf:params:xml:ns:caldav'><set xmlns='DAV:'><prop/></set></mkcalendar>";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Server {
    Radicale,
    Xandikos,
    Cyrus,
    Sogo,
    Davical,
}

pub fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; see tests/dav.sh and tests/servers.sh"))
}

pub fn signed_in(connector: DavConnector) -> DavConnector {
    Server::Radicale.sign_in(USER, connector)
}

impl Server {
    pub fn url(self) -> String {
        setting(&format!("HUBSYNC_{self:?}").to_uppercase())
    }

    fn password(self) -> String {
        if matches!(self, Self::Radicale | Self::Xandikos) {
            "x".into()
        } else {
            setting("HUBSYNC_DAV_PASSWORD")
        }
    }

    pub fn sign_in(self, user: &str, connector: DavConnector) -> DavConnector {
        let user = user.to_owned();
        connector.credentials(move |_| Ok(Credentials::basic(&user, self.password())))
    }

    /// The path that its manual tells users to give.
    pub fn base(self) -> &'static str {
        match self {
            Self::Sogo => "/SOGo/dav/",
            Self::Davical => "/caldav.php/",
            _ => "/",
        }
    }

    pub fn home(self, user: &str, class: Class) -> String {
        let by_class = |contacts, calendars| if class == Class::Contact { contacts } else { calendars };
        match self {
            Self::Radicale => format!("/{user}/"),
            Self::Xandikos => format!("/{user}/{}/", by_class("contacts", "calendars")),
            Self::Cyrus => format!("/dav/{}/user/{user}/", by_class("addressbooks", "calendars")),
            Self::Sogo => format!("/SOGo/dav/{user}/{}/", by_class("Contacts", "Calendar")),
            Self::Davical => format!("/caldav.php/{user}/"),
        }
    }

    /// Passes on a request. One with no credentials is sent as [`USER`].
    pub fn send(self, request: &Request) -> Reply {
        static AGENT: LazyLock<ureq::Agent> = LazyLock::new(|| {
            let config = ureq::Agent::config_builder().proxy(None).max_redirects(0);
            // SOGo closes a connection while it is being used again.
            let config = config.max_idle_connections(0);
            config.allow_non_standard_methods(true).http_status_as_error(false).build().new_agent()
        });
        let mut head =
            ureq::http::Request::builder().method(&*request.method).uri(self.url() + &request.path);
        for name in ["content-type", "depth", "if-match", "if-none-match", "overwrite", "schedule-reply"] {
            head = request.header(name).into_iter().fold(head, |head, value| head.header(name, value));
        }
        if let Some(path) = request.header("destination").and_then(|url| url.splitn(4, '/').nth(3)) {
            head = head.header("destination", format!("{}/{path}", self.url()));
        }
        let login = request.header("authorization").map_or_else(|| self.login(USER), str::to_owned);
        let sent = head.header("authorization", login).body(&request.body).unwrap();
        let mut response = AGENT.run(sent).unwrap();
        let reply = Reply::new(response.status().as_u16(), response.body_mut().read_to_vec().unwrap());
        let passed =
            ["etag", "location"].into_iter().filter_map(|name| Some((name, response.headers().get(name)?)));
        passed.fold(reply, |reply, (name, value)| reply.header(name, value.to_str().unwrap()))
    }

    fn login(self, user: &str) -> String {
        format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{}", self.password())))
    }

    /// A new, empty collection for the domain's records.
    pub fn collection(self, domain: &Domain) -> Remote {
        self.remote(USER, domain.class(), &uuid::Uuid::new_v4().simple().to_string()).make()
    }

    /// One of a user's collections, which need not be there.
    pub fn remote(self, user: &str, class: Class, name: &str) -> Remote {
        Remote { server: self, user: user.into(), path: format!("{}{name}/", self.home(user, class)), class }
    }
}

#[derive(Clone)]
pub struct Remote {
    pub server: Server,
    user: String,
    pub path: String,
    class: Class,
}

impl Remote {
    pub fn ask(&self, method: &str, name: &str, header: (&str, &str), body: &str) -> Reply {
        let login = self.server.login(&self.user);
        let headers = [("content-type", "application/xml"), ("authorization", &login), header];
        let headers = headers.map(|(name, value)| (name.into(), value.into())).into();
        self.server.send(&Request {
            method: method.into(),
            path: format!("{}{name}", self.path),
            headers,
            body: body.into(),
            ..Request::default()
        })
    }

    #[track_caller]
    fn must(&self, method: &str, name: &str, header: (&str, &str), body: &str) -> String {
        let reply = self.ask(method, name, header, body);
        assert!(reply.status < 300, "{method} {}{name}: {} {}", self.path, reply.status, reply.text());
        reply.text()
    }

    #[track_caller]
    pub fn make(self) -> Self {
        let kind =
            "<resourcetype><collection/><addressbook xmlns='urn:ietf:params:xml:ns:carddav'/></resourcetype>";
        match self.class {
            Class::Contact => self.must(
                "MKCOL",
                "",
                ("depth", "0"),
                &format!("<mkcol xmlns='DAV:'><set><prop>{kind}</prop></set></mkcol>"),
            ),
            _ => self.must("MKCALENDAR", "", ("depth", "0"), EMPTY_CALENDAR),
        };
        self
    }

    /// Sets a property, which is given as XML.
    #[track_caller]
    pub fn set(&self, property: &str) {
        let update =
            format!("<propertyupdate xmlns='DAV:'><set><prop>{property}</prop></set></propertyupdate>");
        self.must("PROPPATCH", "", ("depth", "0"), &update);
    }

    /// Its name and colour, as XML, if it is there.
    pub fn look(&self) -> Option<String> {
        let ask = "<propfind xmlns='DAV:'><prop><displayname/><calendar-color xmlns='http://apple.com/ns/ical/'/></prop></propfind>";
        Some(self.ask("PROPFIND", "", ("depth", "0"), ask))
            .filter(|reply| reply.status == 207)
            .map(|reply| reply.text())
    }

    pub fn url(&self) -> String {
        self.server.url() + &self.path
    }

    pub fn connector(&self) -> DavConnector {
        self.server.sign_in(&self.user, DavConnector::new(&self.url()).unwrap())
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
        let media_type = if self.class == Class::Contact { "text/vcard" } else { "text/calendar" };
        self.must("PUT", name, ("content-type", media_type), item);
    }

    /// The item, unfolded.
    #[track_caller]
    pub fn get(&self, name: &str) -> String {
        self.must("GET", name, ("depth", "0"), "").replace("\r\n ", "")
    }

    /// Deletes a member, or with an empty name the collection.
    pub fn delete(&self, name: &str) {
        self.must("DELETE", name, ("depth", "infinity"), "");
    }

    pub fn names(&self) -> BTreeSet<String> {
        let ask = "<propfind xmlns='DAV:'><prop><resourcetype/></prop></propfind>";
        let listing = self.must("PROPFIND", "", ("depth", "1"), ask);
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
