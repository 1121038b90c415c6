//! What a third system adds to the state. A copy of the records would grow with their size.

use crate::cards::Cards;
use crate::folders::paths;
use crate::programs::{Place, Tool};
use crate::table::{Amount, Target, grouped};
use crate::{Fallible, Run};

/// What the third folder adds, and the cards' bytes.
fn third_folder(run: &Run, name: &str, cards: &Cards) -> Fallible<(Amount, Amount)> {
    let directory = |part| run.directory(&format!("{name}-{part}"));
    let (state, folders) = (directory("state")?, [directory("a")?, directory("b")?, directory("c")?]);
    let (bytes, places) = (cards.write(&folders[0])?, folders.each_ref().map(|path| Place::Folder(path)));
    let settled = |places| -> Fallible<u64> {
        let job = Tool::Hubsync.job(&state, places)?;
        job.sync().and_then(|_| job.sync()).and_then(|_| job.state_bytes())
    };
    let (two, three) = (settled(&places[..2])?, settled(&places)?);
    cards.check(paths(&folders))?;
    Ok((Amount::Bytes(three.saturating_sub(two)), Amount::Bytes(bytes)))
}

pub fn run(run: &mut Run) -> Fallible {
    let count = run.size(10_000);
    run.table.heading(format_args!("State that a third folder adds, {} cards", grouped(count)));
    let (added, bytes) = third_folder(run, "usual", &Cards::new(count))?;
    run.table.row("Usual cards", added, ("the cards", bytes), Target::None);
    let (added, bytes) = third_folder(run, "long", &Cards::new(count).note_words(750))?;
    run.table.row("Cards ten times as long", added, ("the cards", bytes), Target::Under(0.2));
    Ok(())
}
