//! Tokens in files that only their owner can read.
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "this store is files")]

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read as _, Write as _};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt as _, MetadataExt as _, OpenOptionsExt as _};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Renewal, TokenStore, Tokens};
use crate::{AccountId, AdapterError};

const IN_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'@').remove(b'.').remove(b'-').remove(b'_');
const MOST_BYTES: u64 = 1 << 20;
const TOKENS: &str = "tokens";

/// A [`TokenStore`] with a file for each account, which only its owner can read. Several processes can share it.
#[derive(Clone, Debug)]
pub struct TokenFolder(PathBuf);

impl TokenFolder {
    /// A store in this folder, which is made when it is first needed.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Keeps something else of an account's as privately, such as the [`Client`](super::Client) that its tokens are for.
    pub fn keep(&self, account: &AccountId, name: &str, value: &impl Serialize) -> Result<(), AdapterError> {
        let _lock = self.lock(account)?;
        write(&self.path(account, name), value)
    }

    /// What was [kept](Self::keep) under this name.
    pub fn kept<T: DeserializeOwned>(
        &self,
        account: &AccountId,
        name: &str,
    ) -> Result<Option<T>, AdapterError> {
        let path = self.path(account, name);
        match read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|error| {
                AdapterError::misconfigured(format!("{} cannot be used: {error}", path.display()))
            }),
        }
    }

    fn path(&self, account: &AccountId, name: &str) -> PathBuf {
        let [account, name] = [account.as_str(), name].map(|it| utf8_percent_encode(it, IN_NAME));
        self.0.join(format!("{account}.{name}.json"))
    }

    /// A file of its own is locked, since the others are replaced.
    fn lock(&self, account: &AccountId) -> Result<File, AdapterError> {
        let (mut folder, path) = (DirBuilder::new(), self.path(account, TOKENS).with_extension("lock"));
        #[cfg(unix)]
        folder.mode(0o700);
        let mut lock = || -> io::Result<File> {
            folder.recursive(true).create(&self.0)?;
            let file = private().create(true).truncate(false).open(&path)?;
            file.lock().map(|()| file)
        };
        lock().map_err(|error| unwritable(&path, &error))
    }
}

impl TokenStore for TokenFolder {
    fn update(&self, account: &AccountId, renew: &mut Renewal<'_>) -> Result<(), AdapterError> {
        let _lock = self.lock(account)?;
        let old = self.kept(account, TOKENS)?;
        let new = renew(old.clone())?;
        if old.as_ref() == Some(&new) { Ok(()) } else { write(&self.path(account, TOKENS), &new) }
    }

    /// It replaces even a file that cannot be used.
    fn put(&self, account: &AccountId, tokens: &Tokens) -> Result<(), AdapterError> {
        self.keep(account, TOKENS, tokens)
    }
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    options.write(true);
    options
}

fn unwritable(path: &Path, error: &io::Error) -> AdapterError {
    AdapterError::retry(format!("{} cannot be written: {error}", path.display()))
}

fn read<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    let file = File::open(path)?;
    #[cfg(unix)]
    if file.metadata()?.mode() & 0o077 != 0 {
        return Err(io::Error::other("others can read or change it. Run chmod 600 on it, or sign in again"));
    }
    // The parser's message could repeat a token.
    serde_json::from_reader(io::BufReader::new(file.take(MOST_BYTES)))
        .map_err(|_| io::Error::other("it is damaged. Sign in again"))
}

fn write(path: &Path, value: &impl Serialize) -> Result<(), AdapterError> {
    let draft = path.with_extension("new");
    let replace = || -> io::Result<()> {
        drop(fs::remove_file(&draft));
        let mut file = private().create_new(true).open(&draft)?;
        file.write_all(&serde_json::to_vec(value)?)?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        // Only on Unix can a folder be flushed.
        path.parent().filter(|_| cfg!(unix)).map_or(Ok(()), |folder| File::open(folder)?.sync_all())
    };
    replace().map_err(|error| unwritable(path, &error))
}
