//! Finding an account's collections (RFC 6764, 6352 and 4791), and choosing a context's.

use super::http::{Client, Failure, Reply};
use super::learnt::Described;
use super::reply::{Fact, Response};
use super::requests::{self, Depth};
use super::srv;
use super::url::{Named, Url};
use crate::adapters::items::Format;
use crate::{AdapterError, ErrorKind, Folder, Target};

/// No server has so many; it bounds the requests that one reply can cause.
const MOST_HOMES: usize = 16;
/// How many collections an error lists.
const MOST_NAMED: usize = 20;

/// How a context came by its collection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Choice {
    /// Its target or the connector's URL is the collection.
    Named,
    Discovered,
}

/// What the connector's URL leads to.
pub(super) struct Search {
    pub choice: Choice,
    /// The address books, or the calendars whatever they take.
    pub collections: Vec<Described>,
    /// What they are in, unless the URL is a collection's.
    pub homes: Vec<Url>,
    pub principal: Option<Url>,
}

impl Described {
    fn holds_items(&self) -> bool {
        self.properties.has(Fact::IsAddressBook) || self.properties.has(Fact::IsCalendar)
    }

    fn is_of_service(&self, format: Format) -> bool {
        self.properties.has(if format == Format::Card { Fact::IsAddressBook } else { Fact::IsCalendar })
    }

    pub fn takes(&self, format: Format) -> bool {
        let is_it = |name: &str| name.eq_ignore_ascii_case(format.component());
        self.is_of_service(format)
            && (format == Format::Card
                || !self.properties.has(Fact::Component)
                || self.properties.all(Fact::Component).any(is_it))
    }

    fn is_writable(&self) -> bool {
        self.properties.has(Fact::IsWritable) || !self.properties.has(Fact::HasPrivileges)
    }

    pub fn folder(&self, base: &Url) -> Folder {
        let get = |fact| self.properties.get(fact).unwrap_or_default();
        // Radicale gives the path of one that has no name.
        let name = Some(get(Fact::DisplayName))
            .filter(|name| !name.contains('/') || !name.ends_with(&format!("/{}", self.url.name())));
        let mut folder = Folder::with_id(self.url.as_target(base), self.url.name())
            .name(name.unwrap_or_default())
            .color(get(Fact::Color))
            // SOGo keeps no order, and gives each calendar's place in its listing.
            .order(get(Fact::Order).parse().ok().filter(|_| !self.url.is_sogos()));
        (folder.is_read_only, folder.version) = (self.is_shared || !self.is_writable(), self.tag.clone());
        folder
    }

    fn links(&self, fact: Fact) -> Vec<Url> {
        self.properties.all(fact).filter_map(|href| self.url.join(href).ok()).take(MOST_HOMES).collect()
    }
}

pub(super) struct Discovery<'a> {
    pub client: &'a Client<'a>,
    pub format: Format,
}

/// The outer error ends discovery. The inner one says that this URL leads nowhere, though another may.
type Attempt<T> = Result<Result<T, AdapterError>, AdapterError>;

impl Discovery<'_> {
    /// The collection of a context that has this target.
    pub fn choose(&self, target: Option<&Target>) -> Result<(Url, Choice), AdapterError> {
        let (base, noun) = (&self.client.settings.access.base, self.noun());
        if let Some(target) = target {
            let url = base.clone().into_collection().join(target.as_str());
            let url =
                url.map_err(|why| AdapterError::misconfigured(format!("the target is unusable: {why}")))?;
            let found =
                Some(self.describe(&url.clone().into_collection())??).filter(|it| it.takes(self.format));
            let found = found.ok_or_else(|| AdapterError::misconfigured(format!("{url} is no {noun}")))?;
            return Ok((found.url.into_collection(), Choice::Named));
        }
        let Search { choice, collections: mut found, .. } = self.search()?;
        found.retain(|it| it.takes(self.format));
        let name = self.client.call.their_name();
        let is_called = |found: &Described| {
            let Folder { name: own, id, .. } = found.folder(base);
            own.eq_ignore_ascii_case(name) || id.eq_ignore_ascii_case(name)
        };
        let rules: [&dyn Fn(&Described) -> bool; 3] = [&|_| true, &Described::is_writable, &is_called];
        for rule in rules {
            if let [only] = found.iter().filter(|found| rule(found)).collect::<Vec<_>>()[..] {
                return Ok((only.url.clone(), choice));
            }
        }
        let listed = found
            .iter()
            .take(MOST_NAMED)
            .map(|found| format!("{} ({:?})", found.url, found.folder(base).name));
        Err(AdapterError::misconfigured(match listed.collect::<Vec<_>>().join(", ") {
            listed if listed.is_empty() => format!("the account has no {noun} at {base}"),
            listed => format!("the account has more than one {noun}; name one of {listed}"),
        }))
    }

    fn noun(&self) -> String {
        match self.format {
            Format::Card => "address book".into(),
            format => format!("calendar that takes {}", format.component()),
        }
    }

    pub fn search(&self) -> Result<Search, AdapterError> {
        let named = srv::service(self.client, self.format)?;
        let base = named.as_ref().unwrap_or(&self.client.settings.access.base);
        let start = self.describe(base)?;
        let is_root = base.path() == "/";
        let (mut homes, mut principal) =
            (Vec::new(), start.as_ref().ok().and_then(|it| it.links(Fact::Principal).pop()));
        match start {
            Ok(start) if start.holds_items() => {
                let own = Described { url: start.url.clone().into_collection(), ..start };
                let collections = Vec::from_iter(own.is_of_service(self.format).then_some(own));
                return Ok(Search { choice: Choice::Named, collections, homes, principal });
            }
            Ok(ref start) => {
                // The URL may be a home, even one that someone else shares with this account.
                let collections = if is_root {
                    Vec::new()
                } else {
                    self.within(&start.url, principal.as_ref())?.unwrap_or_default()
                };
                if !collections.is_empty() {
                    return Ok(Search {
                        choice: Choice::Discovered,
                        collections,
                        homes: vec![start.url.clone()],
                        principal,
                    });
                }
                homes = self.homes(start)?;
            }
            // A mistyped collection must not lead to some other one.
            Err(error) if !is_root && named.is_none() => return Err(error),
            Err(_) => {}
        }
        if homes.is_empty() {
            let service =
                if self.format == Format::Card { "/.well-known/carddav" } else { "/.well-known/caldav" };
            let known = self.describe(&base.join(service).map_err(AdapterError::misconfigured)?)?;
            match (known, start) {
                (Ok(known), _) => {
                    (homes, principal) = (self.homes(&known)?, known.links(Fact::Principal).pop())
                }
                (Err(_), Ok(start)) if is_root => homes.push(start.url),
                (Err(_), Ok(_)) => {}
                (Err(known), Err(start)) => {
                    return Err(AdapterError::misconfigured(format!(
                        "found no DAV service: {start}; {known}"
                    )));
                }
            }
        }
        let collections = self.within_all(&homes, principal.as_ref())?;
        Ok(Search { choice: Choice::Discovered, collections, homes, principal })
    }

    pub fn within_all(&self, homes: &[Url], principal: Option<&Url>) -> Result<Vec<Described>, AdapterError> {
        let mut found = Vec::new();
        for home in homes {
            found.extend(self.within(home, principal)??);
        }
        found.sort_by_cached_key(|found| found.url.whole());
        found.dedup_by(|one, other| one.url == other.url);
        Ok(found)
    }

    fn homes(&self, start: &Described) -> Result<Vec<Url>, AdapterError> {
        let home = if self.format == Format::Card { Fact::AddressBookHome } else { Fact::CalendarHome };
        match (start.links(home), start.links(Fact::Principal).first()) {
            (homes, Some(principal)) if homes.is_empty() => Ok(self.describe(principal)??.links(home)),
            (homes, _) => Ok(homes),
        }
    }

    fn within(&self, home: &Url, principal: Option<&Url>) -> Attempt<Vec<Described>> {
        Ok(self.ask(home, Depth::Members)?.map(|(reply, responses)| {
            let home = reply.url.clone().into_collection();
            let own = responses
                .iter()
                .find(|it| home.locate(&it.href) == Named::Itself)
                .and_then(|it| it.get(Fact::Owner));
            // Servers spell a principal in more ways than one, so whoever owns the home is the user too.
            let selves = Vec::from_iter(
                principal.cloned().into_iter().chain(own.and_then(|href| home.join(href).ok())),
            );
            let is_other =
                |owner: &str| !selves.is_empty() && selves.iter().all(|it| it.locate(owner) != Named::Itself);
            let described = responses.into_iter().filter_map(|properties| {
                let is_shared =
                    properties.has(Fact::IsShared) || properties.get(Fact::Owner).is_some_and(is_other);
                let tag = properties.get(Fact::CollectionTag);
                let tag = tag.filter(|tag| reply.second_under_way(tag).is_none()).map(Into::into);
                Some(Described {
                    url: home.join(&properties.href).ok()?.into_collection(),
                    properties,
                    tag,
                    is_shared,
                })
            });
            described.filter(|it| it.is_of_service(self.format)).collect()
        }))
    }

    pub fn describe(&self, url: &Url) -> Attempt<Described> {
        Ok(self.ask(url, Depth::Itself)?.and_then(|(Reply { url, .. }, mut responses)| {
            let at = responses.iter().position(|response| url.locate(&response.href) == Named::Itself);
            let properties = (!responses.is_empty()).then(|| responses.swap_remove(at.unwrap_or(0)));
            match properties.filter(|properties| !properties.has_failed()) {
                Some(properties) => Ok(Described { url, properties, tag: None, is_shared: false }),
                None => Err(AdapterError::misconfigured(format!("the server has nothing at {url}"))),
            }
        }))
    }

    fn ask(&self, url: &Url, depth: Depth) -> Attempt<(Reply, Vec<Response>)> {
        let reply = match self.client.send(url, &requests::describe(self.format, depth)) {
            // A web site, which answers anything with a page.
            Err(Failure::Spoilt(error)) if error.kind() == ErrorKind::Misconfigured => return Ok(Err(error)),
            Err(Failure::Declined(error))
                if error.kind() == ErrorKind::SignIn && self.client.settings.access.credentials.is_none() =>
            {
                self.client.send(url, &requests::describe_anonymously(self.format, depth))?
            }
            reply => reply?,
        };
        match reply.multistatus() {
            Ok(whole) => Ok(Ok((reply, whole.responses))),
            Err(error) if error.kind() == ErrorKind::Misconfigured => Ok(Err(error)),
            Err(error) => Err(error),
        }
    }
}
