//! Reading a ledger from the three tables that have its parts.

use super::failure::{Failure, Result, decode};
use crate::store::{Ledger, LedgerHead};

/// Each row is what a part is (`head`, `account` or `context`), and its document.
pub fn read_ledger(rows: Vec<(String, String)>) -> Result<Option<Ledger>> {
    let (mut head, mut accounts, mut contexts) = (None::<LedgerHead>, Vec::new(), Vec::new());
    for (kind, document) in rows {
        match kind.as_str() {
            "head" => head = Some(decode("a ledger", &document)?),
            "account" => accounts.push(decode("an account's state", &document)?),
            _ => contexts.push(decode("a context's state", &document)?),
        }
    }
    match head {
        Some(head) => Ok(Some(head.join(accounts, contexts))),
        None if accounts.is_empty() && contexts.is_empty() => Ok(None),
        None => Err(Failure::Corrupt("a ledger's head is missing".into())),
    }
}
