//! How often each fault and each rule was reached, and how many edits the oracle checked.

use std::fmt;

macro_rules! marks {
    ($($name:ident $text:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Reached { $($name,)* }

        const NAMES: &[&str] = &[$($text,)*];
    };
}

marks! {
    Edit "user: edit",
    Create "user: create",
    Revert "user: revert",
    Delete "user: delete",
    Restore "user: restore",
    NewId "user: row given a new id",
    EditBetweenCalls "user: acted between two calls",
    CrashBeforeCommit "fault: crash before a commit",
    CrashAfterCommit "fault: crash after a commit",
    CommitFails "fault: commit fails",
    CommitReplyLost "fault: commit's reply is lost",
    CallFails "fault: call fails",
    WriteLost "fault: write is lost",
    WriteUnanswered "fault: write is unanswered",
    WriteLate "fault: write lands late",
    CreateTooLate "fault: create lands after its window",
    Throttled "fault: write is throttled",
    CursorExpired "fault: cursor expires",
    LogPruned "fault: feed drops changes",
    LogReplayed "fault: log replays",
    SystemDown "fault: system is down",
    StateLost "fault: state is lost",
    StateRolledBack "fault: state is restored from a backup",
    LeaseLost "fault: lease is lost to a second engine",
    Reconfigured "fault: configuration changes",
    Emptied "accident: a system is emptied",
    RolledBack "accident: a system is restored from a backup",
    Cleared "accident: a field is cleared in every row",
    Shuffled "accident: keys change places",
    Sliced "set-up: sessions in time slices",
    Overlapped "set-up: contexts side by side",
    Mapped "set-up: a system with a mapping",
    Neighbours "set-up: a second collection",
    DeltaView "source: delta view polled",
    ModifiedSince "source: modified-since polled",
    PagedExtract "extract: in several pages",
    Rescan "extract: full scan after the first",
    LogEntry "extract: log entry names a row to read",
    EditOfDamagedRow "extract: edit of a row that its system had damaged",
    Conflict "extract: conflict",
    Unreadable "extract: unreadable row",
    Echo "echo: dropped",
    ReadBack "echo: write read back",
    SilentRevert "echo: revert that the feed leaves out",
    SetAside "echo: value set aside",
    Joined "join: row joined",
    JoinHeld "join: row held",
    JoinMerged "join: values merged without a base",
    DeleteTaken "settle: delete taken",
    DeleteBeaten "settle: edit beats delete",
    DeletesHeld "settle: deletes held",
    ChangesHeld "settle: clears or a rollback held",
    HoldDecided "settle: a hold approved or rejected",
    DeleteWaited "settle: deleted record waited for a link",
    OthersWentAhead "push: others go ahead of a failed context",
    Mismatch "push: version mismatch",
    CreateInDoubt "push: create left in doubt",
    Rejected "push: write rejected",
    Filtered "filter: row kept out or link paused",
    Retracted "filter: copy retracted",
    UntakenEdit "one-way: edit not taken",
    Mirrored "one-way: edit reverted",
    OwnerDeleted "one-way: delete by the owner of existence",
}

/// Why no engine could be held to an edit. Each has a line in `docs/promises.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    Invisible,
    Raced,
    OrderUnseen,
    Tangled,
    Respelt,
    StateLost,
}

const EXCUSES: [&str; 6] = [
    "left its row as the hub last knew it",
    "raced a write that has no precondition",
    "was seen before an earlier edit that could have followed it",
    "is of a person with two rows in one system, and no value was lost",
    "is of an element whose respelling the hub met with no base",
    "was a clear or a delete when the state was lost",
];

/// How many histories reached each fault and each rule, and how many of their edits were checked. Print it for a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    histories: u64,
    counts: [u64; NAMES.len()],
    checked: u64,
    excused: [u64; EXCUSES.len()],
    /// Those of the excused that were lost, or that the oracle did not look at.
    needed: [u64; EXCUSES.len()],
}

impl Default for Tally {
    fn default() -> Self {
        Self { histories: 0, counts: [0; NAMES.len()], checked: 0, excused: [0; _], needed: [0; _] }
    }
}

impl Tally {
    pub(super) fn of_one_history() -> Self {
        Self { histories: 1, ..Self::default() }
    }

    pub(super) fn reach(&mut self, what: Reached) {
        self.counts[what as usize] = 1;
    }

    pub(super) fn reach_if(&mut self, condition: bool, what: Reached) {
        if condition {
            self.reach(what);
        }
    }

    /// An edit that has an excuse counts as excused, even if it was kept: it could not have failed.
    pub(super) fn count_edit(&mut self, excuse: Option<Excuse>, was_needed: bool) {
        let Some(excuse) = excuse else { return self.checked += 1 };
        self.excused[excuse as usize] += 1;
        self.needed[excuse as usize] += u64::from(was_needed);
    }

    /// How many users' edits the oracle held the engine to. An edit is one cell's value, a create or a delete.
    pub fn checked_edits(&self) -> u64 {
        self.checked
    }

    /// Each reason for which the oracle excuses an edit, with the number that it excused.
    pub fn excused_edits(&self) -> impl Iterator<Item = (&'static str, u64)> {
        EXCUSES.iter().copied().zip(self.excused)
    }

    /// How many histories it covers.
    pub fn histories(&self) -> u64 {
        self.histories
    }

    /// Each fault and rule, with the number of histories that reached it.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> {
        NAMES.iter().copied().zip(self.counts)
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.histories += other.histories;
        self.checked += other.checked;
        let ours = self.counts.iter_mut().chain(&mut self.excused).chain(&mut self.needed);
        let theirs = other.counts.into_iter().chain(other.excused).chain(other.needed);
        ours.zip(theirs).for_each(|(count, more)| *count += more);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>9}  histories, of which reached:", self.histories)?;
        self.iter().try_for_each(|(name, count)| write!(f, "\n{count:>9}  {name}"))?;
        let edits = self.checked + self.excused.iter().sum::<u64>();
        let share = |count: u64| count as f64 * 100.0 / edits.max(1) as f64;
        write!(
            f,
            "\n\n{edits:>9}  edits, of which:\n{:>9}  {:4.1}% were checked",
            self.checked,
            share(self.checked)
        )?;
        self.excused_edits().zip(self.needed).try_for_each(|((reason, count), needed)| {
            write!(f, "\n{count:>9}  {:4.1}% excused, {needed} of them of need: {reason}", share(count))
        })
    }
}
