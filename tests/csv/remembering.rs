//! What the connector keeps in the account's data.

use hubsync::csv::Layout;
use hubsync::{Call, Connector};

use crate::{File, call};

fn keyless(text: &str) -> File {
    File::new(Layout::recognised_by(["name"]).columns(["name", "phone"]), text)
}

fn first_id(file: &File, call: &Call<'_>) -> String {
    file.connector.list(call, None).unwrap().rows[0].id().as_str().into()
}

#[test]
fn an_edited_row_keeps_its_id_when_the_file_is_moved() {
    let call = call();
    let before = first_id(&keyless("name,phone\nAda,1\n"), &call);
    assert_eq!(first_id(&keyless("name,phone\nAda,2\n"), &call), before);
}

#[test]
fn a_later_format_is_refused_and_another_connectors_data_is_replaced() {
    let (call, file) = (call(), keyless("name,phone\nAda,1\n"));
    call.set_account_data(b"csv\x03".to_vec());
    assert!(file.connector.list(&call, None).unwrap_err().to_string().contains("newer hubsync"));
    call.set_account_data(vec![1; 66]);
    assert_eq!(first_id(&file, &call), first_id(&file, &crate::call()));
}

#[test]
fn the_data_of_format_1_still_names_a_row_and_knows_a_cut_file() {
    const FILE: u64 = 0x914d_06c4_dc16_4265;
    // As it was left by "name,phone\nAda,1\n", but for the id, which could otherwise be worked out anew.
    let words = [!FILE, 17, 0, 0, FILE, 7, 0x22b5_958e_835c_cd5e, 0x699f_4f8a_5997_00ec];
    let stored = || {
        let call = call();
        call.set_account_data([b"csv\x01", words.map(u64::to_le_bytes).as_flattened()].concat());
        call
    };
    for edited in ["name,phone\nAda,2\n", "name,phone\nAda King,1\n"] {
        assert_eq!(first_id(&keyless(edited), &stored()), "0000000000000007");
    }
    assert_eq!(first_id(&keyless("name,phone\nAda,"), &stored()), "(row 2)");
}

#[test]
fn the_data_of_format_1_takes_no_stranger_for_an_edit() {
    const FILE: u64 = 0x914d_06c4_dc16_4265;
    let (call, words) = (call(), [FILE, 7, 0x22b5_958e_835c_cd5e, 0x699f_4f8a_5997_00ec]);
    call.set_account_data([b"csv\x01", words.map(u64::to_le_bytes).as_flattened()].concat());
    assert_eq!(first_id(&keyless("name,phone\nBob,2\n"), &call), "(row 2)");
    assert!(call.account_data().unwrap().starts_with(b"csv\x02"));
    assert_eq!(first_id(&keyless("name,phone\nAda,1\n"), &call), "0000000000000007");
}

#[test]
fn the_data_holds_no_cell() {
    for layout in [Layout::recognised_by(["name"]), Layout::key_fields(["name"])] {
        let (call, file) =
            (call(), File::new(layout.columns(["name", "phone"]), "name,phone\nLovelace,5550100\n"));
        first_id(&file, &call);
        let data = String::from_utf8_lossy(&call.account_data().unwrap()).to_lowercase();
        assert!(data.starts_with("csv") && !data.contains("lovelace") && !data.contains("5550100"));
    }
}

#[test]
fn a_cut_number_that_was_there_in_format_1_is_not_taken_for_a_new_one() {
    const FILE: u64 = 0x914d_06c4_dc16_4265;
    let (call, text) = (call(), "id,name\n1,4.91511E+12\n");
    let words = [!FILE, text.len() as u64, 0, 0];
    call.set_account_data([b"csv\x01", words.map(u64::to_le_bytes).as_flattened()].concat());
    let read = File::new(crate::names(), text).connector.read(&call, &["1".into()]).unwrap();
    assert!(matches!(read[..], [hubsync::Read::Found(_)]), "{read:?}");
}
