//! A hub that reads what the real one does, and keeps its writes to itself. Whatever runs on it
//! changes nothing but the user's lease.

mod connector;
mod store;

use std::sync::Arc;

use super::{Bound, Plug, Setup};
use crate::config::Settings;
use crate::host::{Clock, IdSource};
use crate::record::Timestamp;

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

impl Setup {
    /// A shadow for one session.
    pub fn shadow(self: &Arc<Self>) -> Self {
        let plug = |(at, plug): (usize, &Plug)| Plug {
            settings: plug.settings.clone(),
            connector: Box::new(connector::Pretence::new(self, at)),
        };
        let bound = |bound: &Bound| Bound { domain: bound.domain.clone(), bindings: bound.bindings.clone() };
        Self {
            store: Box::new(store::Overlay::new(self)),
            clock: Box::new(Host(self.clone())),
            ids: Box::new(Host(self.clone())),
            settings: self.settings.clone(),
            plugs: self.plugs.iter().enumerate().map(plug).collect(),
            domains: self.domains.iter().map(bound).collect(),
        }
    }

    /// The same, with reports that list everything.
    pub fn listing_all(mut self) -> Self {
        self.settings = Arc::new(Settings { report_samples: ALL_SAMPLES, ..(*self.settings).clone() });
        self
    }
}
