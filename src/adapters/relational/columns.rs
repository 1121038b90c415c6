//! How links and their marks are laid out in tables.

use crate::store::{ContextId, LinkIndex, Mark};
use crate::{RecordId, Timestamp};

/// What the table of links holds of one.
pub fn link_columns<'a>(
    link: &LinkIndex<'a>,
) -> (Option<bool>, bool, Option<i64>, &'static str, Option<&'a str>) {
    let (present, linked) = (link.row.map(|_| link.present), link.marks.contains(Mark::Linked));
    (present, linked, link.due.map(Timestamp::as_micros), link.status, link.error)
}

/// The rows of the table of marks. It lacks `Linked`, which is a column of the link.
pub fn mark_rows(marks: &[(ContextId, Mark, RecordId)]) -> impl Iterator<Item = (ContextId, u32, RecordId)> {
    let rare = marks.iter().filter(|(_, mark, _)| *mark != Mark::Linked);
    rare.map(|(context, mark, id)| (*context, mark.bit(), *id))
}
