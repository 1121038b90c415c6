//! How each server is signed in to, and what is remembered of that.
//!
//! A password command may hold its password, so it is not in the state but in a file beside it that only its owner can read.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::member::Member;
use crate::Failure;
use crate::adapters::Login;
use crate::options::PlaceOptions;
use crate::place::{self, Place};
use crate::secret::Secret;
use crate::state::Purpose;

const PASSWORD: &str = "HUBSYNC_PASSWORD";
const TOKEN: &str = "HUBSYNC_TOKEN";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Remembered {
    password_command: Option<String>,
    /// Where that was given, and runs.
    folder: Option<PathBuf>,
    #[serde(default)]
    send_invitations: bool,
    ca_file: Option<PathBuf>,
    client_certificate: Option<PathBuf>,
}

/// By each server's location, so that one which is added later is not given another's password.
pub struct Logins {
    path: PathBuf,
    stored: BTreeMap<String, Remembered>,
    current: BTreeMap<String, Remembered>,
}

impl Logins {
    pub fn beside(state: &Path) -> Result<Self, Failure> {
        let mut path = state.as_os_str().to_owned();
        path.push(".logins");
        let (path, current) = (PathBuf::from(path), BTreeMap::new());
        let stored = match read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => BTreeMap::new(),
            stored => stored.map_err(|error| {
                Failure::new(format_args!(
                    "{} cannot be used: {error}. Remove it, and give the password command again",
                    path.display()
                ))
            })?,
        };
        Ok(Self { path, stored, current })
    }

    /// One secret in the environment must not reach two servers.
    pub fn grant(
        &mut self,
        members: &mut [Member],
        options: &PlaceOptions,
        purpose: Purpose,
    ) -> Result<(), Failure> {
        let (is_set, mut recipient) = (|name: &str| std::env::var_os(name).is_some(), None);
        for Member { place, access, .. } in members {
            access.csv.date_order = options.date_order;
            access.csv.encoding.clone_from(&options.encoding);
            if let Place::Service(mailbox) = place {
                let was_allowed = self.stored.get(&mailbox.to_string()).is_some_and(|it| it.send_invitations);
                let own = Remembered {
                    send_invitations: options.send_invitations.unwrap_or(was_allowed),
                    ..Remembered::default()
                };
                access.dav.send_invitations = own.send_invitations;
                self.current.extend(own.send_invitations.then(|| (mailbox.to_string(), own)));
            }
            let Some(server) = place.server() else { continue };
            let old = self.stored.get(&server.location()).cloned().unwrap_or_default();
            let file =
                |given: &Option<PathBuf>| given.as_ref().and_then(|path| std::path::absolute(path).ok());
            let given = options.password_command.clone().filter(|_| server.user().is_some());
            let own = Remembered {
                folder: given.as_ref().map_or(old.folder, |_| std::env::current_dir().ok()),
                password_command: given.or(old.password_command),
                send_invitations: options.send_invitations.unwrap_or(old.send_invitations),
                ca_file: file(&options.ca_file).or(old.ca_file),
                client_certificate: file(&options.client_certificate).or(old.client_certificate),
            };
            if purpose != Purpose::Consult {
                let is_given = |path: &PathBuf| {
                    [&options.ca_file, &options.client_certificate]
                        .into_iter()
                        .any(|it| file(it).as_ref() == Some(path))
                };
                if let Some(gone) =
                    own.ca_file.iter().chain(&own.client_certificate).find(|it| !it.exists() && !is_given(it))
                {
                    return Err(Failure::new(format_args!(
                        "{} is gone. Name another file, or take it out of {}, which remembers it",
                        gone.display(),
                        self.path.display()
                    )));
                }
                access.dav.ca_file.clone_from(&own.ca_file);
                access.dav.client_certificate.clone_from(&own.client_certificate);
            }
            access.dav.allow_http = options.allow_http;
            access.dav.send_invitations = own.send_invitations;
            // A password that is set now goes before a command that is only remembered.
            let command = own
                .password_command
                .clone()
                .filter(|_| options.password_command.is_some() || !is_set(PASSWORD));
            access.login = match (server.user(), command) {
                (None, _) if matches!(place, Place::Feed(_)) => None,
                (None, _) => is_set(TOKEN).then(|| Login::Token(Secret::Env(TOKEN.into()))),
                (Some(_), Some(command)) => {
                    Some(Login::Password(Secret::Shell(command, own.folder.clone().filter(|it| it.is_dir()))))
                }
                // To look at the state, or to take something back in it, needs no server.
                (Some(_), None) if is_set(PASSWORD) || purpose == Purpose::Consult => {
                    Some(Login::Password(Secret::Env(PASSWORD.into())))
                }
                (Some(_), None) => {
                    return Err(Failure::new(format_args!(
                        "{} needs a password: set {PASSWORD} or --password-command",
                        place::shown(&server.url())
                    )));
                }
            };
            if let Some(Login::Password(Secret::Env(name)) | Login::Token(Secret::Env(name))) = &access.login
                && is_set(name)
                && *recipient.get_or_insert_with(|| server.host.clone()) != server.host
            {
                return Err(Failure::new(format_args!(
                    "{name} would go to two servers. Use --password-command, which is given HUBSYNC_URL, or --config"
                )));
            }
            self.current.extend((own != Remembered::default()).then(|| (server.location(), own)));
        }
        Ok(())
    }

    pub fn save(&self) -> Result<(), Failure> {
        if self.current == self.stored {
            return Ok(());
        }
        let draft = self.path.with_extension("logins.new");
        let write = || -> io::Result<()> {
            let mut options = fs::OpenOptions::new();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            drop(fs::remove_file(&draft));
            let mut file = options.write(true).create_new(true).open(&draft)?;
            file.write_all(&serde_json::to_vec_pretty(&self.current)?)?;
            file.sync_all()?;
            fs::rename(&draft, &self.path)
        };
        write()
            .map_err(|error| Failure::new(format_args!("{} cannot be written: {error}", self.path.display())))
    }
}

fn read(path: &Path) -> io::Result<BTreeMap<String, Remembered>> {
    let file = fs::File::open(path)?;
    // Its commands are run.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file.metadata()?) & 0o022 != 0 {
        return Err(io::Error::other("others can write to it"));
    }
    // The parser's message could repeat a command.
    serde_json::from_reader(io::BufReader::new(io::Read::take(file, 1 << 20)))
        .map_err(|_| io::Error::other("it is damaged"))
}
