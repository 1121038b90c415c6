//! A folder, a file or a server, as a user names it.

use std::fmt::{self, Display};
use std::net::Ipv4Addr;
use std::path::{self, Path, PathBuf};
use std::{fs, io};

use crate::kinds::{Kind, Kinds};
use crate::service::Mailbox;
use crate::{Failure, secret};

/// As many as Linux follows in one path.
const MOST_LINKS: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Folder(PathBuf),
    Vcf(PathBuf),
    Ics(PathBuf),
    Csv(PathBuf),
    Dav(Server),
    /// A published calendar.
    Feed(Server),
    Service(Mailbox),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    /// Empty for an address such as `ada@example.org`, whose server has to be found.
    scheme: String,
    /// As it is written in the URL.
    user: Option<String>,
    pub host: String,
    path: String,
}

impl Server {
    /// As a user has typed it. No error repeats more than the scheme.
    fn parse(scheme: &str, rest: &str) -> Result<Self, Failure> {
        let server = Self::split(scheme, rest)?;
        if secret::is_in_parameters(rest) || rest.contains("password=") {
            return Err(Failure::new(
                "a URL must not hold a password or a token. \
                 Write https://USER@HOST/PATH, and set HUBSYNC_PASSWORD or HUBSYNC_TOKEN",
            ));
        }
        if server.may_be_login() {
            return Err(Failure::new(
                "a URL must not hold a password. Write https://USER@HOST/PATH, and set HUBSYNC_PASSWORD. \
                 If the @ after the port is part of the path, write it as %40",
            ));
        }
        Ok(server)
    }

    /// Its path and query may be all that lets anyone read it. With a user, a name that ends in `.ics` is
    /// more likely a collection's.
    fn parse_feed(scheme: &str, rest: &str) -> Option<Result<Self, Failure>> {
        let is_webcal = ["webcal", "webcals"].iter().any(|it| scheme.eq_ignore_ascii_case(it));
        let (authority, path) = rest.find('/').map_or((rest, "/"), |at| rest.split_at(at));
        let is_feed = is_webcal
            || !authority.contains('@') && without_query(path).to_ascii_lowercase().ends_with(".ics");
        let server = is_feed.then(|| Self::split(if is_webcal { "https" } else { scheme }, rest))?;
        Some(server.map(|server| Self { path: path.into(), scheme: scheme.to_ascii_lowercase(), ..server }))
    }

    fn of_address(text: &str) -> Option<Self> {
        let (user, host) =
            text.rsplit_once('@').filter(|_| !text.contains(['/', '\\', ':', '?', '#', ' ']))?;
        let is_domain = !user.is_empty() && host.contains('.') && !host.ends_with('.');
        is_domain.then(|| Self {
            scheme: String::new(),
            user: Some(user.into()),
            host: host.to_ascii_lowercase(),
            path: "/".into(),
        })
    }

    pub fn address(&self) -> Option<String> {
        self.user.as_ref().filter(|_| self.scheme.is_empty()).map(|user| format!("{user}@{}", self.host))
    }

    /// Whether the host and port could be a user and the digits that start a password, as in
    /// `ada:1234/abc@host`. An address is no user's name, and a path may well have the user's own.
    fn may_be_login(&self) -> bool {
        let Some((name, _)) = self.host.rsplit_once(':') else { return false };
        let is_address = name == "localhost" || name.starts_with('[') || name.parse::<Ipv4Addr>().is_ok();
        let user = self.user();
        let is_own =
            |part: &str| user.as_deref().is_some_and(|user| part.split('@').next() == user.split('@').next());
        !is_address && self.path.split('/').any(|part| part.contains('@') && !is_own(part))
    }

    fn split(scheme: &str, rest: &str) -> Result<Self, Failure> {
        let scheme = scheme.to_ascii_lowercase();
        if !matches!(&*scheme, "http" | "https") {
            return Err(Failure::new(format_args!(
                "a server's URL begins with https://, http:// or webcal://, not {scheme}://"
            )));
        }
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (user, host) =
            authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        // A slash in a password would make its start look like a port.
        let has_port = |(_, port): (&str, &str)| port.ends_with(']') || port.parse::<u16>().is_ok();
        if user.is_some_and(|user| user.contains(':')) || !host.rsplit_once(':').is_none_or(has_port) {
            return Err(Failure::new(
                "a URL must not hold a password, and its port must be a number. \
                 Write https://USER@HOST/PATH, and set HUBSYNC_PASSWORD",
            ));
        }
        let slash = if path.is_empty() || path.ends_with('/') || path.contains('?') { "" } else { "/" };
        Ok(Self {
            scheme,
            user: user.map(Into::into),
            host: host.to_ascii_lowercase(),
            path: format!("/{path}{slash}"),
        })
    }

    /// Without the user.
    pub fn url(&self) -> String {
        format!(
            "{}://{}{}",
            if self.scheme.is_empty() { "https" } else { &self.scheme },
            self.host,
            self.path
        )
    }

    /// Without the scheme or the way that an `@` is written, which change nothing about whose data it is.
    pub fn location(&self) -> String {
        plain(&format!("{}@{}{}", self.user.as_deref().unwrap_or_default(), self.host, self.path))
    }

    pub fn user(&self) -> Option<String> {
        if self.scheme.is_empty() {
            return self.address();
        }
        Some(percent_encoding::percent_decode_str(self.user.as_ref()?).decode_utf8_lossy().into())
    }
}

fn plain(url: &str) -> String {
    url.replace("%40", "@")
}

/// A URL's scheme and the rest.
fn as_url(text: &str) -> Option<(&str, &str)> {
    text.split_once("://").filter(|(scheme, _)| scheme.chars().all(char::is_alphanumeric))
}

fn without_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or_default()
}

/// A place's id as a message may show it. A URL's query may hold a token, and so may a feed's path.
pub fn shown(id: &str) -> &str {
    match as_url(id) {
        Some((scheme, rest)) if Server::parse_feed(scheme, rest).is_some() => {
            id.match_indices('/').nth(2).map_or(without_query(id), |(at, _)| &id[..=at])
        }
        Some(_) => without_query(id),
        None => id,
    }
}

/// Whether two accounts' ids name one place. A URL may have had its `@` rewritten, as `Server::parse` asks.
pub fn is_same(one: &str, other: &str) -> bool {
    one == other || as_url(one).is_some() && plain(one) == plain(other)
}

/// Where a path leads, if it goes through a link to what is not there, such as a drive that is not mounted.
fn past_dead_link(path: &Path) -> Option<PathBuf> {
    let mut dead = path.ancestors().take_while(|above| !above.exists());
    let (link, target) = dead.find_map(|above| Some((above, fs::read_link(above).ok()?)))?;
    let rest = path.strip_prefix(link).ok()?.components();
    Some(link.parent()?.join(target).components().chain(rest).collect())
}

/// The real path, as far as it exists, so that a place which is away keeps its location.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = PathBuf::from_iter(path::absolute(path)?.components());
    // Links that lead round in a circle are left as they are.
    let ways = std::iter::successors(Some(path.clone()), |path| past_dead_link(path));
    let path = ways.take(MOST_LINKS).find(|path| past_dead_link(path).is_none()).unwrap_or(path);
    let real = |known: &Path| {
        let rest = path.strip_prefix(known).ok()?.components();
        Some(rest.fold(fs::canonicalize(known).ok()?, |real, part| real.join(part)))
    };
    Ok(path.ancestors().find_map(real).unwrap_or_else(|| path.clone()))
}

/// A path in a configuration, which starts from that file's folder.
pub fn path_from(base: &Path, path: &Path) -> Result<PathBuf, Failure> {
    secret::refuse_as_path(path, base)?;
    Ok(base.join(path))
}

impl Place {
    /// From the state, which may have a URL that an earlier release accepted and that can no longer be typed.
    pub fn remembered(id: &str) -> Result<Self, Failure> {
        match as_url(id) {
            Some((scheme, rest)) if let Some(feed) = Server::parse_feed(scheme, rest) => feed.map(Self::Feed),
            Some((scheme, rest)) => Server::split(scheme, rest).map(Self::Dav),
            None if let Some(server) = Server::of_address(id) => Ok(Self::Dav(server)),
            None => Self::parse(id, Path::new("")),
        }
    }

    /// A relative path starts from `base`. A final slash makes a folder of what is not there to look at.
    pub fn parse(text: &str, base: &Path) -> Result<Self, Failure> {
        if let Some(mailbox) = Mailbox::parse(text) {
            return mailbox.map(Self::Service);
        }
        if let Some((scheme, rest)) = as_url(text) {
            return Server::parse_feed(scheme, rest)
                .map_or_else(|| Server::parse(scheme, rest).map(Self::Dav), |it| it.map(Self::Feed));
        }
        if text.is_empty() {
            return Err(Failure::new("a place cannot be blank"));
        }
        secret::refuse_as_path(Path::new(text), base)?;
        let path =
            resolve(&base.join(text)).map_err(|error| Failure::new(format_args!("{text:?}: {error}")))?;
        if path.to_str().is_none() {
            return Err(Failure::new(format_args!("the path {path:?} is not UTF-8; rename it")));
        }
        let extension =
            path.extension().and_then(|extension| extension.to_str()).map(str::to_ascii_lowercase);
        match extension.as_deref() {
            _ if path.is_dir() || text.ends_with(path::is_separator) => Ok(Self::Folder(path)),
            Some("vcf" | "vcard") => Ok(Self::Vcf(path)),
            Some("ics" | "ical") => Ok(Self::Ics(path)),
            Some("csv" | "tsv") => Ok(Self::Csv(path)),
            _ if path.exists() => Err(Failure::new(format_args!(
                "{text:?} is no place: name a folder, a .vcf, .ics or .csv file, or a server's URL"
            ))),
            _ => Ok(Server::of_address(text).map_or(Self::Folder(path), Self::Dav)),
        }
    }

    /// Its location, which is what the state knows it by. Parsing that gives the place again.
    pub fn id(&self) -> String {
        match self {
            Self::Dav(server) if let Some(address) = server.address() => address,
            Self::Dav(Server { scheme, user: Some(user), host, path })
            | Self::Feed(Server { scheme, user: Some(user), host, path }) => {
                format!("{scheme}://{user}@{host}{path}")
            }
            Self::Dav(server) | Self::Feed(server) => server.url(),
            Self::Service(mailbox) => mailbox.to_string(),
            // In a real path on Windows, a slash would be part of the name.
            Self::Folder(path) => format!("{}{}", path.display(), path::MAIN_SEPARATOR),
            Self::Vcf(path) | Self::Ics(path) | Self::Csv(path) => path.display().to_string(),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Folder(path) | Self::Vcf(path) | Self::Ics(path) | Self::Csv(path) => Some(path),
            Self::Dav(_) | Self::Feed(_) | Self::Service(_) => None,
        }
    }

    pub fn server(&self) -> Option<&Server> {
        if let Self::Dav(server) | Self::Feed(server) = self { Some(server) } else { None }
    }

    /// What a report could call it, shortest first.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let short: Vec<_> = match self {
            Self::Feed(Server { host, .. }) => {
                std::iter::once(host.clone()).chain((2..100).map(|count| format!("{host}-{count}"))).collect()
            }
            Self::Service(mailbox) => vec![mailbox.service.to_string()],
            Self::Dav(Server { host, path, .. }) => {
                let names = [host, &format!("{host}{path}")];
                names.map(|name| without_query(name).trim_end_matches('/').to_owned()).into()
            }
            _ => {
                let path = self.path().unwrap_or(Path::new(""));
                let tails = path.ancestors().skip(1).filter_map(|above| path.strip_prefix(above).ok());
                tails.map(|tail| tail.display().to_string()).collect()
            }
        };
        // Two URLs may differ only in what is not shown.
        short.into_iter().chain([self.to_string()]).chain((2..).map(move |count| format!("{self}-{count}")))
    }

    /// What to call a collection that its server gives by URL or by path.
    pub fn beside(&self, target: &str) -> String {
        match (self, target.split_once("://").map(|(scheme, rest)| Server::split(scheme, rest))) {
            (Self::Dav(server), Some(Ok(other))) => Self::Dav(Server {
                user: server.address().map(|it| it.replace('@', "%40")).or(server.user.clone()),
                ..other
            })
            .to_string(),
            (Self::Dav(server), _) if server.address().is_none() => {
                Self::Dav(Server { path: target.into(), ..server.clone() }).to_string()
            }
            (Self::Dav(server), _) => {
                format!("https://{}@{}{target}", self.id().replace('@', "%40"), server.host)
            }
            _ => target.into(),
        }
    }

    /// Whether a record could be in both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let holds = |folder: &Self, file: &Self| match (folder, file) {
            (Self::Folder(folder), Self::Vcf(file) | Self::Ics(file)) => file.parent() == Some(folder),
            _ => false,
        };
        is_same(&self.id(), &other.id()) || holds(self, other) || holds(other, self)
    }

    /// The kinds that a place of this form can hold.
    pub fn room(&self) -> Kinds {
        match self {
            Self::Vcf(_) | Self::Csv(_) => [Kind::Contacts].into(),
            Self::Ics(_) => Kind::ICALENDAR.into(),
            Self::Feed(_) => [Kind::Events].into(),
            Self::Service(_) => [Kind::Contacts, Kind::Events, Kind::Tasks].into(),
            Self::Folder(_) | Self::Dav(_) => Kind::ALL.into(),
        }
    }
}

/// For messages.
impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(shown(&self.id()))
    }
}

/// The way to a path from a folder, if they share a root.
pub fn way_from(folder: &Path, path: &Path) -> Option<PathBuf> {
    let (up, rest) =
        folder.ancestors().enumerate().find_map(|(up, above)| Some((up, path.strip_prefix(above).ok()?)))?;
    Some(PathBuf::from_iter(std::iter::repeat_n("..", up)).join(rest))
}
