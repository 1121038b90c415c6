//! Syncs a struct of ten fields between two tables. `deals.rs` has the struct and its whole connector.
//!
//! ```text
//! cargo run --example typed_records
//! ```

#![allow(clippy::disallowed_macros, reason = "the story goes to standard output")]

mod deals;

use std::error::Error;
use std::sync::Arc;

use deals::{Deal, Deals};
use hubsync::config::{ElementKey, Field, JoinKey};
use hubsync::{Domain, Hub, MemoryStore, User};

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Fallible {
    println!("{:#?}", edit_on_both_sides()?);
    Ok(())
}

/// Returns the deal as the hub and then each table has it.
fn edit_on_both_sides() -> Fallible<[Deal; 3]> {
    // Only the fields with a rule of their own are named. `custom` is a map, and so merges key by key.
    let domain = Domain::new("deals").field("tags", Field::set(ElementKey::Text)).fields_of::<Deal>();
    let (sales, billing) = (Arc::new(Deals::default()), Arc::new(Deals::default()));
    let hub = Hub::builder(MemoryStore::new())
        .domain(domain.key(JoinKey::new(["code"])).described_by(["title"]))
        .connector("sales", sales.clone())
        .connector("billing", billing.clone())
        .build()?;
    hub.add_user(User::new("ada").account("sales", "ada").account("billing", "ada"))?;

    sales.0.lock().map_err(|_| "poisoned")?.insert("1".into(), first_deal()?);
    println!("{}", hub.sync("ada")?);

    edit(&sales, |deal| {
        deal.chance = 0.9;
        deal.custom.insert("region".into(), "north".into());
    })?;
    edit(&billing, |deal| {
        deal.is_signed = true;
        deal.custom.insert("terms".into(), "30 days".into());
    })?;
    println!("{}", hub.sync("ada")?);

    let (_, merged) = hub.records("ada", "deals").next().ok_or("the hub has no deal")??;
    Ok([merged.to_typed()?, edit(&sales, |_| ())?, edit(&billing, |_| ())?])
}

fn first_deal() -> Fallible<Deal> {
    Ok(Deal {
        code: "0b7e6c1a-3f52-4d08-9a41-7c5de2f81b36".parse()?,
        title: "Difference engine".into(),
        price: "17470.00".parse()?,
        chance: 0.25,
        seats: 3,
        is_signed: false,
        opened: "2030-01-31T09:00:00Z".parse()?,
        due: None,
        tags: vec!["hardware".into()],
        custom: [("source".into(), "lecture".into())].into(),
    })
}

/// Changes a table's only deal, as its own application would.
fn edit(table: &Deals, change: impl FnOnce(&mut Deal)) -> Fallible<Deal> {
    let mut deals = table.0.lock().map_err(|_| "poisoned")?;
    let deal = deals.values_mut().next().ok_or("the table has no deal")?;
    change(deal);
    Ok(deal.clone())
}

#[test]
fn both_sides_edits_are_everywhere() -> Fallible {
    let [merged, sales, billing] = edit_on_both_sides()?;
    assert_eq!((merged.chance, merged.is_signed, merged.custom.len()), (0.9, true, 3));
    assert_eq!([&sales, &billing], [&merged; 2]);
    Ok(())
}
