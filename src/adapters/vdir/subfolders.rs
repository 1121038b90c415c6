//! A folder of folders, each a collection with the files `displayname`, `color` and `order` that vdirsyncer keeps.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::names;
use super::snapshot::Snapshot;
use crate::adapters::files::{self, Directory, Verdict, failure, plain_name};
use crate::adapters::items::{Format, safe_name};
use crate::ical::Component;
use crate::{AdapterError, Folder, Look, RowId, Target};

const NAME: &str = "displayname";
const COLOR: &str = "color";
const ORDER: &str = "order";
const MOST_BYTES: u64 = 4096;
/// How many names are tried for a new folder.
const MOST_NAMES: usize = 100;
/// A new folder is filled under this name, so that no program finds it without its own.
const DRAFT: &str = ".hubsync-new-folder";

pub(super) struct Subfolders {
    pub path: PathBuf,
    pub format: Format,
}

#[derive(PartialEq, Eq)]
enum Holds {
    Ours,
    /// Items of the other format, or just more folders.
    Others,
    Nothing,
}

fn text(folder: &Path, file: &str) -> String {
    let bytes =
        Snapshot::take(&folder.join(file), MOST_BYTES).ok().flatten().map(|it| it.bytes).unwrap_or_default();
    encoding_rs::UTF_8
        .decode(&bytes)
        .0
        .lines()
        .find(|line| !line.trim().is_empty())
        .unwrap_or_default()
        .into()
}

fn files_of(look: &Look) -> impl Iterator<Item = (&'static str, String)> {
    let all = [
        (NAME, look.name.clone()),
        (COLOR, look.color.clone()),
        (ORDER, look.order.map(|it| it.to_string())),
    ];
    all.into_iter().filter_map(|(file, text)| Some((file, text?.replace(char::is_control, " "))))
}

impl Subfolders {
    /// One that cannot be read counts as ours, so that its context says why.
    fn holds(&self, folder: &Path) -> Holds {
        let other =
            if self.format == Format::Card { Format::Calendar(Component::Event) } else { Format::Card };
        let (Ok(entries), mut holds) = (fs::read_dir(folder), Holds::Nothing) else { return Holds::Ours };
        for entry in entries.flatten().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b".")) {
            if names::is_item(&entry.file_name(), self.format) {
                return Holds::Ours;
            } else if names::is_item(&entry.file_name(), other)
                || entry.file_type().is_ok_and(|it| it.is_dir())
            {
                holds = Holds::Others;
            }
        }
        holds
    }

    pub fn list(&self) -> Result<Vec<Folder>, AdapterError> {
        let entries = fs::read_dir(&self.path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let describe = |entry: fs::DirEntry| {
            let (id, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
            let holds = (!id.starts_with('.') && path.is_dir())
                .then(|| self.holds(&path))
                .filter(|it| *it != Holds::Others)?;
            let order = text(&path, ORDER).trim().parse().ok();
            let mut folder = Folder::with_id(id.as_str(), &id)
                .name(&text(&path, NAME))
                .color(&text(&path, COLOR))
                .order(order);
            folder.blank = (holds == Holds::Nothing).then(|| files::identity(&path)).flatten();
            Some(folder)
        };
        let mut folders = Vec::from_iter(
            entries.map_err(|error| failure(&self.path, "read", &error))?.into_iter().filter_map(describe),
        );
        folders.sort_by(|a, b| a.target.cmp(&b.target));
        Ok(folders)
    }

    pub fn make(&self, id: &str, look: &Look) -> Result<Target, AdapterError> {
        let id = if plain_name(id).is_ok() && id.len() <= 120 { id.into() } else { safe_name(id) };
        let mut names =
            std::iter::once(id.to_string()).chain((2..=MOST_NAMES).map(|number| format!("{id}-{number}")));
        let name = names.find(|name| fs::symlink_metadata(self.path.join(name)).is_err());
        let name = name.ok_or_else(|| {
            AdapterError::rejected(format!("{} has no free name for it", self.path.display()))
        })?;
        let (draft, path) = (self.path.join(DRAFT), self.path.join(&name));
        let make = || {
            let directory = Directory::enter(&self.path)?;
            // A crash may have left one.
            drop(fs::remove_dir_all(&draft));
            fs::create_dir(&draft)?;
            files_of(look).try_for_each(|(file, text)| files::create(&draft.join(file), text.as_bytes()))?;
            match files::rename_unless_taken(&draft, &path)? {
                Verdict::Made => directory.flush(),
                Verdict::Overtaken => Err(io::ErrorKind::AlreadyExists.into()),
            }
        };
        make().map(|()| name.into()).map_err(|error| failure(&path, "made", &error))
    }
}

pub(super) fn change(folder: &Path, look: &Look) -> Result<(), AdapterError> {
    files_of(look).try_for_each(|(file, text)| {
        let path = folder.join(file);
        let write = || match Snapshot::take(&path, MOST_BYTES)? {
            Some(old) if files::replace(&path, &old.bytes, text.as_bytes())? == Verdict::Made => Ok(()),
            Some(_) => Err(io::Error::other("another program has just changed it")),
            // A folder that has just gone must not be made again.
            None => fs::metadata(folder).and_then(|_| files::create(&path, text.as_bytes())),
        };
        write().map_err(|error| failure(&path, "written", &error))
    })
}

pub(super) fn remove(folder: &Path) -> Result<(), AdapterError> {
    let failed = |error| failure(folder, "removed", &error);
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(failed)?;
    if let Some(other) = entries
        .iter()
        .find(|it| ![NAME, COLOR, ORDER, "description"].iter().any(|own| it.file_name() == *own))
    {
        return Err(AdapterError::rejected(format!("{} is still in it", other.path().display())));
    }
    entries.iter().try_for_each(|entry| fs::remove_file(entry.path())).map_err(failed)?;
    let is_link = fs::symlink_metadata(folder).is_ok_and(|it| it.is_symlink());
    if is_link { fs::remove_file(folder) } else { fs::remove_dir(folder) }.map_err(failed)?;
    Directory::enter(files::parent(folder)).and_then(|parent| parent.flush()).map_err(failed)
}

/// A file that holds several items stays, and so does a link, which may lead nowhere from another folder.
pub(super) fn move_files(
    [from, to]: [&Path; 2],
    format: Format,
    ids: &[RowId],
) -> Result<Vec<Option<RowId>>, AdapterError> {
    let enter = |path: &Path| Directory::enter(path).map_err(|error| failure(path, "written", &error));
    let directories = [enter(to)?, enter(from)?];
    let move_one = |id: &RowId| {
        let name = names::decode(id.as_str(), format)?;
        fs::symlink_metadata(from.join(&name))
            .ok()
            .filter(|it| it.is_file() && !it.permissions().readonly())?;
        (files::rename_unless_taken(&from.join(&name), &to.join(&name)).ok()? == Verdict::Made)
            .then(|| id.clone())
    };
    let moved = ids.iter().map(move_one).collect();
    directories.iter().try_for_each(Directory::flush).map_err(|error| failure(to, "written", &error))?;
    Ok(moved)
}
