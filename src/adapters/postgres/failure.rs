//! What the server's errors mean to a hub.

use super::client::Fault;
use super::schema::STEPS;
use crate::UserId;
use crate::adapters::relational::Failure;
use crate::store::LeaseError;

/// Reads the codes that `functions.sql` raises about a user.
pub(super) fn about(user: &UserId, fault: Fault) -> Failure {
    match fault.refusal().map(|refusal| (refusal.code().code(), refusal.message())) {
        Some(("HS001", _)) => LeaseError::Lost(user.clone()).into(),
        Some(("HS003", _)) => Failure::Stale(user.clone()),
        Some(("HS004", found)) => match found.parse() {
            Ok(found) if found > STEPS.len() => Failure::TooNew { found, known: STEPS.len() },
            _ => Failure::Corrupt("its format version has been lost or lowered; open the store again".into()),
        },
        _ => fault.into(),
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        let code = fault.refusal().and_then(|refusal| refusal.code().code().split_at_checked(2));
        match (code, &fault) {
            // A missing schema, table, column or function, or damaged pages.
            (Some(("3F", _) | ("42", "P01" | "703" | "883") | ("XX", "001" | "002")), _) => {
                Self::Corrupt(fault.to_string())
            }
            // Bad data, a constraint, a size limit; credentials, no such database, a missing right.
            (Some(("21" | "22" | "23" | "54" | "P0" | "28" | "3D" | "42", _)), _)
            | (_, Fault::Misconfigured(_)) => Self::Refused(fault.to_string()),
            _ => Self::Unavailable(fault.into()),
        }
    }
}

/// Calls to the server give a [`Fault`], so this is a column that cannot be read.
impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Corrupt(Fault::Client(error).to_string())
    }
}
