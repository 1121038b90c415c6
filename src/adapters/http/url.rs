//! URLs that are safe to send credentials by.

use std::fmt::{self, Write as _};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use url::{Host, Position};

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

/// An absolute `http` or `https` URL with no user, password, fragment or dot segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Url(pub url::Url);

/// Why text is no usable URL. It never quotes the text, which may hold a password.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BadUrl {
    #[error("it must begin with https:// or http://")]
    Scheme,
    #[error("it must not hold a user or a password; give those as credentials")]
    User,
    #[error("its host or port is not valid (write a name that is not ASCII in its xn-- form)")]
    Host,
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

    /// Its scheme, host and port.
    pub fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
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

pub(crate) fn is_absolute(reference: &str) -> bool {
    reference.split_once("://").is_some_and(|(scheme, _)| scheme.bytes().all(|b| b.is_ascii_alphanumeric()))
}

pub(crate) fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

/// The one spelling of a segment: decoded, except for `%`, `/`, controls and bytes that are not UTF-8.
pub(crate) fn canonical(segment: &str) -> String {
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
    fn only_the_usual_ports_make_an_upgrade() {
        let upgrades = |from, to| Url::parse(to).unwrap().is_upgrade_of(&Url::parse(from).unwrap());
        assert!(upgrades("http://dav.example", "https://dav.example"));
        assert!(!upgrades("http://dav.example", "https://dav.example:8443"));
        assert!(!upgrades("http://dav.example", "https://other.example"));
        assert!(!upgrades("https://dav.example", "http://dav.example"));
    }
}
