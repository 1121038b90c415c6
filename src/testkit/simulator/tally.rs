//! How often each fault and each rule was reached.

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
    DeletesDecided "settle: held deletes approved or rejected",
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

/// How many histories reached each fault and each rule. Print it for a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    histories: u64,
    counts: [u64; NAMES.len()],
}

impl Default for Tally {
    fn default() -> Self {
        Self { histories: 0, counts: [0; NAMES.len()] }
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
        self.counts.iter_mut().zip(other.counts).for_each(|(count, more)| *count += more);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>9}  histories, of which reached:", self.histories)?;
        self.iter().try_for_each(|(name, count)| write!(f, "\n{count:>9}  {name}"))
    }
}
