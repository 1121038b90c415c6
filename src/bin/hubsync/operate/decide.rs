//! `hubsync approve`, `reject` and `resolve`.

use std::fmt::{self, Display};

use clap::Args;
use hubsync::operator::Place;
use hubsync::report::{self, Hold, HoldKind};
use hubsync::{ConnectorName, JoinDecision, RecordId};
use serde::Serialize;

use super::desk::Desk;
use super::look;
use crate::source::Source;
use crate::{Ending, Failure};

#[derive(Debug, Args)]
pub struct Batch {
    /// The held batch, as sync or status names it. It can be left out if only one is held
    batch: Option<report::Batch>,
    #[command(flatten)]
    pub source: Source,
}

#[derive(Debug, Args)]
pub struct Resolve {
    /// The number of a conflict, whose lost value comes back. With one of the flags, the name or id of an item
    what: String,
    /// The held item is this record
    #[arg(long, value_name = "RECORD", group = "decision")]
    same: Option<RecordId>,
    /// The held item is a record of its own
    #[arg(long, group = "decision")]
    different: bool,
    /// The held item stays where it is, and is never synced
    #[arg(long, group = "decision")]
    ignore: bool,
    /// The item that was last joined to this record, or its item in PLACE, is a record of its own
    #[arg(long, value_name = "PLACE", group = "decision")]
    split: Option<Option<String>>,
    #[command(flatten)]
    pub source: Source,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Approved,
    Rejected,
}

#[derive(Serialize)]
struct Decided {
    verdict: Verdict,
    place: Place,
    kind: HoldKind,
    records: u64,
    /// How many of those records were in a batch of deletes.
    deletes: u64,
}

impl Decided {
    fn new(verdict: Verdict, place: Place, kind: HoldKind, records: u64) -> Self {
        Self { verdict, place, kind, records, deletes: if kind == HoldKind::Deletes { records } else { 0 } }
    }
}

impl Display for Decided {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, noun, next) = match (self.verdict, self.kind) {
            (Verdict::Approved, HoldKind::Vanished) => {
                return write!(
                    f,
                    "Approved the removal of {}. The next sync removes it everywhere.",
                    self.place
                );
            }
            (Verdict::Rejected, HoldKind::Vanished) => {
                return write!(f, "Rejected the removal of {}. The next sync puts it back.", self.place);
            }
            (Verdict::Approved, HoldKind::Deletes) => ("Approved", "deletes", "deletes them everywhere"),
            (Verdict::Approved, _) => ("Approved", "changes", "makes them everywhere"),
            (Verdict::Rejected, HoldKind::Deletes) => ("Rejected", "deletes", "puts the records back"),
            (Verdict::Rejected, _) => ("Rejected", "changes", "puts the records back as they were"),
        };
        write!(f, "{verb} {} {noun} from {}. The next sync {next}.", self.records, self.place)
    }
}

/// Named as the flags are.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Decision {
    Same,
    Different,
    Ignore,
}

#[derive(Serialize)]
struct Settled {
    held: RecordId,
    decision: Decision,
}

impl Display for Settled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.decision {
            Decision::Same => "Settled: it is that record.",
            Decision::Different => "Settled: it is a record of its own.",
            Decision::Ignore => "Settled: it stays where it is, and is not synced.",
        })
    }
}

/// The batch that is named, or the only one.
fn held(desk: &Desk<'_>, wanted: Option<report::Batch>) -> Result<(Place, Hold), Failure> {
    let status = desk.ask(|hub, user| hub.overview(user))?;
    let batches =
        status.contexts.iter().flat_map(|it| it.holds.iter().map(|hold| (it.place.clone(), hold.clone())));
    let batches = Vec::from_iter(batches);
    let mut fitting = batches.iter().filter(|(_, hold)| wanted.is_none_or(|wanted| wanted == hold.batch));
    match (fitting.next(), fitting.next()) {
        (Some(only), None) => Ok(only.clone()),
        (Some(_), Some(_)) => {
            Err(desk.refusal("several batches are held", "the commands for each are in", "status"))
        }
        _ if batches.is_empty() => {
            Err(desk.refusal("nothing is held", "to take back what was approved, run", "undo"))
        }
        _ => Err(desk.refusal(
            "that batch is no longer held, or has grown",
            "see what waits now with",
            "status",
        )),
    }
}

pub(super) fn approve(desk: &Desk<'_>, arguments: &Batch) -> Result<Ending, Failure> {
    let (place, hold) = held(desk, arguments.batch)?;
    let records = desk.ask(|hub, user| hub.approve(user, hold.batch))?;
    let regret = format!("if this was a mistake, run {}, before that sync or after it", desk.line("undo"));
    desk.tell(
        &Decided::new(Verdict::Approved, place, hold.kind, records),
        vec![desk.sync_next(), regret],
        Ending::InStep,
    )
}

pub(super) fn reject(desk: &Desk<'_>, arguments: &Batch) -> Result<Ending, Failure> {
    let (place, hold) = held(desk, arguments.batch)?;
    let records = desk.ask(|hub, user| hub.reject(user, hold.batch))?;
    desk.tell(
        &Decided::new(Verdict::Rejected, place, hold.kind, records),
        vec![desk.sync_next()],
        Ending::InStep,
    )
}

pub(super) fn resolve(desk: &Desk<'_>, arguments: &Resolve) -> Result<Ending, Failure> {
    let (join, decision) = match arguments {
        Resolve { same: Some(record), .. } => (JoinDecision::Same(*record), Decision::Same),
        Resolve { different: true, .. } => (JoinDecision::Different, Decision::Different),
        Resolve { ignore: true, .. } => (JoinDecision::Ignore, Decision::Ignore),
        Resolve { split: Some(place), what, .. } => {
            let (record, place) = (look::record(desk, what)?, place.as_ref().map(ConnectorName::from));
            let split = desk.pointing_to(&format!("explain {record}"), |hub, user| {
                hub.split(user, record, place.as_ref())
            })?;
            return desk.tell(&split, vec![desk.sync_next()], Ending::InStep);
        }
        Resolve { what, .. } => return bring_back(desk, what),
    };
    let held = look::record(desk, &arguments.what)?;
    desk.ask(|hub, user| hub.settle_join(user, held, join))?;
    desk.tell(&Settled { held, decision }, vec![desk.sync_next()], Ending::InStep)
}

fn bring_back(desk: &Desk<'_>, number: &str) -> Result<Ending, Failure> {
    let id = number.parse().map_err(|error| {
        let why = format!("{error}, and an item needs one of --same, --different, --ignore and --split");
        desk.refusal(why, "the numbers are in", "conflicts")
    })?;
    let diff = desk.pointing_to("conflicts", |hub, user| hub.bring_back(user, id))?;
    let advice = match diff.fields.is_empty() {
        true => vec!["nothing: the record has that value already".to_owned()],
        false => vec![desk.sync_next(), format!("if this was a mistake, run {}", desk.line("undo"))],
    };
    desk.tell(&diff, advice, Ending::InStep)
}
