//! Counters and timings for the `metrics` facade. Without the feature `metrics` they are nothing.
//!
//! Their labels are the names of connectors and domains, and never a user's.

pub use recording::{call, queue, session};

#[cfg(feature = "metrics")]
mod recording {
    use std::time::Duration;

    use metrics::{counter, gauge, histogram};

    use crate::record::ConnectorName;
    use crate::report::{ContextReport, Report, Status};
    use crate::session::error::Error;
    use crate::store::Queue;

    pub fn session(result: &Result<Report, Error>) {
        let outcome = match result {
            Ok(report) if report.has_yielded() => "yielded",
            Ok(report) if report.is_in_step() => "in_step",
            Ok(_) => "needs_attention",
            Err(_) => "failed",
        };
        counter!("hubsync_sessions_total", "outcome" => outcome).increment(1);
        if let Ok(report) = result {
            histogram!("hubsync_session_seconds").record(report.ended.duration_since(report.started));
            report.contexts.iter().for_each(context);
        }
    }

    fn context(report: &ContextReport) {
        // A second account on a connector is named with its id.
        let connector = report.connector.as_str().split(':').next().unwrap_or_default();
        let labels = [("connector", connector.to_owned()), ("domain", report.domain.as_str().to_owned())];
        let has_failed = matches!(report.status, Status::Failed { .. } | Status::Parked(_));
        counter!("hubsync_changes_taken_total", &labels).increment(report.changes());
        counter!("hubsync_rows_written_total", &labels).increment(report.written.total());
        counter!("hubsync_conflicts_total", &labels).increment(report.conflicts.count);
        counter!("hubsync_context_failures_total", &labels).increment(has_failed.into());
    }

    pub fn call(connector: &ConnectorName, took: impl FnOnce() -> Duration) {
        histogram!("hubsync_call_seconds", "connector" => connector.as_str().to_owned()).record(took());
    }

    pub fn queue(queue: &Queue) {
        gauge!("hubsync_users_waiting").set(queue.waiting as f64);
        gauge!("hubsync_users_running").set(queue.running as f64);
        gauge!("hubsync_longest_wait_seconds").set(queue.longest_wait);
    }
}

#[cfg(not(feature = "metrics"))]
mod recording {
    use std::time::Duration;

    use crate::record::ConnectorName;
    use crate::report::Report;
    use crate::session::error::Error;
    use crate::store::Queue;

    pub fn session(_: &Result<Report, Error>) {}

    pub fn call(_: &ConnectorName, _: impl FnOnce() -> Duration) {}

    pub fn queue(_: &Queue) {}
}
