//! A host's own structs, to and from records.

use std::collections::BTreeMap;

use chrono::{FixedOffset, NaiveDate, NaiveDateTime, Utc};
use hubsync::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::team::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Open,
    Lost { to: String },
    Won(u32),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Place {
    city: String,
    floor: Option<i8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Deal {
    id: uuid::Uuid,
    title: String,
    chance: f64,
    price: Decimal,
    large: u64,
    day: NaiveDate,
    made: chrono::DateTime<Utc>,
    local: NaiveDateTime,
    abroad: chrono::DateTime<FixedOffset>,
    stages: Vec<Stage>,
    place: Option<Place>,
    scores: Vec<Option<f32>>,
    logo: Vec<u8>,
    custom: serde_json::Value,
    labels: BTreeMap<String, String>,
    parent: Option<Reference>,
}

fn deal() -> Deal {
    Deal {
        id: uuid::Uuid::from_u128(7),
        title: "2030-01-31".into(),
        chance: 0.1,
        price: "19.90".parse().unwrap(),
        large: u64::MAX,
        day: "2030-01-31".parse().unwrap(),
        made: "2030-01-31T09:00:00.25Z".parse().unwrap(),
        local: "2030-01-31T09:00:00".parse().unwrap(),
        abroad: "2030-01-31T09:00:00+05:30".parse().unwrap(),
        stages: vec![Stage::Open, Stage::Lost { to: "Acme".into() }, Stage::Won(3)],
        place: Some(Place { city: "Turin".into(), floor: None }),
        scores: vec![Some(1.0), None],
        logo: vec![0, 255],
        custom: json!({ "size": 1.5, "whole": 2.0, "none": null, "list": [1, "a", { "b": true }] }),
        labels: [("Tier".into(), "gold".into()), ("tier".into(), "lead".into())].into(),
        parent: None,
    }
}

#[test]
fn every_kind_of_field_comes_back_as_it_was_and_is_a_value_of_its_kind() {
    let deal = Deal { parent: Some(Reference::Row("9".into())), ..deal() };
    let record = Record::from_typed(&deal).unwrap();
    assert_eq!(record.to_typed::<Deal>().unwrap(), deal);
    assert_eq!(record.get("title"), Some(&"2030-01-31".into()));
    assert_eq!(record.get("day"), Some(&deal.day.into()));
    assert_eq!(record.get("parent"), Some(&Value::reference("9")));
    assert!(
        matches!(record.get("made"), Some(Value::DateTime(_)))
            && matches!(record.get("chance"), Some(Value::Decimal(_)))
    );
}

#[test]
fn what_does_not_fit_is_an_error_that_names_the_field() {
    let record = Record::from_typed(&deal()).unwrap();
    let error = |record: Record| record.to_typed::<Deal>().unwrap_err().to_string();
    assert!(error(record.clone().with("place", Record::new().with("floor", 300))).contains("place.floor"));
    assert!(error(record.iter().filter(|(name, _)| *name != "chance").collect()).contains("chance"));
    assert!(
        Record::from_typed(&Deal { chance: f64::NAN, ..deal() }).unwrap_err().to_string().contains("chance")
    );
    assert!(Record::from_typed(&3).is_err());
}

#[test]
fn a_card_fills_a_struct_although_it_has_labels_and_lacks_fields() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Contact {
        full_name: String,
        emails: Vec<String>,
        phones: Vec<String>,
        note: String,
    }
    let Contact { full_name, emails, phones, note } = person("Ada").to_typed().unwrap();
    assert_eq!(
        (&*full_name, emails, phones.len(), &*note),
        ("Ada", vec!["ada@example.org".to_owned()], 0, "")
    );
}

#[test]
fn maps_and_json_merge_key_by_key() {
    let team = Team::of(Domain::new("deals").fields_of::<Deal>(), Binding::shared);
    let put = |folder: memory::MemoryFolder, change: &dyn Fn(&mut Deal)| {
        let (id, fields) = folder.rows().remove(0);
        let mut deal = fields.to_typed().unwrap();
        change(&mut deal);
        folder.put(id, Record::from_typed(&deal).unwrap());
    };
    let ours = |deal: &mut Deal| (deal.custom["size"], _) = (json!(2), deal.labels.remove("tier"));
    let theirs = |deal: &mut Deal| {
        (deal.custom["new"], _) = (json!([]), deal.labels.insert("Tier".into(), "tin".into()))
    };
    team.crm().add(Record::from_typed(&deal()).unwrap());
    put(team.settle().phone("ada"), &ours);
    put(team.phone("bob"), &theirs);
    let mut both = deal();
    ours(&mut both);
    theirs(&mut both);
    let in_hub = team.settle().hub.records("ada", "deals").next().unwrap().unwrap().1;
    for fields in [in_hub, team.crm().rows().remove(0).1, team.phone("cy").rows().remove(0).1] {
        assert_eq!(fields.to_typed::<Deal>().unwrap(), both);
    }
    assert!(USERS.iter().all(|user| team.hub.conflicts(*user, 1).unwrap().conflicts.is_empty()));
}

#[test]
fn a_field_that_is_declared_a_map_later_keeps_its_values() {
    let team = Team::of(Domain::new("deals"), |binding| binding);
    team.crm().add(Record::from_typed(&deal()).unwrap());
    team.sync("ada");
    let builder = Hub::builder(team.store.clone())
        .clock(team.clock.clone())
        .domain(Domain::new("deals").fields_of::<Deal>());
    let hub =
        builder.connector("crm", team.crm.clone()).connector("phone", team.phone.clone()).build().unwrap();
    assert!(hub.sync("ada").unwrap().is_quiet());
    assert_eq!(hub.records("ada", "deals").next().unwrap().unwrap().1.to_typed::<Deal>().unwrap(), deal());
}

#[test]
fn a_struct_that_makes_no_record_holds_up_no_other() {
    let broken = Deal { chance: f64::NAN, ..deal() };
    let page = Page::typed([("1", &broken), ("2", &deal())]);
    assert_eq!(page.rows, [Listed::Id("1".into(), None), Row::typed("2", &deal()).unwrap().into()]);
    assert!(matches!(Read::typed("1", Some(&broken)), Read::Unreadable(why) if why.contains("chance")));
    assert_eq!(Read::typed("3", None::<Deal>), Read::Absent);
}

#[test]
fn decimals_and_references_are_read_as_other_systems_and_tagged_enums_give_them() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Line {
        Item { price: Decimal, product: Reference },
    }
    for price in ["19.90", "19.5", "5"] {
        let line = Line::Item { price: price.parse().unwrap(), product: Reference::Row("9".into()) };
        assert_eq!(Record::from_typed(&line).unwrap().to_typed::<Line>().unwrap(), line);
    }
    let record = Record::from_typed(&deal()).unwrap();
    assert_eq!(record.with("price", "19.90").to_typed::<Deal>().unwrap(), deal());
}
