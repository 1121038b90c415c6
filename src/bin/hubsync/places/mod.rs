//! A hub from places on the command line.

mod arranging;
mod contents;
mod logins;
mod member;
mod roll;

use std::path::Path;
use std::sync::Arc;

use hubsync::config::{Field, Policy, Settings};
use hubsync::csv::ContactSheet;
use hubsync::sqlite::SqliteStore;
use hubsync::store::UserDirectory;
use hubsync::{Account, Binding, Collections, ConnectorName, Domain, Hub, HubBuilder, Level, User};

use self::logins::Logins;
use self::member::{Layout, Member};
use self::roll::Roll;
use crate::kinds::{Kind, Kinds};
use crate::options::PlaceOptions;
use crate::output::conceal;
use crate::place::{self, Place};
use crate::setup::{self, SOLE_USER, Setup};
use crate::state::{self, Purpose};
use crate::wishes::{Way, Wishes};
use crate::{Failure, export, secret};

/// Each page written to a folder costs four flushes, and rewrites much of a large directory.
const PAGE_SIZE: usize = 2000;

pub fn open(
    state: &Path,
    wishes: Wishes<'_>,
    options: &PlaceOptions,
    purpose: Purpose,
) -> Result<Setup, Failure> {
    // A first run that is refused should leave no state behind.
    let store = state.exists().then(|| state::open(state, purpose).map(Arc::new)).transpose()?;
    let known = store.as_ref().map(|store| remembered(store, state)).transpose()?.unwrap_or_default();
    for id in known.iter().map(member::location) {
        id.strip_prefix(place::shown(id))
            .filter(|it| secret::is_in_parameters(it))
            .into_iter()
            .for_each(conceal);
    }
    let (real, may_change) = (place::resolve(state)?, purpose != Purpose::Consult);
    let home = real.parent().unwrap_or(&real);
    let mut roll = Roll::call(state, may_change.then_some(home), wishes, &known)?;
    let was_named = roll.members.iter().any(|member| !member.is_new);
    let mut logins = Logins::beside(state)?;
    if let Some(store) = &store {
        roll.recognise_moves(|member| has_its_data(store, member))?;
        roll.keep_places_if_none_named(wishes)?;
    }
    roll.check_state(state, was_named)?;
    roll.set_ways(wishes)?;
    logins.grant(&mut roll.members, options, purpose)?;
    let mut notes = roll.farewells();
    if may_change {
        let contents = contents::of_all(&roll.members, purpose)?;
        notes.extend(arranging::arrange(&mut roll.members, &contents)?);
    }
    let mut user = user(&roll.members, wishes, &known, home)?;
    user.accounts.iter_mut().take(1).for_each(|first| first.notes.extend(roll.former_ways()));
    let store = store.map_or_else(|| state::open(state, purpose).map(Arc::new), Ok)?;
    if purpose == Purpose::Sync {
        roll.members.iter().try_for_each(contents::make_shelves)?;
        logins.save()?;
    }
    let setup = Setup { notes, ..assemble(store, &roll.members, user, wishes, options)? };
    if may_change {
        setup.users.iter().try_for_each(|user| setup::register(&setup.hub, user))?;
        roll.renamed.iter().try_for_each(|[old, new]| setup.hub.rename_connector(old, new).map(drop))?;
    }
    Ok(setup)
}

fn remembered(store: &SqliteStore, state: &Path) -> Result<Vec<Account>, Failure> {
    let is_place = |account: &Account| {
        let location = account.id.as_str();
        !account.contexts.is_empty()
            && (Path::new(location).is_absolute() || location.contains("://") || location.contains('@'))
    };
    match &store.users(None, 2)?[..] {
        [] => Ok(Vec::new()),
        [user] if user.id == SOLE_USER && user.accounts.iter().all(is_place) => Ok(user.accounts.clone()),
        _ => Err(Failure::new(format_args!("{state:?} belongs to a configuration; use --config"))),
    }
}

fn has_its_data(store: &Arc<SqliteStore>, member: &Member) -> Result<bool, Failure> {
    let hub = member.kinds.iter().fold(Hub::builder(store.clone()), |hub, kind| hub.domain(kind.domain()));
    Ok(hub.connector(&member.name, member.connect()?).build()?.has_same_data(SOLE_USER, &member.name)?)
}

fn user(members: &[Member], wishes: Wishes<'_>, known: &[Account], home: &Path) -> Result<User, Failure> {
    let given = wishes.choices.collections();
    if given.is_some() && members.iter().any(|member| member.layout == Layout::Single) {
        return Err(Failure::new(
            "--collection and --skip-collection are for accounts and folders of folders, and these places are one collection",
        ));
    }
    let collections: Collections =
        given.or_else(|| known.iter().find_map(|account| account.follow.clone())).unwrap_or_default();
    let shared = arranging::shared_kinds(members);
    Ok(members
        .iter()
        .map(|member| member.account(&shared, &collections, home))
        .fold(User::new(SOLE_USER), User::with_account))
}

fn assemble(
    store: Arc<SqliteStore>,
    members: &[Member],
    user: User,
    wishes: Wishes<'_>,
    options: &PlaceOptions,
) -> Result<Setup, Failure> {
    let mut sheets =
        Vec::from_iter(members.iter().filter_map(|member| Some((member.name.clone(), member.sheet()?))));
    let kinds: Kinds = members.iter().flat_map(|member| &member.kinds).copied().collect();
    let domains = Vec::from_iter(
        kinds
            .iter()
            .map(|kind| if *kind == Kind::Contacts { contacts(members, &sheets) } else { kind.domain() }),
    );
    let mut hub = domains.iter().cloned().fold(Hub::builder(store), HubBuilder::domain);
    hub = hub.settings(wishes.limits.over(Settings::new().page_size(PAGE_SIZE)));
    for member @ Member { place, name, .. } in members {
        hub = hub.connector(name, member.connect()?);
        if member.way == Way::Busy {
            hub = hub.binding(Binding::new(name, Kind::Events.domain().name()).busy_only("Busy"));
        }
        for kind in kinds.difference(&member.kinds).filter(|_| matches!(place, Place::Dav(_))) {
            hub = hub.binding(Binding::new(name, kind.domain().name()).max_level(Level::None));
        }
    }
    if let Some(member) =
        members.iter().find(|member| wishes.import.is_some_and(|file| member.place.overlaps(file)))
    {
        return Err(Failure::new(format_args!("that file is synced already, as {}", member.place)));
    }
    wishes.import.iter().try_for_each(|file| arranging::check_outside(members, file))?;
    let (hub, import) = export::add(hub, wishes.import, &domains, options, &mut sheets)?;
    let servers = members.iter().filter(|it| it.place.path().is_none()).map(|it| it.name.clone()).collect();
    Ok(Setup { hub: hub.build()?, users: vec![user], servers, sheets, import, notes: Vec::new() })
}

/// A full name that a sheet makes up from the parts must not win against one that someone entered.
fn contacts(members: &[Member], sheets: &[(ConnectorName, ContactSheet)]) -> Domain {
    let lacks_names = |sheet: &ContactSheet| sheet.headings().is_ok_and(|it| it.makes_up_full_names());
    let makes_up = |name| sheets.iter().any(|(other, sheet)| other == name && lacks_names(sheet));
    let entered = members.iter().map(|member| &member.name).filter(|name| !makes_up(*name));
    Domain::contacts().field(
        "full_name",
        Field::single().kind(hubsync::config::ValueKind::Text).policy(Policy::prefer(entered)),
    )
}
