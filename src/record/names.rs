//! Text that names something. Each kind has its own type, and all are cheap to clone.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, de};

use super::{Printable, interning};

/// The order of text. Names are short and mostly differ early, so a loop beats a call to `memcmp`.
#[inline]
pub(super) fn order(left: &str, right: &str) -> Ordering {
    // Equal names mostly share their text.
    if std::ptr::eq(left, right) {
        return Ordering::Equal;
    }
    match left.bytes().zip(right.bytes()).find(|(left, right)| left != right) {
        Some((left, right)) => left.cmp(&right),
        None => left.len().cmp(&right.len()),
    }
}

/// For the same reasons, `memcmp` is called only for two allocations of one length and first letter.
#[inline]
fn are_equal(left: &str, right: &str) -> bool {
    left.len() == right.len()
        && (std::ptr::eq(left, right) || left.bytes().next() == right.bytes().next() && left == right)
}

/// Makes a name straight from the text that is read, with no `String` between.
struct Text<T>(fn(&str) -> T);

impl<T> de::Visitor<'_> for Text<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E>(self, text: &str) -> Result<T, E> {
        Ok(self.0(text))
    }
}

macro_rules! names {
    ($make:expr => $($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Default, Eq, Serialize)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            /// The text, exactly as given.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq for $name {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                are_equal(&self.0, &other.0)
            }
        }

        impl Hash for $name {
            #[inline]
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.0.hash(state);
            }
        }

        impl Ord for $name {
            #[inline]
            fn cmp(&self, other: &Self) -> Ordering {
                order(&self.0, &other.0)
            }
        }

        impl PartialOrd for $name {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self($make(text))
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                text.as_str().into()
            }
        }

        impl From<&String> for $name {
            fn from(text: &String) -> Self {
                text.as_str().into()
            }
        }

        impl From<&$name> for $name {
            fn from(name: &$name) -> Self {
                name.clone()
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(Text(|text| Self::from(text)))
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<str> for $name {
            #[inline]
            fn eq(&self, other: &str) -> bool {
                are_equal(&self.0, other)
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                *self.0 == **other
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.0, f)
            }
        }

        /// Escapes control characters; `as_str` gives the exact text.
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                Printable(&self.0).fmt(f)
            }
        }
    )*};
}

names! {
    interning::shared =>
    /// The name of a field, or of a part of a structure.
    FieldName;
}

names! {
    Arc::from =>
    /// The name of a kind of record, such as `contacts`.
    DomainName;
    /// The name under which a connector was given to the hub.
    ConnectorName;
    /// The name of one endpoint of a connector.
    InstanceName;
    /// The name of a server on which accounts are, such as a mailbox server or a region.
    ServerName;
    /// Tells a user's collections in one domain apart, such as `work` and `home`. Empty for the
    /// unnamed one.
    CollectionName;
    /// Whose records these are.
    UserId;
    /// A user's identity on one connected system.
    AccountId;
    /// Where in an account a context's rows are: a folder, a table, a URL.
    Target;
    /// A system's own id for a row. It is never given to a different row later.
    RowId;
    /// A token that changes whenever its row does: an ETag, a counter, a hash.
    Version;
    /// Where a listing goes on. Only the connector that made it reads it.
    PageToken;
}
