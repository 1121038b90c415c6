//! URLs, and the names of a collection's members.

use std::fmt::{self, Write as _};
use std::net::IpAddr;

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use ureq::http::Uri;

use crate::RowId;

/// What people type and servers send unescaped, though a request cannot hold it.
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
pub(super) struct Url {
    is_secure: bool,
    host: String,
    port: u16,
    path: String,
    /// Empty, or with its `?`.
    query: String,
}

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
        let is_secure = match scheme.to_ascii_lowercase().as_str() {
            "https" => true,
            "http" => false,
            _ => return Err(BadUrl::Scheme),
        };
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        if authority.contains('@') {
            return Err(BadUrl::User);
        }
        let uri: Uri = format!("http://{authority}/").parse().map_err(|_| BadUrl::Host)?;
        let host = uri.host().filter(|host| !host.is_empty()).ok_or(BadUrl::Host)?;
        let port = match authority.strip_prefix(host).ok_or(BadUrl::Host)? {
            "" | ":" => usual_port(is_secure),
            _ => uri.port_u16().ok_or(BadUrl::Host)?,
        };
        let host = host.to_ascii_lowercase();
        Ok(Self { is_secure, host, port, path: "/".into(), query: String::new() }.with_path(path))
    }

    /// The URL that a reference found here points to.
    pub fn join(&self, reference: &str) -> Result<Self, BadUrl> {
        let reference = reference.trim();
        if reference.starts_with("//") {
            Self::parse(&format!("{}:{reference}", self.scheme()))
        } else if is_absolute(reference) {
            Self::parse(reference)
        } else {
            Ok(self.with_path(reference))
        }
    }

    fn with_path(&self, reference: &str) -> Self {
        let reference = reference.split('#').next().unwrap_or_default();
        let reference = utf8_percent_encode(reference, ILLEGAL).to_string();
        let (path, query) = reference.split_at(reference.find('?').unwrap_or(reference.len()));
        let path = match path.as_bytes().first() {
            None => self.path.clone(),
            Some(b'/') => without_dots(path),
            Some(_) => without_dots(&format!("{}/{path}", self.path.rsplit_once('/').unwrap_or_default().0)),
        };
        Self { path, query: query.into(), host: self.host.clone(), ..*self }
    }

    /// This URL with the closing slash that a collection has.
    pub fn into_collection(mut self) -> Self {
        if !self.path.ends_with('/') {
            self.path.push('/');
        }
        self
    }

    /// The URL of a member of this collection, unless the id could not be a member's name.
    pub fn member(&self, id: &RowId) -> Option<Self> {
        let name = id.as_str();
        let is_name = !matches!(name, "" | "." | "..") && canonical(name) == name;
        is_name.then(|| {
            let path = format!("{}/{}", self.path.trim_end_matches('/'), utf8_percent_encode(name, IN_NAME));
            Self { path, ..self.clone() }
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
            && !segments(&self.path).all(|ours| theirs.next().is_some_and(|theirs| same(ours, theirs)))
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

    /// The last segment, decoded.
    pub fn name(&self) -> String {
        segments(&self.path).last().map(canonical).unwrap_or_default()
    }

    /// With the query, for requests and for the state.
    pub fn whole(&self) -> String {
        format!("{self}{}", self.query)
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn is_secure(&self) -> bool {
        self.is_secure
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost"
            || self.host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    pub fn has_origin_of(&self, other: &Self) -> bool {
        (self.is_secure, &self.host, self.port) == (other.is_secure, &other.host, other.port)
    }

    /// Whether this is the usual `https` address of a host that `other` reaches by the usual `http` one.
    pub fn is_upgrade_of(&self, other: &Self) -> bool {
        self.host == other.host
            && (self.is_secure, self.port, other.is_secure, other.port) == (true, 443, false, 80)
    }

    fn scheme(&self) -> &'static str {
        if self.is_secure { "https" } else { "http" }
    }
}

/// For messages, so without the query, which may hold a token.
impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme(), self.host)?;
        if self.port != usual_port(self.is_secure) {
            write!(f, ":{}", self.port)?;
        }
        f.write_str(&self.path)
    }
}

fn usual_port(is_secure: bool) -> u16 {
    if is_secure { 443 } else { 80 }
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

fn without_dots(path: &str) -> String {
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => _ = kept.pop(),
            _ => kept.push(segment),
        }
    }
    if path.ends_with("/.") || path.ends_with("/..") {
        kept.push("");
    }
    format!("/{}", kept.join("/"))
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
