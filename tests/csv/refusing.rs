//! Files that are damaged as a whole, too large, or in use.

use std::fs;

use hubsync::csv::Layout;
use hubsync::{Connector, Domain, Outcome, Read};

use crate::syncing::{hub, sync};
use crate::{File, call, create, names};

fn both_layouts() -> [Layout; 2] {
    [names(), Layout::recognised_by(["id"]).columns(["id", "name"])]
}

#[test]
fn rows_above_the_header_and_blocks_of_zeros_are_not_deletes() {
    let whole = "id,name\na,Ada\nb,Bob\nz,Zoe\n";
    for (damaged, cause) in [
        ("a,Ada\nid,name\nb,Bob\nz,Zoe\n", "has its header in row 2, below rows that belong under it"),
        ("a,Ada King\nb,Bob\nz,Zoe\nid,name\n", "has its header in row 4"),
        ("id,name\na,Ada\n\0\0\0\0\0\0z,Zoe\n", "has a NUL character at line 3"),
        ("id,name\na,Ada\nb,Bob\n\0\0\0\0\0\0", "has a NUL character at line 4"),
    ] {
        for layout in both_layouts() {
            let file = File::new(layout, whole);
            let (hub, directory) = hub(&file, Domain::new("people"));
            let before = directory.rows();
            file.save(damaged);
            let report = hub.sync("ada").unwrap().to_string();
            assert!(report.contains(cause) && directory.rows() == before, "{report}");
            file.save(format!("Staff list\n{whole}"));
            assert!(hub.sync("ada").unwrap().is_quiet());
        }
    }
}

#[test]
fn rows_above_the_header_are_noticed_in_a_file_never_seen_before() {
    let layout = Layout::recognised_by(["name"]).columns(["name", "email"]);
    let file = File::new(layout, "Ada,ada@example.org\nname,email\nZoe,zoe@example.org\n");
    assert!(file.refusal().starts_with("has its header in row 2"));
    assert!(matches!(File::new(names(), "a,Ada\nid,name\n").read("a"), Read::Unreadable(_)));
}

#[test]
fn a_cut_is_noticed_in_a_file_that_never_ended_with_a_line_break() {
    for layout in both_layouts() {
        let file = File::new(layout, "id,name\n1,Ada\n2,Robert\n3,Cy");
        let (hub, directory) = hub(&file, Domain::new("people"));
        let before = directory.rows();
        file.save("id,name\n1,Ada\n2,Rob");
        for _ in 0..2 {
            assert!(hub.sync("ada").unwrap().to_string().contains("row 3 seems to be cut short"));
            assert_eq!(directory.rows(), before);
        }
        file.save("id,name\n1,Ada\n2,Robert");
        sync(&hub);
        assert_eq!(directory.len(), 2);
    }
}

#[test]
fn a_file_past_a_limit_is_refused() {
    for (body, expected) in [
        (format!("1,{}\n", "x".repeat(17 << 20)), "has more than 16 MiB in row 2"),
        ("\n".repeat(2_000_001), "has more than 2 million rows"),
        ("junk\n".repeat(10_001), "has 10001 rows that do not fit its header"),
        ("a,b,c\n".repeat(10_001), "has 10001 rows that do not fit its header"),
    ] {
        let refusal = File::new(names(), format!("id,name\n{body}")).refusal();
        assert!(refusal.starts_with(expected), "{refusal}");
    }
    let file = File::new(names(), "");
    fs::File::create(file.path()).unwrap().set_len(300 << 20).unwrap();
    assert!(file.refusal().ends_with("it is larger than 128 MiB"));
}

#[test]
fn a_large_file_that_was_refused_is_not_read_again_until_it_changes() {
    let (file, call) = (File::new(names(), format!("id,name\n{}", ",".repeat(2 << 20))), call());
    let refusal = || file.connector.list(&call, None).unwrap_err().to_string();
    assert!(refusal().ends_with("has more than 16,384 columns in row 2"));
    // Only the remembered reason can name another row.
    let mut data = call.account_data().unwrap().to_vec();
    *data.last_mut().unwrap() = b'9';
    call.set_account_data(data);
    assert!(refusal().ends_with("in row 9"));
    file.save(format!("id,name\n1,{}\n", "x".repeat(2 << 20)));
    assert_eq!(file.connector.list(&call, None).unwrap().rows.len(), 1);
}

#[test]
fn nothing_is_written_to_a_file_that_a_spreadsheet_has_open() {
    for lock in [".~lock.people.csv#", "~$people.csv"] {
        let file = File::new(names(), "id,name\n1,Ada\n");
        fs::write(file.directory.path().join(lock), "").unwrap();
        let outcome = file.write(create(1, [("name", "Bob")]));
        assert!(matches!(&outcome, Outcome::Rejected(why) if why.ends_with(lock)), "{outcome:?}");
        assert_eq!(file.rows(), ["1 name: Ada"]);
        fs::remove_file(file.directory.path().join(lock)).unwrap();
        file.done(create(1, [("name", "Bob")]));
    }
}
