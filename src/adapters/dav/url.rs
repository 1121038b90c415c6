//! The URLs of collections, and the names of their members.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub(super) use crate::adapters::http::url::Url;
use crate::adapters::http::url::{canonical, is_absolute, segments};
use crate::{RowId, Target};

/// What is escaped in a member's name. A `%` in a row's id already begins an escape.
const IN_NAME: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'@').remove(b'%');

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
    /// This URL with the closing slash that a collection has.
    pub(super) fn into_collection(mut self) -> Self {
        if !self.path().ends_with('/') {
            self.0.set_path(&format!("{}/", self.path()));
        }
        self
    }

    /// The URL of a member of this collection, unless the id could not be a member's name.
    pub(super) fn member(&self, id: &RowId) -> Option<Self> {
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
    pub(super) fn locate(&self, href: &str) -> Named {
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
    pub(super) fn as_target(&self, base: &Self) -> Target {
        if self.has_origin_of(base) { self.path().into() } else { self.whole().into() }
    }

    /// SOGo has this in its paths wherever it is installed.
    pub(super) fn is_sogos(&self) -> bool {
        self.path().contains("/SOGo/")
    }
}

fn same(one: &str, other: &str) -> bool {
    percent_decode_str(one).eq(percent_decode_str(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn book() -> Url {
        Url::parse("https://DAV.example:443/ada@home/my book/").unwrap()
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
}
