//! URLs, and the names of a collection's members.

use std::fmt::{self, Write as _};

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::{Host, Position};

use crate::{RowId, Target};

/// What people type and servers send unescaped, though a request cannot hold it. It is escaped before
/// parsing, because the parser reads `\` as `/` and drops tabs, as browsers do.
const ILLEGAL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b']')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
/// What is escaped in a member's name. A `%` in a row's id already begins an escape.
const IN_NAME: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'@').remove(b'%');

/// An absolute `http` or `https` URL with no user, password, fragment or dot segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Url(url::Url);

/// Why text is no usable URL. It never quotes the text, which may hold a password.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum BadUrl {
    #[error("it must begin with https:// or http://")]
    Scheme,
    #[error("it must not hold a user or a password; give those as credentials")]
    User,
    #[error("its host or port is not valid (write a name that is not ASCII in its xn-- form)")]
    Host,
}

/// What an href in a collection's reply names.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Named {
    Itself,
    Member(RowId),
    /// A collection within it, or something in one.
    Nested,
    Outside,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self, BadUrl> {
        let (scheme, rest) = text.trim().split_once("://").ok_or(BadUrl::Scheme)?;
        if !["https", "http"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) {
            return Err(BadUrl::Scheme);
        }
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        if authority.contains('@') {
            return Err(BadUrl::User);
        }
        // The parser would guess at a host that is written oddly, and credentials go by the host.
        if !authority.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'\\' | b'%')) {
            return Err(BadUrl::Host);
        }
        let origin = url::Url::parse(&format!("{scheme}://{authority}/")).map_err(|_| BadUrl::Host)?;
        Self(origin).with_path(path)
    }

    /// The URL that a reference found here points to.
    pub fn join(&self, reference: &str) -> Result<Self, BadUrl> {
        let reference = reference.trim();
        if reference.starts_with("//") {
            Self::parse(&format!("{}:{reference}", self.0.scheme()))
        } else if is_absolute(reference) {
            Self::parse(reference)
        } else {
            self.with_path(reference)
        }
    }

    /// Another URL of the same origin.
    fn with_path(&self, reference: &str) -> Result<Self, BadUrl> {
        let reference = reference.split('#').next().unwrap_or_default();
        // With these in front, neither `//a` nor `a:b` can be taken for another host or scheme.
        let start = match reference.as_bytes().first() {
            None | Some(b'?') => &self.0[..Position::AfterPath],
            Some(b'/') => &self.0[..Position::BeforePath],
            Some(_) => "./",
        };
        let url = self.0.join(&format!("{start}{}", utf8_percent_encode(reference, ILLEGAL)));
        url.map(Self).map_err(|_| BadUrl::Host)
    }

    /// This URL with the closing slash that a collection has.
    pub fn into_collection(mut self) -> Self {
        if !self.path().ends_with('/') {
            self.0.set_path(&format!("{}/", self.path()));
        }
        self
    }

    /// The URL of a member of this collection, unless the id could not be a member's name.
    pub fn member(&self, id: &RowId) -> Option<Self> {
        let name = id.as_str();
        let is_name = !matches!(name, "" | "." | "..") && canonical(name) == name;
        is_name.then(|| {
            let mut url = self.0.clone();
            url.set_path(&format!(
                "{}/{}",
                self.path().trim_end_matches('/'),
                utf8_percent_encode(name, IN_NAME)
            ));
            Self(url)
        })
    }

    /// What an href names, seen from this collection. Servers differ in what they escape, and one
    /// behind a proxy may not know its own host, so only the decoded paths are compared.
    pub fn locate(&self, href: &str) -> Named {
        let href = href.trim();
        let path = match href.split_once("://").filter(|_| is_absolute(href)) {
            Some((_, rest)) => rest.find('/').map_or("", |at| &rest[at..]),
            None => href,
        };
        let mut theirs = segments(path);
        if (path.starts_with('/') || path.is_empty())
            && !segments(self.path()).all(|ours| theirs.next().is_some_and(|theirs| same(ours, theirs)))
        {
            return Named::Outside;
        }
        match (theirs.next().map(canonical), theirs.next()) {
            (None, _) => Named::Itself,
            (Some(name), _) if name == "." || name == ".." => Named::Outside,
            (Some(name), None) if !path.ends_with('/') => Named::Member(name.into()),
            _ => Named::Nested,
        }
    }

    /// What a context names it by: its path, if that is enough.
    pub fn as_target(&self, base: &Self) -> Target {
        if self.has_origin_of(base) { self.path().into() } else { self.whole().into() }
    }

    /// The last segment, decoded.
    pub fn name(&self) -> String {
        segments(self.path()).last().map(canonical).unwrap_or_default()
    }

    /// With the query, for requests and for the state.
    pub fn whole(&self) -> String {
        self.0.to_string()
    }

    pub fn path(&self) -> &str {
        self.0.path()
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    pub fn is_secure(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn is_loopback(&self) -> bool {
        self.0.host().is_some_and(|host| match host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        })
    }

    /// SOGo has this in its paths wherever it is installed.
    pub fn is_sogos(&self) -> bool {
        self.path().contains("/SOGo/")
    }

    pub fn has_origin_of(&self, other: &Self) -> bool {
        self.0.origin() == other.0.origin()
    }

    /// Whether this is the usual `https` address of a host that `other` reaches by the usual `http` one.
    pub fn is_upgrade_of(&self, other: &Self) -> bool {
        let have_usual_ports = self.0.port().is_none() && other.0.port().is_none();
        self.host() == other.host() && self.is_secure() && !other.is_secure() && have_usual_ports
    }
}

/// For messages, so without the query, which may hold a token.
impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0[..Position::AfterPath])
    }
}

fn is_absolute(reference: &str) -> bool {
    reference.split_once("://").is_some_and(|(scheme, _)| scheme.bytes().all(|b| b.is_ascii_alphanumeric()))
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

fn same(one: &str, other: &str) -> bool {
    percent_decode_str(one).eq(percent_decode_str(other))
}

/// The one spelling of a segment: decoded, except for `%`, `/`, controls and bytes that are not UTF-8.
fn canonical(segment: &str) -> String {
    let (decoded, mut name) = (percent_decode_str(segment).collect::<Vec<u8>>(), String::new());
    for chunk in decoded.utf8_chunks() {
        for character in chunk.valid().chars() {
            if matches!(character, '%' | '/') || character.is_ascii_control() {
                _ = write!(name, "%{:02X}", u32::from(character));
            } else {
                name.push(character);
            }
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(name, "%{byte:02X}"));
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn book() -> Url {
        Url::parse("https://DAV.example:443/ada@home/my book/").unwrap()
    }

    #[test]
    fn references_are_resolved() {
        for (reference, url) in [
            ("", "https://dav.example/ada@home/my%20book/"),
            ("../é/.", "https://dav.example/ada@home/%C3%A9/"),
            ("/../../x?a=b#c", "https://dav.example/x?a=b"),
            ("//other.example:8443", "https://other.example:8443/"),
            ("HTTP://[::1]:80/x", "http://[::1]/x"),
        ] {
            assert_eq!(book().join(reference).unwrap().whole(), url);
        }
    }

    #[test]
    fn a_path_never_becomes_a_host() {
        for (reference, url) in [
            (r"\\other.example/x", "https://dav.example/ada@home/my%20book/%5C%5Cother.example/x"),
            ("/\t/other.example", "https://dav.example/%09/other.example"),
            ("http:other.example", "https://dav.example/ada@home/my%20book/http:other.example"),
            ("https://dav.example//other.example", "https://dav.example//other.example"),
        ] {
            assert_eq!(book().join(reference).unwrap().whole(), url);
        }
    }

    #[test]
    fn unusable_urls_are_refused() {
        for (text, why) in [
            ("dav.example", BadUrl::Scheme),
            ("file:///x", BadUrl::Scheme),
            ("https://ada:secret@dav.example/", BadUrl::User),
            ("https:///x", BadUrl::Host),
            ("https://dav.example:99999/", BadUrl::Host),
            ("https://dav.example\\x/", BadUrl::Host),
        ] {
            assert_eq!(Url::parse(text), Err(why), "{text}");
        }
    }

    #[test]
    fn an_href_is_located_however_it_is_escaped() {
        let member = |name: &str| Named::Member(name.into());
        for (href, named) in [
            ("/ada%40home/my%20book", Named::Itself),
            ("http://inner:8080/ada@home//my book/a%40b.vcf", member("a@b.vcf")),
            ("a%2fb%25%ff%c3%a9.vcf", member("a%2Fb%25%FFé.vcf")),
            ("/ada@home/my book/sub/", Named::Nested),
            ("/ada@home/my book/%2e%2e", Named::Outside),
            ("/ada@home/other/a.vcf", Named::Outside),
        ] {
            assert_eq!(book().locate(href), named, "{href}");
        }
    }

    #[test]
    fn an_id_never_leaves_its_collection() {
        for id in ["", "..", "%2E%2E", "../x", "a\n"] {
            assert_eq!(book().member(&id.into()), None, "{id}");
        }
        for id in ["a b?#&;.vcf", "100%25%2F%FF.vcf", "渡辺.vcf"] {
            let url = book().member(&id.into()).unwrap();
            assert_eq!(book().locate(&url.to_string()), Named::Member(id.into()));
        }
    }

    #[test]
    fn only_the_usual_ports_make_an_upgrade() {
        let upgrades = |from, to| Url::parse(to).unwrap().is_upgrade_of(&Url::parse(from).unwrap());
        assert!(upgrades("http://dav.example", "https://dav.example"));
        assert!(!upgrades("http://dav.example", "https://dav.example:8443"));
        assert!(!upgrades("http://dav.example", "https://other.example"));
        assert!(!upgrades("https://dav.example", "http://dav.example"));
    }
}
