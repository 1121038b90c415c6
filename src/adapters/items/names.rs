//! UIDs, and names made from them.

use std::borrow::Cow;

use siphasher::sip128::SipHasher13;

use crate::{Create, Record};

const UID: &str = "uid";
/// Leaves room for an extension under the 143 bytes of the strictest file system.
const MOST_BYTES: usize = 120;

/// The record's UID, unless it is blank.
pub(crate) fn uid(record: &Record) -> Option<&str> {
    record.text(UID).filter(|uid| !uid.trim().is_empty())
}

/// The fields to create, with the create's key as their UID if they have none. It is the same on
/// every attempt, and the hub never spreads what a system added to its write.
pub(crate) fn with_uid(create: &Create) -> Record {
    match create.fields.get(UID) {
        Some(uid) if !uid.is_blank() => create.fields.clone(),
        _ => create.fields.clone().with(UID, create.key.to_string()),
    }
}

/// What two copies of a record that has no UID have in common.
pub(crate) fn without_uid(mut record: Record) -> Record {
    record.remove(UID);
    record
}

/// A name for an item with this UID, without an extension, that needs no escaping in a path, a URL or
/// a shell on any system: the UID itself if it can be, or else its hash.
///
/// UIDs that differ only in case may give names that do, and one name may be taken by an item with
/// another UID, so a create must never replace what it finds.
pub(crate) fn safe_name(uid: &str) -> Cow<'_, str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
    let is_safe = uid.len() <= MOST_BYTES
        && uid.starts_with(|first: char| first.is_ascii_alphanumeric())
        && uid.bytes().all(is_plain)
        && !uid.contains("..")
        && !uid.ends_with('.')
        && !is_device(uid);
    match is_safe {
        true => uid.into(),
        false => format!("{:032x}", SipHasher13::new().hash(uid.as_bytes()).as_u128()).into(),
    }
}

/// Windows takes these for devices, whatever follows a dot.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    stem.len() <= 4
        && matches!(
            stem.to_ascii_lowercase().as_bytes(),
            b"con"
                | b"prn"
                | b"aux"
                | b"nul"
                | [b'c', b'o', b'm', b'0'..=b'9']
                | [b'l', b'p', b't', b'0'..=b'9']
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_uid_is_its_own_name() {
        for uid in ["0F3A-77b1", "ada.lovelace_1815", "console"] {
            assert_eq!(safe_name(uid), uid);
        }
    }

    #[test]
    fn any_other_uid_gets_a_hash_of_its_own() {
        let long = "a".repeat(300);
        let uids =
            ["", ".", "..", "../x", "/etc/x", "a\\b", "-rf", "a@b", "a\0", "NUL", "com1.x", "é", "a.", &long];
        let names: std::collections::BTreeSet<_> = uids.iter().map(|uid| safe_name(uid)).collect();
        assert_eq!(names.len(), uids.len());
        assert!(
            names.iter().all(|name| name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit()))
        );
    }
}
