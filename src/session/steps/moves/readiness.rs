//! Which contexts a move can count on in this session.

use crate::report::Status;
use crate::session::client::SyncContext;
use crate::session::state::Session;

pub fn is_ready(session: &mut Session<'_>, context: SyncContext<'_>) -> bool {
    let progress = session.progress(context.id);
    progress.is_extracted && progress.report.status == Status::Synced
}

/// Whether no move is to wait for it. One that is only not due yet will be read.
pub fn is_out_of_use(session: &mut Session<'_>, context: SyncContext<'_>) -> bool {
    matches!(session.report(context.id).status, Status::Off | Status::Missing)
        && !session.agenda.skipped.contains(&context.id)
}
