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
    /// The contracts of [`StateStore`](crate::StateStore), [`UserDirectory`](crate::store::UserDirectory) and
    /// [`Dispatcher`](crate::store::Dispatcher).
    pub const STORE: Self = Self {
        groups: groups!(STORE: always directory dispatcher reopening shared_leases),
        applicable: |fixture| {
            let (dispatches, reopens) = (fixture.has_dispatcher, fixture.reopen.is_some());
            Ok(chosen([
                ("directory", dispatches),
                ("dispatcher", dispatches),
                ("reopening", reopens),
                ("shared_leases", dispatches && reopens),
            ]))
        },
    };
}
