//! The command on books that are heavy, or are one file.

use std::fs;

use crate::cards::Cards;
use crate::programs::{Cost, Place, Tool};
use crate::table::{Amount, Target, grouped};
use crate::{Fallible, Run};

/// Copies a place that has these cards to a new folder.
fn first_sync(run: &Run, name: &str, source: Place<'_>, cards: &Cards) -> Fallible<Cost> {
    let (copy, state) = (run.directory(&format!("{name}-copy"))?, run.directory(&format!("{name}-state"))?);
    let job = Tool::Hubsync.job(&state, &[source, Place::Folder(&copy)])?;
    let (first, second) = (job.sync()?, job.sync()?);
    cards.check([copy.as_path()])?;
    Ok(Cost { peak_bytes: first.peak_bytes.max(second.peak_bytes), ..first })
}

pub fn run(run: &mut Run) -> Fallible {
    run.table.heading("The command, on books of other shapes");
    let (count, source) = (run.size(2000), run.directory("photos")?);
    let cards = Cards::new(count).photo_bytes(200_000);
    cards.write(&source)?;
    let peak = Amount::Bytes(first_sync(run, "photos", Place::Folder(&source), &cards)?.peak_bytes);
    let work = format!("Peak memory for {} cards with photos of 200 kB", grouped(count));
    run.table.row(work, peak, ("limit", Amount::Bytes(150_000_000)), Target::AtMost(1.0));

    let from_file = |count: usize| {
        let (file, cards) = (run.scratch.join(format!("{count}.vcf")), Cards::new(count));
        fs::write(&file, String::from_iter((0..count).map(|n| cards.card(n))))?;
        first_sync(run, &format!("file-{count}"), Place::Folder(&file), &cards).map(|cost| cost.time)
    };
    let [few, many] = [5000, 50_000].map(|count| run.size(count));
    let (short, long) = (from_file(few)?, from_file(many)?);
    let work = format!("First sync from one file of {} cards", grouped(many));
    run.table.row(work, long, (format!("of {}", grouped(few)), short), Target::AtMost(11.0));
    Ok(())
}
