//! Values, in the form in which they are stored.

use std::error::Error;

use hubsync::chrono::{FixedOffset, NaiveDate};
use hubsync::{Bytes, DateTime, Decimal, Record, RecordId, Reference, Value, Zone};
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
    Ok(())
}
