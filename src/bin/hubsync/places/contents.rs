//! Finding out what a place holds: which kinds, and whether in one collection or in many.

use std::path::{Path, PathBuf};
use std::{fs, io, thread};

use hubsync::dav::Explored;
use hubsync::{Call, ErrorKind, Folder};

use super::member::{self, Layout, Member, SHELVES};
use crate::kinds::{Kind, Kinds};
use crate::output::quoted;
use crate::place::Place;
use crate::state::Purpose;
use crate::{Failure, adapters, reworded};

#[derive(Default)]
pub struct Contents {
    pub kinds: Kinds,
    /// `None` where it could be either, as an empty folder or a feed can.
    pub layout: Option<Layout>,
    /// The collections of an account that is new, by their kinds.
    pub collections: Vec<(Kind, Vec<Folder>)>,
    /// The folders within it whose items it does not sync.
    pub passed_over: Vec<PathBuf>,
    /// The kinds that its name speaks of.
    pub named_for: Kinds,
    /// The folders that should have only collections, and have items.
    pub strays: Vec<PathBuf>,
    /// The folders that have cards among calendars, or events among address books.
    pub foreign: Vec<PathBuf>,
    /// It is taken for one collection, and has no item of its own.
    pub has_no_items: bool,
}

/// Looking at a known place writes nothing, so those go side by side. New ones go in order, and stop at a failure.
pub fn of_all(members: &[Member], purpose: Purpose) -> Result<Vec<Contents>, Failure> {
    thread::scope(|scope| {
        let start = |member| thread::Builder::new().spawn_scoped(scope, move || of(member, purpose)).ok();
        let started = Vec::from_iter(members.iter().map(|member| (!member.is_new).then(|| start(member))?));
        let answers = started.into_iter().map(|thread| thread?.join().ok());
        members
            .iter()
            .zip(answers)
            .map(|(member, answer)| answer.unwrap_or_else(|| of(member, purpose)))
            .collect()
    })
}

/// A known place that is away is for the session to report, so that the others still sync.
fn of(member: &Member, purpose: Purpose) -> Result<Contents, Failure> {
    if let Some(path) = member.place.path().filter(|path| member.is_new && !path.exists()) {
        let touch = if cfg!(windows) { "type nul >" } else { "touch" };
        let tool = if matches!(member.place, Place::Folder(_)) { "mkdir" } else { touch };
        let path = quoted(&path.to_string_lossy());
        return Err(Failure::new(format_args!("{path} does not exist. To start it empty: {tool} {path}")));
    }
    if let Some(sheet) = member.sheet().filter(|_| member.is_new) {
        sheet.check().map_err(reworded::error)?;
        if purpose == Purpose::Sync {
            sheet.create()?;
        }
    }
    let single = |kinds| Contents { kinds, layout: Some(Layout::Single), ..Contents::default() };
    let mut found = match &member.place {
        Place::Folder(path) if member.is_new => {
            in_folder(path).map_err(|error| Failure::new(format_args!("{path:?} cannot be read: {error}")))?
        }
        Place::Folder(path) if member.layout == Layout::Single => in_single_folder(path).unwrap_or_default(),
        Place::Folder(path) => in_known_folders(path, member),
        Place::Dav(_) if member.is_new => on_server(member)?,
        Place::Service(mailbox) if member.is_new => {
            mailbox.check_signed_in()?;
            Contents { kinds: member.place.room(), layout: Some(Layout::Many), ..Contents::default() }
        }
        Place::Dav(_) | Place::Service(_) => Contents::default(),
        Place::Feed(_) => Contents { kinds: member.place.room(), ..Contents::default() },
        file => single(file.room()),
    };
    found.kinds.extend(&member.kinds);
    found.layout = if member.is_new { found.layout } else { Some(member.layout) };
    Ok(found)
}

/// The kinds whose files a folder has, and the folders in it.
fn entries(folder: &Path) -> io::Result<(Kinds, Vec<PathBuf>)> {
    let (mut kinds, mut folders) = (Kinds::new(), Vec::new());
    for entry in fs::read_dir(folder)? {
        let (name, entry) = entry.map(|entry| (PathBuf::from(entry.file_name()), entry))?;
        match name.extension() {
            _ if name.as_os_str().as_encoded_bytes().starts_with(b".") => {}
            Some(extension) if extension.eq_ignore_ascii_case("vcf") => kinds.extend([Kind::Contacts]),
            Some(extension) if extension.eq_ignore_ascii_case("ics") => kinds.extend(Kind::ICALENDAR),
            _ => folders.extend(Some(entry.path()).filter(|path| path.is_dir())),
        }
    }
    Ok((kinds, folders))
}

fn kinds_in(folder: &Path) -> Kinds {
    entries(folder).map(|(kinds, _)| kinds).unwrap_or_default()
}

fn in_single_folder(folder: &Path) -> io::Result<Contents> {
    let (kinds, mut passed_over) = entries(folder)?;
    passed_over.retain(|within| !kinds_in(within).is_empty());
    Ok(Contents {
        has_no_items: kinds.is_empty(),
        kinds,
        layout: Some(Layout::Single),
        passed_over,
        ..Contents::default()
    })
}

/// A folder of folders may have got items that are in no collection, or of a kind that it does not sync.
fn in_known_folders(folder: &Path, member: &Member) -> Contents {
    let homes = if member.layout == Layout::Sorted {
        SHELVES.map(|it| folder.join(it)).into()
    } else {
        vec![folder.to_owned()]
    };
    let mut found = Contents::default();
    for (home, (own, folders)) in
        homes.into_iter().filter_map(|home| entries(&home).ok().map(|it| (home, it)))
    {
        let is_sorted_elsewhere =
            |kind: &Kind| member.layout == Layout::Sorted && !home.ends_with(member::shelf(*kind));
        let is_synced = |kind: &Kind| member.kinds.contains(kind) && !is_sorted_elsewhere(kind);
        // A file's name does not say which of a calendar's kinds it has.
        let is_foreign = |kind: &Kind| match kind {
            Kind::Contacts => !is_synced(kind),
            _ => !Kind::ICALENDAR.iter().any(is_synced),
        };
        found.foreign.extend(folders.into_iter().filter(|it| kinds_in(it).iter().any(is_foreign)));
        found.strays.extend((!own.is_empty()).then_some(home));
    }
    found
}

/// What an empty folder is for, if its name says.
fn kinds_by_name(folder: &Path) -> Kinds {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    match name.trim_start_matches('.').trim_end_matches('s') {
        "cal" | "calendar" => Kind::ICALENDAR.into(),
        "contact" | "addressbook" => [Kind::Contacts].into(),
        _ => Kinds::new(),
    }
}

fn in_folder(folder: &Path) -> io::Result<Contents> {
    let (own, folders) = entries(folder)?;
    let within = Vec::from_iter(folders.iter().filter_map(|path| Some((path, entries(path).ok()?))));
    let is_shelf =
        |path: &Path| SHELVES.iter().any(|shelf| path.ends_with(shelf)) && !path.join("displayname").exists();
    let kinds = Kinds::from_iter(within.iter().flat_map(|(_, (kinds, _))| kinds).copied());
    let nests = Vec::from_iter(
        within
            .iter()
            .filter(|(_, (kinds, folders))| {
                kinds.is_empty() && folders.iter().any(|it| !kinds_in(it).is_empty())
            })
            .map(|(path, _)| (*path).clone()),
    );
    let (layout, kinds) = match () {
        () if !own.is_empty() => return in_single_folder(folder),
        () if kinds.is_empty() && folders.iter().any(|path| is_shelf(path)) => {
            (Some(Layout::Sorted), Kind::ALL.into())
        }
        () if !kinds.is_empty() || folders.iter().any(|path| path.join("displayname").exists()) => {
            (Some(Layout::Many), kinds)
        }
        () => (None, kinds),
    };
    let passed_over =
        Vec::from_iter(nests.into_iter().filter(|path| layout != Some(Layout::Sorted) || !is_shelf(path)));
    match passed_over.first().filter(|_| layout.is_none()) {
        Some(nest) => Err(io::Error::other(format!(
            "its collections are too deep. Name the folders that they are in, such as {nest:?}"
        ))),
        None => Ok(Contents {
            kinds,
            named_for: kinds_by_name(folder),
            layout,
            passed_over,
            ..Contents::default()
        }),
    }
}

/// A server may offer only one of CardDAV and CalDAV.
fn on_server(member: &Member) -> Result<Contents, Failure> {
    let Place::Dav(server) = &member.place else { return Ok(Contents::default()) };
    let (server, mut found, mut refusal) =
        (adapters::dav(server, &member.access)?, Contents::default(), None);
    for kind in Kind::ALL {
        let domain = kind.domain();
        let call = Call::new(member.place.id(), &domain);
        match server.explore(&call) {
            Ok(Explored { folders, is_collection, .. }) => {
                if found.layout.is_none() && !folders.is_empty() {
                    found.layout = Some(if is_collection { Layout::Single } else { Layout::Many });
                }
                found.collections.push((kind, folders));
                // An address book is no calendar, and each question costs a round trip.
                if kind == Kind::Contacts && found.layout == Some(Layout::Single) {
                    break;
                }
            }
            Err(error) if error.kind() == ErrorKind::Misconfigured => _ = refusal.get_or_insert(error),
            Err(error) => return Err(error.into()),
        }
    }
    if let Some(error) = refusal.filter(|_| found.layout.is_none()) {
        return Err(error.into());
    }
    found.layout.get_or_insert(Layout::Many);
    Ok(found)
}

impl Contents {
    /// The kinds of a place that syncs many collections. An account can be given any that it has a service for.
    pub fn kinds_of_many(&self) -> Kinds {
        let own = if self.kinds.is_empty() { &self.named_for } else { &self.kinds };
        self.collections.iter().map(|(kind, _)| kind).chain(own).copied().collect()
    }

    /// The kinds of a place that syncs one collection of each. `partner` is a place that has no room for more.
    pub fn kinds_of_one(&self, member: &Member, partner: &Place) -> Result<Kinds, Failure> {
        let place = &member.place;
        if let Some((kind, several)) = self.collections.iter().find(|(_, folders)| folders.len() > 1) {
            let lines: String = several
                .iter()
                .map(|one| format!("\n  {} ({:?})", place.beside(one.target.as_str()), one.name))
                .collect();
            return Err(Failure::new(format_args!(
                "{place} has several collections of {}, and {partner} is only one. To sync them all, name an empty folder in its stead. Or name one by its URL:{lines}",
                kind.domain().name()
            )));
        }
        let kinds = self.collections.iter().filter(|(_, folders)| !folders.is_empty()).map(|(kind, _)| kind);
        match Kinds::from_iter(kinds.chain(&self.kinds).copied()) {
            kinds if kinds.is_empty() && place.server().is_some() => {
                Err(Failure::new(format_args!("{place} has no address book and no calendar")))
            }
            kinds => Ok(kinds),
        }
    }
}

/// Makes the shelves of a sorted folder that is new.
pub fn make_shelves(member: &Member) -> Result<(), Failure> {
    let Some(path) = member.place.path().filter(|_| member.is_new && member.layout == Layout::Sorted) else {
        return Ok(());
    };
    member.kinds.iter().map(|kind| path.join(member::shelf(*kind))).try_for_each(|shelf| {
        fs::create_dir_all(&shelf)
            .map_err(|error| Failure::new(format_args!("{shelf:?} cannot be made: {error}")))
    })
}
