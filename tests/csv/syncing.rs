use hubsync::config::{ElementKey, Field};
use hubsync::csv::{Column, CsvConnector, Layout};
use hubsync::memory::MemoryFolder;
use hubsync::{
    AdapterError, Call, Capabilities, Connector, Domain, Hub, MemoryConnector, Outcome, Page, PageToken,
    Read, Record, RowId, Value, Write,
};

use crate::hubs::{between, in_memory};
use crate::{File, names};

pub fn hub(file: &File, domain: Domain) -> (Hub, MemoryFolder) {
    let directory = MemoryConnector::new().assigns_ids();
    let hub = between(
        in_memory([domain]),
        "ada",
        ("sheet", file.connector.clone()),
        ("directory", directory.clone()),
    );
    sync(&hub);
    (hub, directory.folder("ada", "people"))
}

pub fn sync(hub: &Hub) {
    let (report, again) = (hub.sync("ada").unwrap(), hub.sync("ada").unwrap());
    assert!(report.is_in_step() && again.is_quiet(), "{report}\n{again}");
}

#[test]
fn edits_go_both_ways_and_saving_in_another_dialect_is_no_edit() {
    let file = File::new(names().columns(["phone"]), "id,name,phone,pay\n1,Zoë,,10\n2,Bob,,20\n");
    let (hub, directory) = hub(&file, Domain::new("people"));
    file.save(b"PAY;Phone;Name;Id\r\n20;;Bob;2\r\n10;;Zo\xeb;1\r\n");
    assert!(hub.sync("ada").unwrap().is_quiet());

    let zoe = directory.find("name", "Zoë").unwrap();
    directory.edit(&zoe, [("phone", "+47 555")]);
    file.save("id;name;phone;pay\n1;Zoë King;;10\n");
    sync(&hub);
    assert_eq!(file.text(), "id;name;phone;pay\n1;Zoë King;'+47 555;10\n");
    assert_eq!(directory.rows(), [(zoe, Record::from([("name", "Zoë King"), ("phone", "+47 555")]))]);
}

#[test]
fn a_missing_column_or_an_emptied_file_clears_nothing() {
    let file = File::new(names(), "id,name\n1,Ada\n");
    let (hub, directory) = hub(&file, Domain::new("people"));
    let before = directory.rows();
    for (text, complaint) in [("id\n1\n", r#"lacks the column "name""#), ("", "is empty")] {
        file.save(text);
        let report = hub.sync("ada").unwrap().to_string();
        assert!(report.contains(complaint), "{report}");
        assert_eq!((directory.rows(), file.text()), (before.clone(), text.into()));
    }
}

#[test]
fn references_reach_each_side_as_its_own_ids_and_an_unknown_one_waits() {
    let layout =
        Layout::key_fields(["name"]).columns(["name", "boss"]).column(Column::new("directs").list(';'));
    let domain = Domain::new("people")
        .field("boss", Field::single().refers_to("people"))
        .field("directs", Field::set(ElementKey::Whole).refers_to("people"));
    let file = File::new(layout, "name,boss,directs\nAda,Bob,Bob; Nobody\nBob,Ada,\n");
    let (hub, directory) = hub(&file, domain);
    let id = |name| directory.find("name", name).unwrap();
    let to = |name| Value::reference(id(name));
    let ada = Record::new().with("name", "Ada").with("boss", to("Bob")).with("directs", vec![to("Bob")]);
    assert_eq!(directory.get(id("Ada")).unwrap(), ada);
    assert_eq!(directory.get(id("Bob")).unwrap().get("boss"), Some(&to("Ada")));

    directory.add(Record::new().with("name", "Cy").with("boss", to("Ada")));
    directory.edit(id("Ada"), [("directs", vec![to("Cy")])]);
    sync(&hub);
    assert_eq!(file.text(), "name,boss,directs\nAda,Bob,\"Nobody;Cy\"\nBob,Ada,\nCy,Ada,\n");
}

#[test]
fn a_file_cut_inside_a_last_cell_changes_and_deletes_nothing_until_it_ends_with_a_line_break() {
    for layout in [names(), Layout::recognised_by(["id"]).columns(["id", "name"])] {
        let file = File::new(layout, "id,name\n1,Ada\n2,Robert\n");
        let (hub, directory) = hub(&file, Domain::new("people"));
        file.save("id,name\n1,Ada\n2,Robert\n3,Cy\n");
        sync(&hub);
        let before = directory.rows();
        file.save("id,name\n1,Ada\n2,Rob");
        for _ in 0..2 {
            let report = hub.sync("ada").unwrap();
            assert!(
                !report.is_in_step() && report.to_string().contains("row 3 seems to be cut short"),
                "{report}"
            );
            assert_eq!(directory.rows(), before);
        }
        file.save("id,name\n1,Ada\n2,Rob\n");
        sync(&hub);
        assert_eq!((directory.len(), directory.find("name", "Rob").is_some()), (2, true));
    }
}

#[test]
fn a_row_that_is_typed_without_a_line_break_is_taken() {
    let file = File::new(names(), "id,name\n1,Ada\n");
    let (hub, directory) = hub(&file, Domain::new("people"));
    for (text, count) in [("id,name\n1,Ada\n2,Bob", 2), ("id,name\n1,Ada", 1)] {
        file.save(text);
        sync(&hub);
        assert_eq!(directory.len(), count);
    }
}

/// Makes its writes, and then fails as if the process had died.
struct Dying(CsvConnector);

impl Connector for Dying {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        self.0.list(call, page)
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        self.0.read(call, ids)
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        self.0.write(call, writes).and(Err(AdapterError::retry("killed")))
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        self.0.capabilities(call)
    }
}

#[test]
fn a_cell_that_is_shortened_after_an_unanswered_write_is_an_edit() {
    let (file, directory) = (File::new(names(), "id,name\n1,Ada\n"), MemoryConnector::new());
    let builder = in_memory([Domain::new("people")]);
    let hub =
        between(builder, "ada", ("sheet", Dying(file.connector.clone())), ("directory", directory.clone()));
    sync(&hub);
    let directory = directory.folder("ada", "people");
    directory.edit(directory.find("name", "Ada").unwrap(), [("name", "Ada King Noel")]);
    assert!(!hub.sync("ada").unwrap().is_in_step() && file.text().contains("Noel"));
    file.save("id,name\n1,Ada King\n");
    let report = hub.sync("ada").unwrap();
    assert!(directory.find("name", "Ada King").is_some() && !file.text().contains("Noel"), "{report}");
}
