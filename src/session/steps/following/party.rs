//! The accounts that follow one family of folders: how each is called, and where its folders are in the ledger.

use indexmap::IndexMap;

use crate::config::{Level, User};
use crate::connector::{AdapterError, ErrorKind, Folder, FolderWrite};
use crate::reconcile::collections::side::{self, Listed, Side};
use crate::record::{CollectionName, Target};
use crate::report::{FolderEvent, FolderReport};
use crate::session::client::ContextClient;
use crate::session::error::{Error, Stop};
use crate::session::fetch::question::{Answer, Question};
use crate::session::fetch::{ahead, calls};
use crate::session::setup::Setup;
use crate::session::state::Session;
use crate::store::{ContextState, Family, Following};

/// An account may have this many folders for one domain.
const MOST_FOLDERS: usize = 1000;

pub struct Party<'a, 'u> {
    pub family: Family,
    /// In order of priority.
    pub sides: Vec<Side<'u>>,
    /// For each side, a client with no target in each of its domains. There is at least one.
    pub askers: Vec<Vec<ContextClient<'a>>>,
}

/// A client for each context that stands for the folders which its account follows.
pub fn askers<'a>(setup: &'a Setup, user: &User) -> Vec<ContextClient<'a>> {
    let mut askers = Vec::new();
    for (domain, binding) in
        setup.domains.iter().flat_map(|it| it.bindings.iter().map(|binding| (&*it.domain, binding)))
    {
        let Some(registered) = setup.connector(&binding.connector) else { continue };
        for account in
            user.accounts.iter().filter(|it| it.connector == binding.connector && it.follow.is_some())
        {
            let patterns =
                account.contexts_in(&domain.name).into_iter().filter(|it| account.follows_with(it));
            askers.extend(
                patterns.map(|it| ContextClient::new(registered, (domain, binding), (user, account), it)),
            );
        }
    }
    askers
}

/// The user's parties, as the ledger has them.
pub fn parties<'a, 'u>(session: &Session<'a>, user: &'u User) -> Vec<Party<'a, 'u>> {
    let (setup, mut parties) = (session.setup, Vec::<Party<'_, '_>>::new());
    for asker in askers(setup, user).into_iter().filter(|it| it.level() != Level::None) {
        let account =
            user.accounts.iter().find(|it| it.connector == asker.binding.connector && it.id == asker.account);
        let Some(wanted) = account.and_then(|it| it.follow.as_ref()) else { continue };
        let family = side::family_of(asker.domain, setup.domains.iter().map(|it| &*it.domain));
        let party = match parties.iter().position(|it| it.family == family) {
            Some(at) => &mut parties[at],
            None => parties.push_mut(Party { family, sides: Vec::new(), askers: Vec::new() }),
        };
        let at = party.sides.iter().position(|side| side.name == asker.name).unwrap_or_else(|| {
            let known = session.store.ledger.folders(&asker.binding.connector, &asker.account).iter();
            let folders = known.filter(|it| it.family == party.family).cloned().collect();
            let (name, level) = (asker.name.clone(), asker.level());
            party.sides.push(Side { name, level, wanted, domains: Vec::new(), folders, listing: None });
            party.askers.push(Vec::new());
            party.sides.len() - 1
        });
        party.sides[at].domains.push(asker.domain.name.clone());
        party.askers[at].push(asker);
    }
    parties
}

pub fn following<'s>(session: &'s mut Session<'_>, asker: &ContextClient<'_>) -> &'s mut Following {
    session.store.account(asker).following.get_or_insert_default()
}

/// Sets apart the failure of a call, which stops only what it was for.
fn answer<T>(result: Result<T, Stop>) -> Result<Result<T, AdapterError>, Error> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Stop::Context(error)) => Ok(Err(error)),
        Err(Stop::Session(error)) => Err(error),
    }
}

impl<'a> Party<'a, '_> {
    /// Puts the sides' folders in the ledger.
    pub fn save(&self, session: &mut Session<'_>) {
        for (side, askers) in self.sides.iter().zip(&self.askers) {
            let folders = &mut following(session, &askers[0]).folders;
            if !folders.iter().filter(|it| it.family == self.family).eq(&side.folders) {
                folders.retain(|it| it.family != self.family);
                folders.extend(side.folders.iter().cloned());
            }
        }
    }

    /// Whether a context is that of a side's folder in a collection.
    pub fn has(&self, at: usize, collection: &CollectionName, state: &ContextState) -> bool {
        let is_its = |it: &ContextClient<'_>| {
            (&it.binding.connector, &it.account, &it.domain.name)
                == (&state.connector, &state.account, &state.domain)
        };
        !state.retired && state.collection == *collection && self.askers[at].iter().any(is_its)
    }

    /// Asks a side which folders it has, other than those that it was given as contexts.
    pub fn list(
        &self,
        session: &mut Session<'_>,
        at: usize,
    ) -> Result<Result<Vec<Listed>, AdapterError>, Error> {
        let mut all = IndexMap::<Target, Listed>::new();
        for asker in &self.askers[at] {
            let folders = match answer(folders(session, asker))? {
                Ok(folders) if folders.len() > MOST_FOLDERS => {
                    return Ok(Err(AdapterError::misconfigured(format!(
                        "it has more than {MOST_FOLDERS} collections"
                    ))));
                }
                Ok(folders) => folders,
                Err(error) => return Ok(Err(error)),
            };
            let account = session
                .user
                .accounts
                .iter()
                .filter(|it| it.connector == asker.binding.connector && it.id == asker.account);
            let given = Vec::from_iter(
                account.flat_map(|it| &it.contexts).filter(|it| it.domain == asker.domain.name),
            );
            for folder in folders
                .into_iter()
                .filter(|folder| given.iter().all(|it| it.target.as_ref() != Some(&folder.target)))
            {
                let listed = all.entry(folder.target.clone()).or_insert(Listed {
                    folder,
                    domains: Vec::new(),
                    is_undecided: false,
                });
                match listed.folder.takes_any_kind {
                    true => listed.domains.clone_from(&self.sides[at].domains),
                    false => listed.domains.push(asker.domain.name.clone()),
                }
            }
        }
        Ok(Ok(all.into_values().collect()))
    }

    /// Has a side make a folder, or change or remove the one at `target`.
    pub fn write(
        &self,
        session: &mut Session<'_>,
        at: usize,
        target: Option<&Target>,
        write: &FolderWrite,
    ) -> Result<Result<Target, AdapterError>, Error> {
        let holds = |asker: &&ContextClient<'_>| match write {
            FolderWrite::Make { domains, .. } => domains.iter().any(|it| it.name == asker.domain.name),
            _ => self.sides[at]
                .folders
                .iter()
                .any(|it| Some(&it.target) == target && it.domains.contains(&asker.domain.name)),
        };
        let mut client = self.askers[at].iter().find(holds).unwrap_or(&self.askers[at][0]).clone();
        client.context.target = target.cloned();
        let result =
            answer(calls::once(session, &client, |connector, call| connector.write_folder(call, write)));
        // What the connector has learnt of the account's folders is out of date.
        session.account_calls(&client).scratch = Default::default();
        result
    }

    pub fn tell(&self, session: &mut Session<'_>, at: usize, name: &str, event: FolderEvent) {
        let report = FolderReport { connector: self.sides[at].name.clone(), name: name.to_owned(), event };
        if !session.survey.reports.contains(&report) {
            session.survey.reports.push(report);
        }
    }

    /// Notes a failure, and reports it of the folder of this name.
    pub fn fail(&self, session: &mut Session<'_>, at: usize, name: &str, error: &AdapterError) {
        let event = self.note_failure(session, at, error);
        self.tell(session, at, name, event);
    }

    /// Notes what a failure means for the account, and returns it as the report has it.
    pub fn note_failure(&self, session: &mut Session<'_>, at: usize, error: &AdapterError) -> FolderEvent {
        let (kind, message, asker, now) =
            (error.kind(), error.full_message(), &self.askers[at][0], session.now());
        if kind == ErrorKind::SignIn {
            session.store.account(asker).parked = Some(message.clone());
        }
        let following = following(session, asker);
        following.retry_at = error.wait().map(|wait| now + wait);
        following.error = Some(message.clone());
        FolderEvent::Failed { kind, message }
    }
}

fn folders(session: &mut Session<'_>, asker: &ContextClient<'_>) -> Result<Vec<Folder>, Stop> {
    match ahead::take(session, asker, || Question::Folders(asker.domain.name.clone()))? {
        Some(Answer::Folders(folders)) => Ok(folders),
        _ => calls::call(session, asker, |connector, call| connector.folders(call)),
    }
}
