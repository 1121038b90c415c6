//! Group cards. vCard 4.0 has KIND and MEMBER, and earlier versions have them under Apple's names.

use super::property::Property;
use super::syntax::Version;
use crate::formats::shared::has_scheme;

const APPLES_PREFIX: &str = "X-ADDRESSBOOKSERVER-";

/// The name of a property in vCard 4.0, if this is Apple's for it.
pub(super) fn standard_name(written: &str) -> Option<&'static str> {
    let (prefix, rest) = written.split_at_checked(APPLES_PREFIX.len())?;
    let name = ["KIND", "MEMBER"].into_iter().find(|name| rest.eq_ignore_ascii_case(name));
    name.filter(|_| prefix.eq_ignore_ascii_case(APPLES_PREFIX))
}

/// Apple's name for a property, if a card of this version needs that.
pub(super) fn apples_name(property: &Property, version: Version) -> Option<String> {
    let is_of_groups =
        property.name == "MEMBER" || property.name == "KIND" && property.text().eq_ignore_ascii_case("group");
    (is_of_groups && version < Version::V4_0).then(|| [APPLES_PREFIX, &property.name].concat())
}

/// A member is a URI, which some programs forget.
pub(super) fn member_uri(text: &str) -> String {
    if has_scheme(text) { text.to_owned() } else { format!("urn:uuid:{text}") }
}
