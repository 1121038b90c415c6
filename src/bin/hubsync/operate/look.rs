//! `hubsync status`, `history`, `explain` and `conflicts`.

use clap::Args;
use hubsync::RecordId;
use hubsync::operator::{Action, Cause, ContextOverview, DiffKind, Explanation, Fate, Gravity, PastSession};
use hubsync::report::HeldJoin;

use super::desk::Desk;
use crate::output::quoted;
use crate::source::Source;
use crate::{Ending, Failure, guard};

#[derive(Debug, Args)]
pub struct Status {
    #[command(flatten)]
    pub source: Source,
}

#[derive(Debug, Args)]
pub struct History {
    /// The most sessions to show
    #[arg(long, value_name = "N", default_value = "10")]
    limit: std::num::NonZeroUsize,
    #[command(flatten)]
    pub source: Source,
}

#[derive(Debug, Args)]
pub struct Explain {
    /// Part of a name, an e-mail address, a phone number, a UID, a file name or any other id
    #[arg(required = true)]
    text: Vec<String>,
    #[command(flatten)]
    pub source: Source,
}

#[derive(Debug, Args)]
pub struct Conflicts {
    /// The most conflicts to show
    #[arg(long, value_name = "N", default_value = "50")]
    limit: std::num::NonZeroUsize,
    #[command(flatten)]
    pub source: Source,
}

pub(super) fn status(desk: &Desk<'_>) -> Result<Ending, Failure> {
    let status = desk.ask(|hub, user| hub.overview(user))?;
    let mut advice = Vec::from_iter(status.contexts.iter().flat_map(|context| settling(desk, context)));
    advice.extend(status.is_due().then(|| format!("to carry out what waits, run {}", desk.line("sync"))));
    advice.push(format!("to see what past syncs did, and undo one, run {}", desk.line("history")));
    desk.tell(&status, advice, Ending::attention_if(status.needs_attention() || status.is_due()))
}

/// The commands that settle what waits in one context.
pub(super) fn settling(desk: &Desk<'_>, context: &ContextOverview) -> Vec<String> {
    let (sync, mut advice) = (desk.line("sync"), Vec::new());
    match (&context.error, context.is_parked) {
        (_, true) => advice.push(format!("correct the user, password or token, and run {sync}")),
        (Some(_), _) => advice.push(format!("mend what failed, and run {sync}; nothing is lost")),
        (None, _) => {}
    }
    for held in &context.holds {
        let [reject, approve] =
            ["reject", "approve"].map(|verb| desk.line(format_args!("{verb} {}", held.batch)));
        advice.push(format!(
            "{}, run {reject}",
            guard::rejection(held, &format!("the {}", held.records.count))
        ));
        advice.push(format!("{}, run {approve}", guard::approval(held)));
    }
    advice.extend(context.held_joins.samples.iter().map(|held| choices(desk, held)));
    if context.failures.count > 0 {
        advice.push(format!(
            "mend or edit the failing items, and run {sync}; {} tells more",
            desk.line("explain NAME")
        ));
    }
    advice.into_iter().map(|what| format!("{}: {what}", context.place)).collect()
}

fn choices(desk: &Desk<'_>, held: &HeldJoin) -> String {
    let resolve = |flag: &str| desk.line(format_args!("resolve {} {flag}", held.id));
    let same = held.candidates.iter().map(|it| {
        format!(
            "\n    if it is the same as {}: {}",
            it.description,
            resolve(&format!("--same {}", it.record))
        )
    });
    format!(
        "say what {} ({}) is{}\n    if it is a record of its own: {}\n    to leave it unsynced: {}",
        held.description,
        held.row,
        same.collect::<String>(),
        resolve("--different"),
        resolve("--ignore"),
    )
}

pub(super) fn history(desk: &Desk<'_>, arguments: &History) -> Result<Ending, Failure> {
    let (activity, mut advice) =
        (desk.ask(|hub, user| hub.activity(user, arguments.limit.get()))?, Vec::new());
    let deletes = |past: &PastSession| -> u64 {
        past.changes.iter().filter(|it| it.kind == DiffKind::Delete).map(|it| it.records.count).sum()
    };
    let is_undone =
        |past: &PastSession| activity.sessions.iter().any(|it| it.action == Action::Undo(past.session));
    let mut syncs = activity.sessions.iter().filter(|past| past.action == Action::Sync);
    if let Some(past) = syncs.find(|past| deletes(past) > 0).filter(|past| !is_undone(past)) {
        let undo = desk.line(format_args!("undo {}", past.session));
        advice.push(format!("to get back the {} that were deleted last, run {undo}", deletes(past)));
    }
    if activity.sessions.iter().any(|past| !past.changes.is_empty()) {
        advice.push(format!(
            "to take back any session, run {}; with --dry-run it only shows how",
            desk.line("undo SESSION")
        ));
        advice.push(format!(
            "for the story of one record, even a deleted one, run {}",
            desk.line("explain NAME")
        ));
    }
    if activity.sessions.iter().any(|past| past.conflicts > 0) {
        advice.push(format!("to see the values that lost, run {}", desk.line("conflicts")));
    }
    if activity.sessions.len() == arguments.limit.get() {
        let more = arguments.limit.get().saturating_mul(10);
        advice
            .push(format!("for earlier sessions, run {}", desk.line(format_args!("history --limit {more}"))));
    }
    desk.tell(&activity, advice, Ending::InStep)
}

pub(super) fn explain(desk: &Desk<'_>, arguments: &Explain) -> Result<Ending, Failure> {
    let found = desk.ask(|hub, user| hub.explain(user, &arguments.text.join(" ")))?;
    let advice = match &found.matches.samples[..] {
        [] => vec![format!("try part of the name; a new item is known only after {}", desk.line("sync"))],
        [only] if found.matches.count == 1 => remedies(desk, only),
        [first, ..] => {
            vec![format!("name one by its id, as in {}", desk.line(format_args!("explain {}", first.record)))]
        }
    };
    desk.tell(&found, advice, Ending::attention_if(found.matches.count == 0))
}

fn remedies(desk: &Desk<'_>, story: &Explanation) -> Vec<String> {
    let (id, mut advice) = (story.record, Vec::new());
    let undo = desk.line(format_args!("undo --record {id}"));
    let is_changed = story.fields.iter().any(|field| field.source == story.last_change)
        && story.fields.iter().any(|field| field.source != story.last_change);
    match story.deleted.as_ref().map(|delete| delete.session) {
        Some(Some(session)) => {
            advice.push(format!("to get it back, run {undo}"));
            advice.push(format!(
                "to get back all that went with it, run {}",
                desk.line(format_args!("undo {session}"))
            ));
        }
        None if is_changed => advice.push(format!("to take back its last change, run {undo}")),
        _ => {}
    }
    if let Some(conflict) = story.conflicts.iter().find(|conflict| conflict.fate == Fate::Lost) {
        let resolve = desk.line(format_args!("resolve {}", conflict.id));
        advice.push(format!("to bring back a value that lost, give its number, as in {resolve}"));
    }
    for join in story.joins.iter().filter(|_| story.deleted.is_none()) {
        let split = desk.line(format_args!("resolve {id} --split {}", quoted(join.connector.as_str())));
        advice.push(format!("if the item in {} is not this record at all, run {split}", join.connector));
    }
    let causes = || story.systems.iter().flat_map(|system| &system.differences).map(|it| &it.cause);
    if causes().any(|cause| *cause == Cause::Outlived) {
        advice.push(format!("to sync it again, run {}", desk.line(format_args!("resolve {id} --different"))));
    }
    if causes().any(|cause| matches!(cause, Cause::DeleteHeld | Cause::ChangeHeld { .. } | Cause::JoinHeld)) {
        advice.push(format!("to settle what is held, see {}", desk.line("status")));
    } else if causes().any(|cause| cause.gravity() == Gravity::Waiting) {
        advice.push(format!("to try what waits, run {}", desk.line("sync")));
    }
    advice
}

/// The one record that some text names.
pub(super) fn record(desk: &Desk<'_>, text: &str) -> Result<RecordId, Failure> {
    let found = desk.ask(|hub, user| hub.explain(user, text))?;
    match &found.matches.samples[..] {
        [only] if found.matches.count == 1 => Ok(only.record),
        [] => Err(desk.refusal(format_args!("no record has the name, key or id {text:?}"), "see", "history")),
        _ => Err(Failure::new(format_args!("{found}\nName one of them by its id."))),
    }
}

pub(super) fn conflicts(desk: &Desk<'_>, arguments: &Conflicts) -> Result<Ending, Failure> {
    let (conflicts, mut advice) =
        (desk.ask(|hub, user| hub.conflicts(user, arguments.limit.get()))?, Vec::new());
    if let Some(conflict) = conflicts.conflicts.iter().find(|conflict| conflict.fate == Fate::Lost) {
        let resolve = desk.line(format_args!("resolve {}", conflict.id));
        advice.push(format!(
            "nothing, if the right values won; to bring one back, give its number, as in {resolve}"
        ));
    }
    if conflicts.has_more {
        let more = arguments.limit.get().saturating_mul(10);
        advice.push(format!("for earlier ones, run {}", desk.line(format_args!("conflicts --limit {more}"))));
    }
    desk.tell(&conflicts, advice, Ending::InStep)
}
