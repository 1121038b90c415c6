//! A hub that reads what the real one does, and keeps its writes to itself. Whatever runs on it
//! changes nothing but, at most, the user's lease.

mod connector;
mod store;

use std::sync::Arc;

use crate::config::Settings;
use crate::host::{Clock, IdSource};
use crate::record::Timestamp;
use crate::session::setup::{DomainBindings, RegisteredConnector, Setup};

pub use store::Leasing;

/// More than any user has, and few enough for any store's limit.
const ALL_SAMPLES: usize = i32::MAX as usize;

struct Host(Arc<Setup>);

impl Clock for Host {
    fn now(&self) -> Timestamp {
        self.0.clock.now()
    }
}

impl IdSource for Host {
    fn fresh(&self) -> [u8; 16] {
        self.0.ids.fresh()
    }
}

/// A shadow for one session.
pub fn of(setup: &Arc<Setup>, leasing: Leasing) -> Setup {
    let registered = |(at, registered): (usize, &RegisteredConnector)| RegisteredConnector {
        settings: registered.settings.clone(),
        connector: Box::new(connector::Pretence::new(setup, at)),
    };
    let bound = |bound: &DomainBindings| DomainBindings {
        domain: bound.domain.clone(),
        bindings: bound.bindings.clone(),
    };
    Setup {
        store: Box::new(store::Overlay::new(setup, leasing)),
        clock: Box::new(Host(setup.clone())),
        ids: Box::new(Host(setup.clone())),
        settings: setup.settings.clone(),
        connectors: setup.connectors.iter().enumerate().map(registered).collect(),
        domains: setup.domains.iter().map(bound).collect(),
    }
}

/// The same, with reports that list everything.
pub fn listing_all(mut setup: Setup) -> Setup {
    setup.settings = Arc::new(Settings { report_samples: ALL_SAMPLES, ..(*setup.settings).clone() });
    setup
}
