//! Contact sheets that were synced by a release which knew fewer headings.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hubsync::csv::ContactSheet;
use hubsync::{
    AdapterError, Call, Capabilities, Connector, Domain, Listed, Outcome, Page, PageToken, Patch, Read,
    Record, RowId, Value, Write,
};

use crate::call;
use crate::contacts::{Synced, date, file};
use crate::syncing::sync;

/// A sheet whose data can be turned into format 1, which differs only in its number while nothing is kept.
struct Upgraded {
    sheet: ContactSheet,
    is_due: Arc<AtomicBool>,
}

impl Upgraded {
    fn age(&self, call: &Call<'_>) {
        let data = call.account_data().unwrap_or_default();
        if let Some(rest) = data.strip_prefix(b"{\"format\":2").filter(|_| self.is_due.load(Ordering::SeqCst))
        {
            call.set_account_data([b"{\"format\":1", rest].concat());
        }
    }
}

impl Connector for Upgraded {
    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        self.age(call);
        self.sheet.capabilities(call)
    }

    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        self.age(call);
        self.is_due.store(false, Ordering::SeqCst);
        self.sheet.list(call, page)
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        self.sheet.read(call, ids)
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        self.sheet.write(call, writes)
    }

    fn undo_damage(&self, domain: &Domain, last: &Record, read: &Record) -> Patch {
        self.sheet.undo_damage(domain, last, read)
    }
}

/// Syncs a file in which `X` stands before each heading that was not known, and gives a way to upgrade.
fn synced_earlier(text: &str) -> (Synced, impl Fn(&Synced)) {
    let is_due = Arc::new(AtomicBool::new(false));
    let sheet = Synced::through(text, |sheet| Upgraded { sheet, is_due: is_due.clone() });
    let upgrade = move |sheet: &Synced| {
        sheet.save(&sheet.text().replace('X', ""));
        is_due.store(true, Ordering::SeqCst);
    };
    (sheet, upgrade)
}

fn ids(sheet: &Synced) -> Vec<RowId> {
    sheet.phone.rows().into_iter().map(|(id, _)| id).collect()
}

#[test]
fn rows_that_were_known_by_their_addresses_stay_themselves_when_their_names_are_read() {
    let (sheet, upgrade) = synced_earlier(
        "XNombre;XApellidos;Email;XTeléfono\nAna;Gil;a@example.org;1\nLuis;Paz;l@example.org;2\n",
    );
    let before = ids(&sheet);
    upgrade(&sheet);
    sheet.type_in(
        "Nombre;Apellidos;Email;Teléfono\nEva;Sol;;3\nLuis;Paz;l@example.org;2\nAna;Gil;a@example.org;1\n",
    );
    assert_eq!(["Ana Gil", "Luis Paz"].map(|name| sheet.phone.find("full_name", name).unwrap()), before[..]);
    assert_eq!(sheet.phone.len(), 3);
}

#[test]
fn a_column_that_was_synced_keeps_its_meaning() {
    let (sheet, upgrade) = synced_earlier("Name;XVorname;Title;XPosition;XFirma\nMüller;Jürgen;;;Acme\n");
    let ada = [("full_name", "Ada Moss"), ("given_name", "Ada"), ("family_name", "Moss"), ("title", "Chief")];
    let id = sheet.phone.add(ada);
    sync(&sheet.hub);
    let before = ids(&sheet);
    upgrade(&sheet);
    sync(&sheet.hub);
    assert_eq!((ids(&sheet), sheet.phone.get(id)), (before, Some(ada.into())));
    assert_eq!(sheet.phone.find("given_name", "Jürgen"), sheet.phone.find("full_name", "Müller"));
    assert_eq!(
        sheet.text(),
        "Name;Vorname;Title;Position;Firma\nMüller;Jürgen;;;Acme\nAda Moss;Ada;Chief;;\n"
    );
}

#[test]
fn a_blank_column_that_is_now_known_clears_nothing() {
    let (sheet, upgrade) =
        synced_earlier("First Name,Address,XAnzeigename,XStraße,XNotizen\nAda,1 Elm Row,,,\n");
    sheet.edit([("note", "Hi")]);
    let before = sheet.contact();
    upgrade(&sheet);
    sync(&sheet.hub);
    assert_eq!(sheet.contact(), before);
    assert!(sheet.text().ends_with("\nAda,1 Elm Row,,,Hi\n"));
}

#[test]
fn a_whole_date_that_was_written_as_thunderbirds_birth_day_is_still_the_birthday() {
    let (sheet, upgrade) = synced_earlier("First Name,XBirth Year,XBirth Month,Birth Day\nAda,,,\n");
    sheet.edit([("birthday", date(1985, 12, 10))]);
    upgrade(&sheet);
    sync(&sheet.hub);
    assert_eq!(sheet.contact().get("birthday"), Some(&date(1985, 12, 10)));
    sheet.edit([("birthday", date(1986, 1, 2))]);
    assert!(sheet.text().ends_with("\nAda,1986,1,2\n"));
}

#[test]
fn googles_label_that_has_spread_is_not_taken_for_removed_and_spreads_no_further() {
    let (sheet, upgrade) = synced_earlier("Name,Labels,Notes\nAda,Choir ::: family,\n");
    upgrade(&sheet);
    sheet.type_in("Name,Labels,Notes\nAda,Choir ::: * family,Hi\n");
    assert_eq!(sheet.contact().get("categories"), Some(&Value::list(["Choir", "family"])));
    sheet.edit([("categories", Value::list(["Choir"]))]);
    sheet.type_in(&format!("{}Bo,* myContacts,\n", sheet.text().replace("Hi", "Ho")));
    assert!(sheet.text().contains("Choir ::: * family"));
    let categories =
        |name| sheet.phone.get(sheet.phone.find("full_name", name).unwrap()).unwrap().remove("categories");
    assert_eq!(["Ada", "Bo"].map(categories), [Some(Value::list(["Choir"])), None]);
}

#[test]
fn a_row_that_was_held_stays_held_until_its_edit_is_undone() {
    let (sheet, upgrade) = synced_earlier("Name;Email;XTelefon\nAlice Ames;desk@example.org;1\n");
    let before = ids(&sheet);
    sheet.save("Name;Email;XTelefon\nBob Burns;desk@example.org;1\n");
    assert!(!sheet.hub.sync("ada").unwrap().is_in_step());
    upgrade(&sheet);
    assert!(sheet.hub.sync("ada").unwrap().to_string().contains("another record in its place"));
    sheet.type_in("Name;Email;Telefon\nAlice Ames;desk@example.org;1\n");
    assert_eq!((ids(&sheet), sheet.contact().elements("phones").len()), (before, 1));
}

#[test]
fn the_first_releases_bytes_still_name_a_row_that_now_has_more_columns() {
    const LINE: &[u8] = b"{\"format\":1,\"columns\":{\"full_name\":\"name\",\"phone\":\"phone\"},\
        \"habits\":{\"date_order\":null,\"encoding\":null}}\ncsv\x01";
    let words = [0x914d_06c4_dc16_4265, 7, 0x22b5_958e_835c_cd5e, 0x699f_4f8a_5997_00ec_u64];
    let ((_directory, path), call) =
        (file("name,phone,Vorname,Geburtstag\nAda,1,Augusta,10.12.1815\n"), call());
    call.set_account_data([LINE, words.map(u64::to_le_bytes).as_flattened()].concat());
    for _ in 0..2 {
        let page = ContactSheet::new(&path).list(&call, None).unwrap();
        let [Listed::Row(row)] = &page.rows[..] else { panic!("{page:?}") };
        assert_eq!((row.id.as_str(), row.fields.text("full_name")), ("0000000000000007", Some("Ada")));
        assert_eq!(row.fields.get("birthday"), Some(&date(1815, 12, 10)));
        fs::write(&path, "name,phone,Vorname,Geburtstag\nAda,2,Augusta,10.12.1815\n").unwrap();
    }
}
