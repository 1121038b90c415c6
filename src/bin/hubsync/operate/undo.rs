//! `hubsync undo`.

use clap::Args;
use hubsync::SessionId;
use hubsync::operator::{DiffKind, KeptBecause, Undo, UndoOptions};

use super::desk::Desk;
use super::look;
use crate::source::Source;
use crate::{Ending, Failure};

#[derive(Debug, Args)]
pub struct Arguments {
    /// A session, as history names it. Without one, the last that changed anything
    session: Option<SessionId>,
    /// Only this record, by its name or id
    #[arg(long, value_name = "TEXT")]
    record: Option<String>,
    /// Also remove the copies of the records that the session added. Your own items always stay
    #[arg(long)]
    remove_copies: bool,
    /// Only show what would be taken back
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    pub source: Source,
}

pub(super) fn run(desk: &Desk<'_>, arguments: &Arguments) -> Result<Ending, Failure> {
    let record = arguments.record.as_ref().map(|text| look::record(desk, text)).transpose()?;
    let options = arguments.session.into_iter().fold(UndoOptions::new(), UndoOptions::session);
    let options = record.into_iter().fold(options, UndoOptions::record);
    if options == UndoOptions::new() && !arguments.dry_run {
        refuse_while_held(desk)?;
    }
    let options = if arguments.remove_copies { options.remove_copies() } else { options };
    let undo = desk.pointing_to("history", |hub, user| match arguments.dry_run {
        true => hub.dry_run_undo(user, &options),
        false => hub.undo(user, &options),
    })?;
    // It names the session, so that it means the same after another sync.
    let again = |remove_copies: bool| {
        let record = record.map(|record| format!(" --record {record}")).unwrap_or_default();
        desk.line(format_args!(
            "undo {}{record}{}",
            undo.undone,
            if remove_copies { " --remove-copies" } else { "" }
        ))
    };
    let mut advice = match undo.session {
        Some(session) => after(desk, &undo, session)?,
        None if undo.reversed.is_empty() && undo.folders.is_empty() => {
            vec![format!("to pick another session, see {}", desk.line("history"))]
        }
        None => vec![format!("to do it, run {}", again(arguments.remove_copies))],
    };
    if undo.session.is_some() && undo.reversed.iter().any(|it| it.has_uninvited) {
        advice.insert(
            1,
            format!(
                "to have the attendees invited again, make that sync {}",
                desk.line("sync --send-invitations")
            ),
        );
    }
    if undo.kept.iter().any(|kept| kept.because == KeptBecause::Added) {
        advice.push(format!("to remove the copies of what it added, run {}", again(true)));
    }
    if undo.kept.iter().any(|kept| kept.because != KeptBecause::Added) {
        advice.push(format!("for the story of a record that was kept, run {}", desk.line("explain NAME")));
    }
    desk.tell(&undo, advice, Ending::InStep)
}

/// Someone who has just been told of a hold means that, and not an earlier session's edits.
fn refuse_while_held(desk: &Desk<'_>) -> Result<(), Failure> {
    let status = desk.ask(|hub, user| hub.overview(user))?;
    let Some(held) = status.contexts.iter().find_map(|context| context.holds.first()) else {
        return Ok(());
    };
    Err(Failure::new(format_args!(
        "{}. Nothing of that has spread, so it needs no undo. To put the records back, run {}. \
         To undo something else, name a session from {}",
        crate::guard::what_is_held(held),
        desk.line(format_args!("reject {}", held.batch)),
        desk.line("history"),
    )))
}

fn after(desk: &Desk<'_>, undo: &Undo, session: SessionId) -> Result<Vec<String>, Failure> {
    if undo.folders.iter().all(|it| it.look.is_none())
        && undo
            .reversed
            .iter()
            .all(|reversal| matches!(reversal.diff.kind, DiffKind::Hold | DiffKind::HoldChange))
    {
        let status = desk.ask(|hub, user| hub.overview(user))?;
        return Ok(status.contexts.iter().flat_map(|context| look::settling(desk, context)).collect());
    }
    Ok(vec![
        desk.sync_next(),
        format!(
            "another undo would take this one back, as would {}",
            desk.line(format_args!("undo {session}"))
        ),
        format!("to go further back, pick a session from {}", desk.line("history")),
    ])
}
