//! `hubsync duplicates` and `hubsync merge`.

use std::fmt::{self, Display};

use clap::Args;
use hubsync::RecordId;
use hubsync::operator::MergeOptions;
use serde::Serialize;

use super::desk::Desk;
use super::look;
use crate::ending::Ending;
use crate::failure::Failure;
use crate::source::Source;

/// The advice offers to merge all from this score on.
const SAFE_SCORE: f64 = 0.9;

#[derive(Debug, Args)]
pub struct Duplicates {
    /// Only the pairs with this score or a higher one, from 0.5 to 1
    #[arg(long, value_name = "SCORE")]
    above: Option<f64>,
    #[command(flatten)]
    pub source: Source,
}

#[derive(Debug, Args)]
pub struct Merge {
    /// The record to keep, by its id or name. Where the two differ, its values stand
    #[arg(required_unless_present = "above", requires = "spare")]
    kept: Option<String>,
    /// The record that is merged into it, and then removed everywhere
    spare: Option<String>,
    /// Merge every pair with this score or a higher one, from 0.5 to 1
    #[arg(long, value_name = "SCORE", conflicts_with = "kept")]
    above: Option<f64>,
    /// The two are not the same: merge nothing, and never list them again
    #[arg(long, conflicts_with_all = ["above", "dry_run"])]
    different: bool,
    /// Only show what would be merged
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    pub source: Source,
}

#[derive(Serialize)]
struct Apart {
    different: [RecordId; 2],
}

impl Display for Apart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Noted: they are two, and will not be listed again. `undo` does not take this back, but `merge` still takes their ids.")
    }
}

pub(super) fn list(desk: &Desk<'_>, arguments: &Duplicates) -> Result<Ending, Failure> {
    let (mut found, mut advice) = (desk.ask(|hub, user| hub.duplicates(user))?, Vec::new());
    found.pairs.retain(|pair| arguments.above.is_none_or(|least| pair.score >= least));
    if let Some(best) = found.pairs.first() {
        let merge = format!("merge {} {}", best.records[0].record, best.records[1].record);
        advice.push(format!("to merge a pair, name the one to keep first, as in {}", desk.line(&merge)));
        advice.push(format!("if they are two, run {}", desk.line(format_args!("{merge} --different"))));
        if best.score >= SAFE_SCORE {
            let all = desk.line(format_args!("merge --above {SAFE_SCORE} --dry-run"));
            advice.push(format!("to see what merging all the likeliest would do, run {all}"));
        }
    }
    desk.tell(&found, advice, Ending::InStep)
}

pub(super) fn merge(desk: &Desk<'_>, arguments: &Merge) -> Result<Ending, Failure> {
    let (options, words) = match arguments {
        Merge { above: Some(score), .. } => (MergeOptions::above(*score), format!("merge --above {score}")),
        Merge { kept: Some(kept), spare: Some(spare), .. } => {
            let [kept, spare] = [look::record(desk, kept)?, look::record(desk, spare)?];
            if arguments.different {
                desk.pointing_to("duplicates", |hub, user| hub.keep_apart(user, kept, spare))?;
                return desk.tell(&Apart { different: [kept, spare] }, Vec::new(), Ending::InStep);
            }
            (MergeOptions::pair(kept, spare), format!("merge {kept} {spare}"))
        }
        _ => return Err(desk.refusal("name two records, or a score", "see", "duplicates")),
    };
    let merge = desk.pointing_to("duplicates", |hub, user| match arguments.dry_run {
        true => hub.dry_run_merge(user, &options),
        false => hub.merge(user, &options),
    })?;
    let mut advice = match merge.session {
        Some(session) => {
            vec![
                desk.sync_next(),
                format!("if this was a mistake, run {}", desk.line(format_args!("undo {session}"))),
            ]
        }
        None if merge.merged.is_empty() => {
            vec![format!("to see the pairs and their scores, run {}", desk.line("duplicates"))]
        }
        None => vec![format!("to do it, run {}", desk.line(words))],
    };
    if merge.session.is_some() && merge.merged.iter().any(|pair| !pair.lost.is_empty()) {
        advice.push(format!("if you want a value that lost, run {}", desk.line("conflicts")));
    }
    desk.tell(&merge, advice, Ending::attention_if(!merge.left.is_empty()))
}
