//! An account's collections as a whole: listing, making, renaming and removing them.

use std::sync::Arc;
use std::time::Duration;

use super::collection::Collection;
use super::discovery::{Choice, Discovery};
use super::http::{Client, Method, Reply, Request};
use super::learnt::{self, Described};
use super::remembered::{Homes, Remembered};
use super::reply::{Fact, Response};
use super::requests;
use super::settings::Settings;
use super::url::Url;
use crate::adapters::items::{Format, safe_name};
use crate::{AdapterError, Call, ErrorKind, Folder, FolderWrite, Look, Target};

/// An account that has no home for a service is asked again after this long.
const HOMELESS_FOR: Duration = Duration::from_hours(7 * 24);
/// How many names are tried for a new collection.
const MOST_NAMES: usize = 5;

/// What a connector's URL leads to, in one domain.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explored {
    /// The collections that take the domain's items.
    pub folders: Vec<Folder>,
    /// The URL is one collection's, and not an account's.
    pub is_collection: bool,
}

/// An account's address books, or its calendars.
pub(super) struct Folders<'a> {
    client: Client<'a>,
    format: Format,
    remembered: Remembered<'a>,
}

fn urls(texts: &[String]) -> Result<Vec<Url>, AdapterError> {
    texts.iter().map(|text| Url::parse(text).map_err(AdapterError::misconfigured)).collect()
}

/// The error for a write that was not carried out.
fn refusal(reply: &Reply) -> AdapterError {
    match reply.error() {
        error if error.kind() == ErrorKind::Retry && !matches!(reply.status, 501 | 507) => error,
        _ => AdapterError::rejected(reply.verdict()),
    }
}

impl<'a> Folders<'a> {
    pub fn new(settings: &'a Settings, call: &'a Call<'a>) -> Result<Self, AdapterError> {
        let format = Format::of_call(call)?;
        Ok(Self {
            client: Client::new(settings, call),
            format,
            remembered: Remembered::new(call, &settings.access.base, format, None),
        })
    }

    fn discovery(&self) -> Discovery<'_> {
        Discovery { client: &self.client, format: self.format }
    }

    pub fn explore(&self) -> Result<Explored, AdapterError> {
        let (found, base) = (self.discovery().search()?, &self.client.settings.access.base);
        let own = found.collections.iter().filter(|it| it.takes(self.format));
        Ok(Explored {
            folders: own.map(|it| it.folder(base)).collect(),
            is_collection: found.choice == Choice::Named,
        })
    }

    pub fn list(&self) -> Result<Vec<Folder>, AdapterError> {
        let (call, base, service) =
            (self.client.call, &self.client.settings.access.base, self.format == Format::Card);
        let all = match learnt::with(call, |it| it.collections.get(&service).cloned()) {
            Some(all) => all,
            None => Arc::from(self.ask()?),
        };
        learnt::with(call, |it| it.collections.insert(service, all.clone()));
        let own = all.iter().filter(|it| it.takes(self.format));
        self.remembered.introduce(own.clone().map(|it| (it.url.as_target(base), it.url.clone())))?;
        Ok(own.map(|it| it.folder(base)).collect())
    }

    /// One request for each home, once those are known.
    fn ask(&self) -> Result<Vec<Described>, AdapterError> {
        let now = self.client.call.now();
        if let Some(homes) =
            self.remembered.homes()?.filter(|it| !it.urls.is_empty() || now < it.found_at + HOMELESS_FOR)
        {
            match self.discovery().within_all(&urls(&homes.urls)?, urls(homes.principal.as_slice())?.first())
            {
                // The home may have moved.
                Err(error) if error.kind() == ErrorKind::Misconfigured => {}
                listed => return listed,
            }
        }
        let found = self.discovery().search()?;
        let homes = Homes {
            urls: found.homes.iter().map(Url::whole).collect(),
            principal: found.principal.as_ref().map(Url::whole),
            found_at: now,
        };
        self.remembered.set_homes((found.choice == Choice::Discovered).then_some(homes))?;
        Ok(found.collections)
    }

    pub fn write(&self, write: &FolderWrite) -> Result<Target, AdapterError> {
        let (settings, call) = (self.client.settings, self.client.call);
        match write {
            FolderWrite::Make { id, look, .. } => {
                return Ok(self.make(id, look)?.as_target(&settings.access.base));
            }
            _ if call.target().is_none() => Err(AdapterError::rejected("no collection is named")),
            FolderWrite::Change(look) => Collection::visit(settings, call, |it| self.change(&it.url, look)),
            FolderWrite::Remove => Collection::visit(settings, call, |it| self.remove(it)),
        }?;
        Ok(call.target().cloned().unwrap_or_default())
    }

    fn make(&self, id: &str, look: &Look) -> Result<Url, AdapterError> {
        let homes = match self.remembered.homes()? {
            Some(homes) => urls(&homes.urls)?,
            None => self.discovery().search()?.homes,
        };
        let home = homes.first().ok_or_else(|| {
            AdapterError::rejected("the URL leads to no place for new collections of this kind")
        })?;
        // Without a name, most programs would show none.
        let look = Folder::new(id, id).look.with(look);
        // In some servers a dot means a folder within another.
        let id = safe_name(id).replace('.', "-");
        let mut last = AdapterError::rejected("no name is free");
        for name in std::iter::once(id.clone()).chain((2..=MOST_NAMES).map(|number| format!("{id}-{number}")))
        {
            let Some(url) = home.member(&name.into()).map(Url::into_collection) else { continue };
            let reply = self.client.send(&url, &requests::make(self.format, &look))?;
            if matches!(reply.status, 200 | 201 | 204) {
                // SOGo names a new address book only when it is told again. Any other server has the name already.
                let _ = (self.format == Format::Card).then(|| self.change(&url, &look));
                return Ok(url);
            }
            last = refusal(&reply);
            match self.discovery().describe(&url)? {
                // An earlier attempt may have made it, and then the next listing shows it.
                Ok(there) if there.takes(self.format) => {
                    return Err(AdapterError::retry(format!("{url} is there already")));
                }
                // It is of another kind, or in a bin.
                Ok(_) => {}
                Err(_) if reply.status == 405 => {}
                Err(_) => break,
            }
        }
        Err(last)
    }

    /// One at a time, since a property that the server refuses takes the others with it.
    fn change(&self, url: &Url, look: &Look) -> Result<(), AdapterError> {
        let mut refused = None;
        for property in requests::properties(self.format, look) {
            let reply = self.client.send(url, &requests::set(&property))?;
            let is_set = |it: &Response| {
                [Fact::DisplayName, Fact::Color, Fact::Order].iter().any(|fact| it.has(*fact))
            };
            match reply.status {
                200 | 204 => {}
                207 if reply.multistatus()?.responses.iter().any(is_set) => {}
                207 => refused = Some(AdapterError::rejected("the server does not let that be changed")),
                _ => refused = Some(refusal(&reply)),
            }
        }
        refused.map_or(Ok(()), Err)
    }

    /// A DELETE would take along whatever is in it.
    fn remove(&self, collection: &Collection<'_>) -> Result<(), AdapterError> {
        let (_, responses) = collection.ask(&requests::listing(self.format))?;
        if responses.len() > 1 {
            return Err(AdapterError::rejected("it is not empty"));
        }
        let reply = self.client.send(&collection.url, &Request::new(Method::Delete))?;
        if matches!(reply.status, 200 | 204 | 404) {
            collection.remembered.set(None)
        } else {
            Err(refusal(&reply))
        }
    }
}
