//! Clauses about finding entries.

use super::StoreFixture;
use super::samples::{AWKWARD, BOOK, CRM, PHONE, entry, id, link, rowless, time};
use crate::store::{CollectionId, Key, Lookup, Mark};
use crate::testkit::conformance::suite::{Checked, same};
use crate::{RowId, Version};

/// An entry whose id has its top bit set, and so sorts first if bytes are taken as signed.
const HIGH: u32 = 0x8000_0000;
const ALL: usize = usize::MAX;

pub(super) fn entries_are_found_by_id(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin_with([HIGH, 2, 1, 3].map(|n| entry(n).build()))?;
    fixture.finds(&lease, Lookup::Ids(&[HIGH, 3, 9, 1, 3].map(id)), &[1, 3, HIGH])?;
    fixture.finds(&lease, Lookup::Ids(&[]), &[])
}

pub(super) fn entries_are_found_by_row_present_or_not(fixture: &StoreFixture) -> Checked {
    let links = [link(CRM, "b"), link(CRM, AWKWARD).gone(), link(PHONE, "b"), link(CRM, "B"), link(CRM, "")];
    let lease = fixture.begin_with((1..).zip(links).map(|(n, link)| entry(n).link(link).build()))?;
    let rows = ["", AWKWARD, "b", "none", "b"].map(RowId::from);
    fixture.finds(&lease, Lookup::Rows { context: CRM, rows: &rows }, &[1, 2, 5])?;
    fixture.finds(&lease, Lookup::Rows { context: CRM, rows: &[] }, &[])
}

pub(super) fn each_key_finds_its_first_entries(fixture: &StoreFixture) -> Checked {
    let (low, high) = (i64::MIN, i64::MAX);
    let keys: [&[i64]; 5] = [&[low], &[low, high], &[low], &[high], &[high, 0]];
    let lease = fixture.begin_with((1..6).zip(keys).rev().map(|(n, keys)| entry(n).keys(keys).build()))?;
    let keys = &[high, low, 7, high].map(Key);
    fixture.finds(&lease, Lookup::Keys { keys, lacking: None, limit_each: 2 }, &[1, 2, 4])?;
    fixture.finds(&lease, Lookup::Keys { keys, lacking: None, limit_each: ALL }, &[1, 2, 3, 4, 5])?;
    fixture.finds(&lease, Lookup::Keys { keys: &[], lacking: None, limit_each: 2 }, &[])
}

pub(super) fn entries_present_in_a_context_are_left_out_before_the_limit(fixture: &StoreFixture) -> Checked {
    let links = [
        link(CRM, "a"),
        link(CRM, "b"),
        link(CRM, "c").gone(),
        rowless(CRM),
        link(PHONE, "a"),
        rowless(PHONE),
    ];
    let lease =
        fixture.begin_with((1..).zip(links).map(|(n, link)| entry(n).keys(&[1]).link(link).build()))?;
    fixture.finds(&lease, Lookup::Keys { keys: &[Key(1)], lacking: Some(CRM), limit_each: 3 }, &[3, 4, 5])
}

pub(super) fn entries_that_refer_to_a_key_are_paged(fixture: &StoreFixture) -> Checked {
    let references: [&[i64]; 5] = [&[2], &[1, 2], &[3], &[1], &[2]];
    let entries = (1..).zip(references).map(|(n, keys)| entry(n).keys(&[1]).references(keys).build());
    let (lease, keys) = (fixture.begin_with(entries)?, &[1, 2, 1].map(Key));
    fixture.finds(&lease, Lookup::Referring { keys, after: None, limit: 3 }, &[1, 2, 4])?;
    fixture.finds(&lease, Lookup::Referring { keys, after: Some(id(2)), limit: ALL }, &[4, 5])
}

pub(super) fn links_are_paged_by_every_mark(fixture: &StoreFixture) -> Checked {
    let marks = || (1..).map(|n| n * 10).zip(Mark::ALL.iter().copied());
    let entries = marks().flat_map(|(first, mark)| {
        (first..).zip([CRM, PHONE, CRM, CRM]).map(move |(n, context)| {
            entry(n).link(link(context, &format!("row {}", 1000 - n)).marked(mark)).build()
        })
    });
    let lease = fixture.begin_with(entries)?;
    marks().try_for_each(|(n, mark)| {
        fixture.finds(&lease, Lookup::Marked { context: CRM, mark, after: None, limit: 2 }, &[n, n + 2])?;
        fixture.finds(
            &lease,
            Lookup::Marked { context: CRM, mark, after: Some(id(n + 2)), limit: 1 },
            &[n + 3],
        )
    })
}

pub(super) fn links_are_counted_by_mark(fixture: &StoreFixture) -> Checked {
    let links = [
        link(CRM, "a"),
        link(CRM, "b").marked(Mark::Failing).marked(Mark::EchoPending),
        link(CRM, "c").marked(Mark::Failing).marked(Mark::Held),
        link(PHONE, "d").marked(Mark::Failing),
        rowless(CRM),
    ];
    let lease = fixture.begin_with((1..).zip(links).map(|(n, link)| entry(n).link(link).build()))?;
    Mark::ALL.iter().try_for_each(|&mark| {
        let expected = match mark {
            Mark::Linked | Mark::Failing => 2,
            Mark::EchoPending | Mark::Held => 1,
            _ => 0,
        };
        same(&format!("the count of {mark:?}"), fixture.store.count(&lease.user, CRM, mark)?, expected)
    })
}

pub(super) fn due_links_are_paged_by_time_and_then_id(fixture: &StoreFixture) -> Checked {
    let due = |micros| rowless(CRM).due(micros);
    let links = [due(20), due(10), due(0), due(10), due(21), rowless(CRM), rowless(PHONE).due(1), due(-5)];
    let lease = fixture.begin_with((1..).zip(links).map(|(n, link)| entry(n).link(link).build()))?;
    let page = |after, limit| Lookup::Due { context: CRM, by: time(20), after, limit };
    fixture.finds(&lease, page(None, 3), &[8, 3, 2])?;
    let all = Lookup::Due { context: CRM, by: time(i64::MAX), after: None, limit: ALL };
    fixture.finds(&lease, all, &[8, 3, 2, 4, 1, 5])?;
    fixture.finds(&lease, page(Some((time(10), id(2))), ALL), &[4, 1])
}

pub(super) fn a_collection_is_paged_by_id(fixture: &StoreFixture) -> Checked {
    let entries = [entry(HIGH), entry(3), entry(2).collection(CollectionId(7)), entry(1), entry(0)];
    let lease = fixture.begin_with(entries.map(|entry| entry.build()))?;
    let page = |after, limit| Lookup::Collection { collection: BOOK, after, limit };
    fixture.finds(&lease, page(None, 3), &[0, 1, 3])?;
    fixture.finds(&lease, page(Some(id(1)), ALL), &[3, HIGH])?;
    fixture.finds(&lease, page(None, 0), &[])
}

pub(super) fn present_rows_are_paged_in_byte_order_with_their_versions(fixture: &StoreFixture) -> Checked {
    let links = [
        link(CRM, "é").version("007"),
        link(CRM, "a").version("2").marked(Mark::EchoPending),
        link(CRM, "Z").version(AWKWARD),
        link(CRM, "9").gone(),
        link(CRM, "10"),
        link(CRM, "").version(""),
        link(PHONE, "b"),
        rowless(CRM),
    ];
    let lease = fixture.begin_with((1..).zip(links).map(|(n, link)| entry(n).link(link).build()))?;
    let row = |id: &str, version: Option<&str>| (RowId::from(id), version.map(Version::from));
    let first = fixture.store.rows(&lease.user, CRM, None, 3)?;
    same("the first page", first, [row("", Some("")), row("10", None), row("Z", Some(AWKWARD))])?;
    let rest = fixture.store.rows(&lease.user, CRM, Some(&"Z".into()), ALL)?;
    same("the rest", rest, [row("a", None), row("é", Some("007"))])
}

/// Longer than the lists of parameters that databases take.
pub(super) fn a_look_up_may_name_very_many_things(fixture: &StoreFixture) -> Checked {
    const MANY: u32 = 70_000;
    let numbers = [0, MANY / 2, MANY - 1];
    let lease = fixture.begin_with(numbers.map(|n| {
        entry(n).keys(&[n.into()]).references(&[n.into()]).link(link(CRM, &n.to_string())).build()
    }))?;
    let ids: Vec<_> = (0..MANY).rev().map(id).collect();
    let rows: Vec<RowId> = (0..MANY).rev().map(|n| n.to_string().into()).collect();
    let keys: Vec<_> = (0..MANY).rev().map(|n| Key(n.into())).collect();
    [
        Lookup::Ids(&ids),
        Lookup::Rows { context: CRM, rows: &rows },
        Lookup::Keys { keys: &keys, lacking: Some(PHONE), limit_each: 1 },
        Lookup::Referring { keys: &keys, after: None, limit: 10 },
    ]
    .into_iter()
    .try_for_each(|lookup| fixture.finds(&lease, lookup, &numbers))
}
