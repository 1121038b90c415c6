//! The suite for stores.

mod commits;
mod dispatch;
mod fixture;
mod leases;
mod lookups;
mod reference;
mod samples;
mod users;

pub use fixture::StoreFixture;

use self::commits::*;
use self::dispatch::*;
use self::leases::*;
use self::lookups::*;
use self::reference::*;
use self::users::*;
use super::suite::{Suite, chosen};

impl Suite<StoreFixture> {
    /// The contract of [`StateStore`](crate::StateStore).
    pub const STORE: Self = Self {
        groups: groups!(STORE: always reopening),
        applicable: |fixture| Ok(chosen([("reopening", fixture.reopen.is_some())])),
    };
}
