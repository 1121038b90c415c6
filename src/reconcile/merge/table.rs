//! The one table that merges a cell, be it a single field, a group or an element, in an edit or in a join.

use crate::reconcile::values::damage;
use crate::record::Value;

/// What is known of a cell from before the row was read.
#[derive(Clone, Copy, Debug)]
pub enum Base<'a> {
    /// Row and hub last agreed on this value, and a user has since edited the row.
    Known(Option<&'a Value>),
    /// The same, but another user has changed the hub's value since, even if they then changed it back.
    Contested(Option<&'a Value>),
    /// The two have never been compared, as in a join.
    Unknown,
    /// The row's value is older than a clear that its user was never shown.
    Cleared,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No user's value is lost.
    Plain(Choice),
    /// One value loses, which the journal and the report show.
    Conflict(Judge),
}

/// The hub's value from now on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    Keep,
    Take,
    /// The parts of both.
    Blend(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judge {
    Policy,
    RowWins,
    HubWins,
}

pub fn merge_cell(base: Base<'_>, hub: Option<&Value>, row: Option<&Value>) -> Verdict {
    use Verdict::{Conflict, Plain};
    let is_blank = |value: Option<&Value>| value.is_none_or(Value::is_blank);
    match base {
        Base::Cleared => Conflict(Judge::HubWins),
        _ if row == hub => Plain(Choice::Keep),

        Base::Known(agreed) if hub == agreed => Plain(Choice::Take),
        // The other user took their change back, so the row's edit is the only one left to keep.
        Base::Contested(agreed) if hub == agreed => Conflict(Judge::RowWins),
        Base::Known(_) | Base::Contested(_) if is_blank(hub) && is_blank(row) => Plain(Choice::Keep),
        Base::Known(_) | Base::Contested(_) => Conflict(Judge::Policy),

        // Without a base, a blank is no edit: the row may never have had the value.
        Base::Unknown if is_blank(row) => Plain(Choice::Keep),
        Base::Unknown => match hub.zip(row).map(|(hub, row)| damage::blend(hub, row)) {
            None => Plain(Choice::Take),
            Some(Some(both)) => Plain(Choice::Blend(both)),
            Some(None) => Conflict(Judge::Policy),
        },
    }
}

impl Choice {
    pub fn of(self, hub: Option<&Value>, row: Option<&Value>) -> Option<Value> {
        match self {
            Self::Keep => hub.cloned(),
            Self::Take => row.cloned(),
            Self::Blend(both) => Some(both),
        }
    }
}
