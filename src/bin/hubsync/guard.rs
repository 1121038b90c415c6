//! The flags for the guard's limits, and what to say about a hold.

use clap::Args;
use hubsync::config::Settings;
use hubsync::report::{Hold, HoldKind};

use crate::span::Span;

/// Each stands for the setting of its name, in this run only.
#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Limits of what is held as an accident")]
pub struct Limits {
    /// Hold more deletes than this in one sync [default: 500]
    #[arg(long, value_name = "N")]
    hold_deletes_over: Option<u64>,
    /// Hold a place that had this many records or more, and is empty [default: 2]
    #[arg(long, value_name = "N")]
    hold_emptied_from: Option<u64>,
    /// Hold this many deletes or more, if they reach --hold-share-over [default: 5]
    #[arg(long, value_name = "N")]
    hold_share_from: Option<u64>,
    /// That share of the place's records [default: 50]
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u64).range(..=100))]
    hold_share_over: Option<u64>,
    /// Hold this many deletes or more, if they exceed --hold-bulk-over [default: 10]
    #[arg(long, value_name = "N")]
    hold_bulk_from: Option<u64>,
    /// That share of the place's records [default: 10]
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u64).range(..=100))]
    hold_bulk_over: Option<u64>,
    /// Whether the same shares hold records that lose one field [default: true]
    #[arg(long, value_name = "BOOL")]
    hold_clears: Option<bool>,
    /// Hold names, addresses or numbers that change places among this many records [default: 5]
    #[arg(long, value_name = "N")]
    hold_shuffle_from: Option<u64>,
    /// Hold a place that goes back to an earlier state in this many records [default: 3]
    #[arg(long, value_name = "N")]
    hold_rollback_from: Option<u64>,
    /// Count deletes and clears together over this time [default: 1d]
    #[arg(long, value_name = "TIME")]
    hold_window: Option<Span>,
}

impl Limits {
    /// `settings`, with the limits that were given in place of its own.
    pub fn over(&self, mut settings: Settings) -> Settings {
        let numbers = [
            (self.hold_deletes_over, &mut settings.hold_deletes_over),
            (self.hold_emptied_from, &mut settings.hold_emptied_from),
            (self.hold_share_from, &mut settings.hold_share_from),
            (self.hold_share_over, &mut settings.hold_share_over),
            (self.hold_bulk_from, &mut settings.hold_bulk_from),
            (self.hold_bulk_over, &mut settings.hold_bulk_over),
            (self.hold_shuffle_from, &mut settings.hold_shuffle_from),
            (self.hold_rollback_from, &mut settings.hold_rollback_from),
        ];
        for (given, setting) in numbers {
            *setting = given.unwrap_or(*setting);
        }
        settings.hold_clears = self.hold_clears.unwrap_or(settings.hold_clears);
        settings.hold_window = self.hold_window.as_ref().map_or(settings.hold_window, |span| span.0);
        settings
    }

    /// The flags that give them again, each after a space.
    pub fn flags(&self) -> String {
        let number = |given: Option<u64>| given.map(|number| number.to_string());
        let flags = [
            ("deletes-over", number(self.hold_deletes_over)),
            ("emptied-from", number(self.hold_emptied_from)),
            ("share-from", number(self.hold_share_from)),
            ("share-over", number(self.hold_share_over)),
            ("bulk-from", number(self.hold_bulk_from)),
            ("bulk-over", number(self.hold_bulk_over)),
            ("clears", self.hold_clears.map(|given| given.to_string())),
            ("shuffle-from", number(self.hold_shuffle_from)),
            ("rollback-from", number(self.hold_rollback_from)),
            ("window", self.hold_window.map(|span| format!("{}s", span.0.as_secs()))),
        ];
        flags.into_iter().filter_map(|(name, value)| Some(format!(" --hold-{name} {}", value?))).collect()
    }
}

/// Says that a hold's changes are held.
pub fn what_is_held(hold: &Hold) -> String {
    match (hold.kind, hold.records.count) {
        (HoldKind::Vanished, _) => "a collection is gone, and its removal is held".into(),
        (HoldKind::Deletes, count) => format!("{count} deletes are held"),
        (_, count) => format!("{count} changes are held"),
    }
}

/// What rejecting a hold is for. `them` is what to call its records.
pub fn rejection(hold: &Hold, them: &str) -> String {
    format!("to put {} back", if hold.kind == HoldKind::Vanished { "it" } else { them })
}

/// What approving a hold is for.
pub fn approval(hold: &Hold) -> &'static str {
    match hold.kind {
        HoldKind::Vanished => "to remove it everywhere, with all that is in it",
        HoldKind::Deletes => "to delete them everywhere",
        _ => "to make these changes everywhere",
    }
}
