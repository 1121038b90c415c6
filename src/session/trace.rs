//! Spans for sessions and contexts. Without the feature `tracing` they are nothing.
//!
//! They hold names, ids and counts. An adapter's message can quote a record, so only its kind is given.

pub(super) use spans::{Span, Trace};

#[cfg(feature = "tracing")]
mod spans {
    use std::collections::BTreeMap;

    pub use tracing::Span;
    use tracing::field::Empty;
    use tracing::span::EnteredSpan;
    use tracing::{info_span, warn};

    use crate::report::{ContextReport, Status};
    use crate::session::client::ContextClient;
    use crate::store::{ContextId, Lease};

    pub struct Trace {
        /// First, so that they close before their session does.
        contexts: BTreeMap<ContextId, Span>,
        session: EnteredSpan,
    }

    impl Trace {
        pub fn new(lease: &Lease) -> Self {
            let span = info_span!(target: "hubsync", "session", user = %lease.user, session = %lease.session);
            Self { contexts: BTreeMap::new(), session: span.entered() }
        }

        /// A context has one span, which is entered for each of its steps and calls.
        pub fn span(&mut self, client: &ContextClient<'_>) -> Span {
            // An account's folders are listed for no context.
            if client.id == ContextId::default() {
                return Span::clone(&self.session);
            }
            let span = self.contexts.entry(client.id).or_insert_with(|| {
                info_span!(
                    target: "hubsync",
                    parent: &*self.session,
                    "context",
                    connector = %client.binding.connector,
                    domain = %client.domain.name(),
                    collection = %client.context.collection,
                    status = Empty,
                    taken = Empty,
                    written = Empty,
                    waiting = Empty,
                )
            });
            span.clone()
        }

        pub fn record(&self, context: ContextId, report: &ContextReport) {
            let Some(span) = self.contexts.get(&context) else { return };
            let status = match &report.status {
                Status::Missing => "missing",
                Status::Synced => "synced",
                Status::Off => "off",
                Status::Unfinished => "unfinished",
                Status::Waiting(_) => "waiting",
                Status::Parked(_) => "parked",
                Status::Failed { kind, .. } => {
                    span.in_scope(|| warn!(target: "hubsync", ?kind, "the context failed"));
                    "failed"
                }
            };
            span.record("status", status).record("taken", report.changes());
            span.record("written", report.written.total()).record("waiting", report.waiting());
        }
    }
}

#[cfg(not(feature = "tracing"))]
mod spans {
    use crate::report::ContextReport;
    use crate::session::client::ContextClient;
    use crate::store::{ContextId, Lease};

    pub struct Trace;

    pub struct Span;

    impl Span {
        pub fn in_scope<T>(&self, work: impl FnOnce() -> T) -> T {
            work()
        }
    }

    impl Trace {
        pub fn new(_: &Lease) -> Self {
            Self
        }

        pub fn span(&mut self, _: &ContextClient<'_>) -> Span {
            Span
        }

        pub fn record(&self, _: ContextId, _: &ContextReport) {}
    }
}
