//! What the texts of an operator's results share. Nothing from a record or a system reaches them unescaped.

use std::fmt::Display;

use crate::record::{Printable, Timestamp};
use crate::report::Status;

/// A time to the second, which is all that a reader wants.
pub fn moment(time: Timestamp) -> Timestamp {
    time.shifted(-time.as_micros().rem_euclid(1_000_000))
}

pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

pub fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
}

/// What stopped a context, if anything did.
pub fn obstacle(status: &Status) -> Option<String> {
    match status {
        Status::Synced => None,
        Status::Off => Some("switched off".to_owned()),
        Status::Missing => Some("is gone".to_owned()),
        Status::Unfinished => Some("not finished".to_owned()),
        Status::Waiting(until) => Some(format!("the system asked us to wait until {}", moment(*until))),
        Status::Parked(reason) => Some(format!("must sign in again: {}", Printable(reason))),
        Status::Failed { message, .. } => Some(format!("failed: {}", Printable(message))),
    }
}
