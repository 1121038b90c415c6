//! Values, records, names and times.

use std::error::Error;
use std::time::Duration;

use hubsync::chrono::{self, FixedOffset, NaiveDate};
use hubsync::{
    Bytes, CreateKey, DateTime, Decimal, FieldName, ParseValueError, Patch, Record, RecordId, Reference,
    RowId, SessionId, Timestamp, Value, Zone,
};
use serde_json::json;

#[test]
fn every_kind_of_value_keeps_its_serde_form() -> Result<(), Box<dyn Error>> {
    let day = NaiveDate::from_ymd_opt(2030, 1, 31).unwrap();
    let nine = |zone| DateTime::new(day.and_hms_opt(9, 0, 0).unwrap(), zone);
    let zones = [
        Zone::Floating,
        Zone::Utc,
        Zone::Offset(FixedOffset::east_opt(3600).unwrap()),
        Zone::Named("Europe/Berlin".into()),
    ];
    let record = Record::from([("text", "a")])
        .with("integer", 7)
        .with("decimal", "1.50".parse::<Decimal>()?)
        .with("boolean", true)
        .with("date", day)
        .with("times", Value::list(zones.map(nine)))
        .with("bytes", Bytes::from(vec![0, 255]))
        .with("structure", Value::labelled("ada@example.org", "home"))
        .with("row", Value::reference("7"))
        .with("record", Reference::Record(RecordId::from_bytes([0; 16])));
    let form = json!({
        "text": "a", "integer": 7, "decimal": { "$decimal": "1.50" }, "boolean": true,
        "date": { "$date": "2030-01-31" }, "bytes": { "$bytes": "AP8=" },
        "times": [
            { "$time": "2030-01-31T09:00:00" }, { "$time": "2030-01-31T09:00:00Z" },
            { "$time": "2030-01-31T09:00:00+01:00" }, { "$time": "2030-01-31T09:00:00[Europe/Berlin]" },
        ],
        "structure": { "value": "ada@example.org", "label": "home" },
        "row": { "$row": "7" }, "record": { "$record": "00000000-0000-0000-0000-000000000000" },
    });
    assert_eq!(json!(record), form);
    assert_eq!(serde_json::from_value::<Record>(form)?, record);

    let email = record.get("structure").unwrap();
    assert_eq!(
        (email.unlabelled().as_text(), email.label()),
        (Some("ada@example.org"), Some(&"home".into()))
    );
    assert_eq!((email.as_structure().map(Record::len), email.is_blank()), (Some(2), false));
    assert_eq!(record.get("integer").and_then(Value::as_integer), Some(7));
    let [_, Value::DateTime(utc), ..] = record.elements("times") else { panic!("{record}") };
    assert_eq!((utc.local().date(), utc.zone()), (day, &Zone::Utc));
    Ok(())
}

#[test]
fn records_are_edited_and_compared() {
    let old = Record::from_iter([("kept", "1"), ("cleared", "2")]);
    let mut new = old.clone();
    assert_eq!((new.remove("cleared"), new.insert("added", 3)), (Some("2".into()), None));
    new.extend([("scratch", 4)]);
    new.retain(|name: &FieldName, _| *name != "scratch");
    let patch = old.diff(&new);
    assert_eq!(patch, Patch::new().set("added", 3).clear("cleared"));
    assert!(patch.mentions("cleared") && patch.iter().len() == patch.len() && !patch.is_empty());
    let mut patched = old;
    patched.apply(&patch);
    assert_eq!(Vec::from_iter(patched.iter().map(|(name, _)| name.as_str())), ["added", "kept"]);
    assert_eq!((patched.text("kept"), patched.is_empty()), (Some("1"), false));
}

#[test]
fn ids_and_instants_are_text() -> Result<(), ParseValueError> {
    let id = SessionId::from_bytes([7; 16]);
    assert_eq!(id.to_string().parse::<CreateKey>()?.to_bytes(), [7; 16]);
    assert_eq!(RowId::from(String::from("a")).as_str(), "a");
    let (time, second) = ("1970-01-01T00:00:01Z".parse::<Timestamp>()?, Duration::from_secs(1));
    assert_eq!((Timestamp::EPOCH + second, time - second), (time, Timestamp::from_micros(0)));
    assert_eq!((time.duration_since(Timestamp::EPOCH), time.as_micros()), (second, 1_000_000));
    assert_eq!(Timestamp::from(chrono::DateTime::<chrono::Utc>::from(time)), time);
    assert!("1e3".parse::<Decimal>().is_err() && Decimal::from(2).as_str() == "2");
    Ok(())
}
