//! The file that a new item goes to, or is in already.

use std::collections::HashSet;
use std::fs;

use super::folder::Folder;
use super::sightings::Sighted;
use crate::adapters::files::digest;
use crate::adapters::items;
use crate::{Create, Record};

/// An item with no UID is named after its content, so that two hubs which copy it meet at one name.
const BY_CONTENT: &str = "item-";
/// How many equal items have such names. Any more are named after their creates.
const MOST_TWINS: usize = 8;

pub(super) fn is_named_by_content(name: &str) -> bool {
    name.starts_with(BY_CONTENT)
}

/// The names that one create may use.
#[derive(Default)]
pub(super) struct Choices {
    /// The name that it would like.
    first: Option<String>,
    /// An equal item under that name is another hub's copy of the same original.
    may_adopt: bool,
    /// The names of equal items, one of which an earlier attempt may have made.
    twins: Vec<String>,
    /// None of its names had a file when they were looked up.
    are_free: bool,
}

pub(super) enum Destination {
    Free(String),
    Exists(String),
}

impl Folder<'_> {
    fn file_name(&self, stem: &str) -> String {
        format!("{stem}.{}", self.format.extension())
    }

    /// `claimed` has the names, in lower case, that the rest of the batch has a use for.
    pub fn choices(
        &self,
        create: &Create,
        claimed: &mut HashSet<String>,
        sighted: Option<&Sighted>,
    ) -> Choices {
        if let Some(uid) = items::uid(&create.fields) {
            let name = self.file_name(&items::safe_name(uid));
            return Choices {
                first: claimed.insert(name.to_ascii_lowercase()).then_some(name),
                ..Choices::default()
            };
        }
        let content = digest(create.fields.to_string().as_bytes());
        let mut choices = Choices { may_adopt: sighted.is_some(), ..Choices::default() };
        for number in 1..=MOST_TWINS {
            let name = self.file_name(&format!("{BY_CONTENT}{content:016x}-{number}"));
            if sighted.map_or_else(|| self.path.join(&name).exists(), |sighted| sighted.has(&name)) {
                choices.twins.push(name);
            } else if choices.first.is_none() && claimed.insert(name.clone()) {
                choices.first = Some(name);
            }
        }
        choices
    }

    fn exists(&self, name: &str) -> bool {
        fs::symlink_metadata(self.path.join(name)).is_ok()
    }

    /// Only this create can have used the name that is made from its key.
    fn name_by_key(&self, create: &Create) -> String {
        self.file_name(&create.key.to_string())
    }

    /// Finds the usual case, in which there is no file to look into.
    pub fn look_up(&self, create: &Create, choices: &mut Choices) {
        choices.are_free = choices.twins.is_empty()
            && !self.exists(&self.name_by_key(create))
            && choices.first.as_ref().is_none_or(|name| !self.exists(name));
    }

    /// `stored` is what the new item reads back as.
    pub fn destination(&self, create: &Create, choices: &Choices, stored: &Record) -> Destination {
        if choices.are_free {
            return Destination::Free(choices.first.clone().unwrap_or_else(|| self.name_by_key(create)));
        }
        let record_in = |name: &str| Some(self.open(name).ok()??.contents.entries.get("")?.item.to_record());
        let is_ours = |record: &Record| items::uid(record) == items::uid(stored);
        let is_copy = |record: Record| {
            choices.may_adopt && items::without_uid(record) == items::without_uid(stored.clone())
        };
        let by_key = self.name_by_key(create);
        if self.exists(&by_key) {
            return Destination::Exists(by_key);
        }
        if let Some(name) = choices.twins.iter().find(|name| record_in(name).is_some_and(|it| is_ours(&it))) {
            return Destination::Exists(name.clone());
        }
        match choices.first.clone() {
            Some(name) if !self.exists(&name) => Destination::Free(name),
            Some(name) if record_in(&name).is_some_and(|it| is_ours(&it) || is_copy(it)) => {
                Destination::Exists(name)
            }
            _ => Destination::Free(by_key),
        }
    }
}
