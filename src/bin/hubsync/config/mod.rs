//! A hub from `--config FILE`.

mod company;
mod connector;
mod location;

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use self::location::Folders;
use hubsync::config::Settings;
use hubsync::ical::Component;
use hubsync::postgres::PostgresStore;
use hubsync::store::Ledger;
use hubsync::{Account, Binding, Domain, Hub, HubBuilder, MemoryStore, StateStore, User};
use serde::Deserialize;
use toml::Spanned;

use crate::options::PlaceOptions;
use crate::secret::{self, Secret};
use crate::setup::{self, SOLE_USER, Setup};
use crate::state::{self, Purpose};
use crate::wishes::Wishes;
use crate::{Failure, export, place};
use connector::{Configured, ConnectorForm};

const MOST_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Form {
    state: Option<PathBuf>,
    store: Option<Spanned<StoreForm>>,
    settings: Option<Spanned<Settings>>,
    #[serde(default)]
    domains: Vec<Spanned<Domain>>,
    #[serde(default)]
    connectors: Vec<Spanned<ConnectorForm>>,
    #[serde(default)]
    bindings: Vec<Spanned<Binding>>,
    #[serde(default)]
    users: Vec<Spanned<User>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoreForm {
    postgres: String,
    schema: Option<String>,
    password: Option<Secret>,
}

/// The file, for showing where a mistake is.
struct Text<'a> {
    path: &'a Path,
    text: String,
}

impl<'a> Text<'a> {
    fn read(path: &'a Path) -> Result<Self, Failure> {
        let mut bytes = Vec::new();
        let mut read =
            |file| std::io::Read::read_to_end(&mut std::io::Read::take(file, MOST_BYTES + 1), &mut bytes);
        let fault = match std::fs::File::open(path).and_then(&mut read) {
            Err(error) => format!("cannot be read: {error}"),
            Ok(size) if size as u64 > MOST_BYTES => format!("is larger than {} MiB", MOST_BYTES >> 20),
            Ok(_) => match String::from_utf8(bytes) {
                Ok(text) if !text.contains('\0') => return Ok(Self { path, text }),
                _ => "is not UTF-8 text; save it as that".into(),
            },
        };
        Err(Failure::new(format_args!("{} {fault}", path.display())))
    }

    fn mistake(&self, span: Option<Range<usize>>, what: impl Display) -> Failure {
        let path = self.path.display();
        let Some(before) = span.and_then(|span| self.text.get(..span.start)) else {
            return Failure::new(format_args!("{path}: {what}"));
        };
        let number = before.matches('\n').count() + 1;
        // The line itself is not shown: under a misspelt key, any value could be a password.
        Failure::new(format_args!("{path}, line {number}: {what}"))
    }

    fn blame<T, V, E: Display>(&self, part: &Spanned<T>, result: Result<V, E>) -> Result<V, Failure> {
        result.map_err(|what| self.mistake(Some(part.span()), what))
    }
}

/// The parser's message without the value that it quotes, if that could be a password in the wrong place.
fn without_value(message: &str) -> String {
    match message.rsplit_once(", expected ") {
        Some((found, expected)) if found.starts_with("invalid type") || secret::holds_password(found) => {
            format!("this value does not belong here; expected {expected}")
        }
        None if secret::holds_password(message) => "this value does not belong here".into(),
        _ => message.into(),
    }
}

/// All that goes into the hub.
struct Parts<'a> {
    form: &'a Form,
    domains: Vec<Domain>,
    connectors: Vec<Configured>,
}

pub fn open(
    path: &Path,
    wishes: Wishes<'_>,
    options: &PlaceOptions,
    purpose: Purpose,
) -> Result<Setup, Failure> {
    let (text, base) = (Text::read(path)?, path.parent().unwrap_or(Path::new("")));
    let form: Form = toml::from_str(&text.text)
        .map_err(|error| text.mistake(error.span(), without_value(error.message())))?;
    if form.connectors.is_empty() {
        return Err(text.mistake(None, "it has no [[connectors]]"));
    }
    let mut domains: Vec<_> =
        form.domains.iter().map(|domain| with_series(domain.get_ref().clone())).collect();
    domains.extend(domains.is_empty().then(Domain::contacts));
    let state = form.state.as_ref().map(|state| place::path_from(base, state)).transpose()?;
    let home = place::resolve(state.as_deref().unwrap_or(path))?;
    let folders = Folders { base, home: home.parent().unwrap_or(&home) };
    let build = |connector: &Spanned<ConnectorForm>| {
        text.blame(connector, connector.get_ref().build(&domains, folders))
    };
    let parts = Parts {
        form: &form,
        connectors: form.connectors.iter().map(build).collect::<Result<_, _>>()?,
        domains,
    };
    let mut users = parts.check(&text)?;

    let (hub, ledger) = match (&state, &form.store) {
        (Some(state), None) => parts.on_store(state::open(state, purpose)?)?,
        (None, Some(store)) => parts.on_store(text.blame(store, store.get_ref().open(base))?)?,
        (_, store) => {
            return Err(text
                .mistake(store.as_ref().map(Spanned::span), "give either `state = \"FILE\"` or a [store]"));
        }
    };
    let settings = form.settings.as_ref().map(|it| it.get_ref().clone()).unwrap_or_default();
    let mut sheets =
        Vec::from_iter(parts.connectors.iter().filter_map(|it| Some((it.name.clone(), it.sheet.clone()?))));
    let (hub, import) = export::add(hub, wishes.import, &parts.domains, options, &mut sheets)?;
    let hub = hub.settings(wishes.limits.over(settings)).build()?;
    if form.users.is_empty() {
        users.iter_mut().try_for_each(|sole| keep_spellings(&hub, sole))?;
        users.iter_mut().try_for_each(|sole| follow_moves(&hub, ledger.as_ref(), sole))?;
    }
    // A rehearsal has a copy of a file's state, but the server's own.
    if purpose == Purpose::Sync || purpose == Purpose::Rehearse && form.store.is_none() {
        users.iter().try_for_each(|user| setup::register(&hub, user))?;
    }
    let notes = parts
        .connectors
        .iter()
        .filter(|_| purpose == Purpose::Sync)
        .filter_map(Configured::prepare)
        .collect();
    let servers = parts
        .connectors
        .iter()
        .filter(|connector| connector.signs_in)
        .map(|connector| connector.name.clone())
        .collect();
    Ok(Setup { hub, users, servers, sheets, import, notes })
}

/// A server whose URL is only written another way stays the account that it was.
fn keep_spellings(hub: &Hub, sole: &mut User) -> Result<(), Failure> {
    for last in hub.user(&sole.id)?.iter().flat_map(|stored| &stored.accounts) {
        for account in sole.accounts.iter_mut().filter(|account| account.connector == last.connector) {
            if place::is_same(last.id.as_str(), account.id.as_str()) {
                account.id = last.id.clone();
            }
        }
    }
    Ok(())
}

/// The sole user's accounts are named after their places. One whose place seems to have moved keeps its
/// name, so that its location decides whether it is the same data. With no location noted, as after format 1,
/// any data would pass for the same, so the account starts afresh.
fn follow_moves(hub: &Hub, ledger: Option<&Ledger>, sole: &mut User) -> Result<(), Failure> {
    let is_located = |account: &&Account| {
        (ledger.iter().flat_map(|ledger| ledger.contexts()))
            .filter(|context| (context.connector, context.account) == (&account.connector, &account.id))
            .all(|context| context.has_location)
    };
    for last in hub.user(&sole.id)?.iter().flat_map(|stored| &stored.accounts).filter(is_located) {
        let from = Path::new(last.id.as_str());
        for account in sole.accounts.iter_mut().filter(|account| account.connector == last.connector) {
            let to = Path::new(account.id.as_str());
            if from.is_absolute() && to.is_absolute() && from.file_name() == to.file_name() && !from.exists()
            {
                account.id = last.id.clone();
            }
        }
    }
    Ok(())
}

/// Lets date filters see a series by its occurrences.
fn with_series(domain: Domain) -> Domain {
    match Component::of(domain.class()) {
        Some(kind) => domain.occurrences(move |record, from| kind.occurrences(record, from)),
        None => domain,
    }
}

impl StoreForm {
    fn open(&self, base: &Path) -> Result<PostgresStore, Failure> {
        let mut options =
            self.schema.iter().fold(PostgresStore::options(), |options, name| options.schema(name));
        if let Some(secret) = self.password.clone().map(|secret| secret.in_folder(base).at(&self.postgres)) {
            options = options.password(move || Ok(secret("")?));
        }
        Ok(options.open(&self.postgres)?)
    }
}

impl Parts<'_> {
    /// The whole hub, and the sole user's ledger, which only the store can give.
    fn on_store(&self, store: impl StateStore + 'static) -> Result<(HubBuilder, Option<Ledger>), Failure> {
        let ledger = if self.form.users.is_empty() { store.ledger(&SOLE_USER.into())? } else { None };
        Ok((self.builder(store, usize::MAX), ledger))
    }

    /// With only so many of the bindings.
    fn builder(&self, store: impl StateStore + 'static, bindings: usize) -> HubBuilder {
        let mut hub = self.domains.iter().cloned().fold(Hub::builder(store), HubBuilder::domain);
        hub = self.form.settings.iter().fold(hub, |hub, settings| hub.settings(settings.get_ref().clone()));
        for connector in &self.connectors {
            hub = hub
                .connector(&connector.name, connector.adapter.clone())
                .connector_settings(connector.settings.clone());
        }
        let given = self.form.bindings.iter().take(bindings).map(|binding| binding.get_ref().clone());
        given.fold(hub, HubBuilder::binding)
    }

    /// Builds the hub in memory a part at a time, so that the library's objection has a line. Returns the users.
    fn check(&self, text: &Text<'_>) -> Result<Vec<User>, Failure> {
        let Form { settings, domains, connectors, bindings, users, .. } = self.form;
        if let Some(settings) = settings {
            let bare = Hub::builder(MemoryStore::new()).domain(Domain::contacts());
            text.blame(settings, bare.settings(settings.get_ref().clone()).build())?;
        }
        for (at, connector) in self.connectors.iter().enumerate() {
            if connector.needs_users && users.is_empty() {
                let why = match connectors[at].get_ref().company {
                    Some(_) => {
                        "a company's connector needs [[users]], each with an account whose id is their address"
                    }
                    None => "a password needs a user: write https://USER@HOST/PATH",
                };
                return text.blame(&connectors[at], Err(why));
            }
            if connector.follow.is_some() && !users.is_empty() {
                return text.blame(
                    &connectors[at],
                    Err("with [[users]], `follow` belongs to each of their accounts"),
                );
            }
            if self.connectors[..at].iter().any(|earlier| earlier.name == connector.name) {
                return text
                    .blame(&connectors[at], Err(format!("two connectors are named {:?}", connector.name)));
            }
        }
        let mut hub = self.builder(MemoryStore::new(), 0).build().map_err(|error| {
            // Domains refer to each other, so they cannot be tried one by one.
            let named_at =
                |domain: &Spanned<Domain>| error.to_string().find(&format!("{:?}", domain.get_ref().name()));
            let culprit = domains.iter().rev().filter_map(|domain| Some((named_at(domain)?, domain.span())));
            text.mistake(culprit.min_by_key(|(at, _)| *at).map(|(_, span)| span), &error)
        })?;
        for (count, binding) in (1..).zip(bindings) {
            hub = text.blame(binding, self.builder(MemoryStore::new(), count).build())?;
        }
        users.iter().try_for_each(|user| text.blame(user, hub.add_user(user.get_ref().clone())))?;
        let sole = self
            .connectors
            .iter()
            .map(|connector| {
                connector
                    .follow
                    .iter()
                    .cloned()
                    .fold(Account::new(&connector.name, &connector.account), Account::follow)
            })
            .fold(User::new(SOLE_USER), User::with_account);
        Ok(if users.is_empty() {
            vec![sole]
        } else {
            users.iter().map(|user| user.get_ref().clone()).collect()
        })
    }
}
