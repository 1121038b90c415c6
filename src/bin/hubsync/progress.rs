//! A progress bar, which shows only on a terminal.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hubsync::SyncOptions;
use hubsync::report::{Phase, Progress};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The bar is cleared when the options are dropped.
pub fn shown(options: SyncOptions) -> SyncOptions {
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    if bar.is_hidden() {
        return options;
    }
    let style =
        |template| ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let (counting, filling) =
        (style("{spinner} {msg} {human_pos}"), style("{spinner} {msg} {wide_bar} {human_pos}"));
    bar.set_style(style("{spinner} starting"));
    bar.enable_steady_tick(Duration::from_millis(100));
    // No one knows how much there is to read. What was read is a fair guess at the rest.
    let most_read = AtomicU64::new(0);
    options.on_progress(move |&Progress { domain, connector, phase, rows, .. }| {
        let (verb, style) = match phase {
            Phase::Extract => ("reading", &counting),
            Phase::Push => ("writing", &filling),
            _ => ("matching", &filling),
        };
        bar.set_style(style.clone());
        bar.set_length(most_read.fetch_max(rows, Ordering::Relaxed).max(rows));
        bar.set_position(rows);
        bar.set_message(format!("{verb} {domain}/{connector}"));
    })
}
