//! Files of contacts, whose headings say what their columns hold.

use std::fs;
use std::path::PathBuf;

use hubsync::csv::{ContactSheet, DateOrder};
use hubsync::memory::MemoryFolder;
use hubsync::{
    Call, Connector, Domain, Hub, Listed, MemoryConnector, MemoryStore, Patch, Record, User, Value,
};
use tempfile::TempDir;

use crate::syncing::sync;

pub fn file(bytes: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("contacts.csv");
    fs::write(&path, bytes).unwrap();
    (directory, path)
}

fn hub(sheet: impl Connector + 'static) -> (Hub, MemoryFolder) {
    let phone = MemoryConnector::new();
    let builder = Hub::builder(MemoryStore::new()).domain(Domain::contacts()).connector("sheet", sheet);
    let hub = builder.connector("phone", phone.clone()).build().unwrap();
    hub.add_user(User::new("ada").account("sheet", "ada").account("phone", "ada")).unwrap();
    (hub, phone.folder("ada", "contacts"))
}

pub fn date(year: i32, month: u32, day: u32) -> Value {
    chrono::NaiveDate::from_ymd_opt(year, month, day).unwrap().into()
}

/// The contact in a file of one row.
pub fn contact_in(bytes: impl AsRef<[u8]>) -> Record {
    let (_directory, path) = file(bytes);
    match &ContactSheet::new(path).list(&crate::call(), None).unwrap().rows[..] {
        [Listed::Row(row)] => row.fields.clone(),
        other => panic!("the file has {other:?}"),
    }
}

/// A sheet that is in step with a phone.
pub struct Synced {
    file: (TempDir, PathBuf),
    pub hub: Hub,
    pub phone: MemoryFolder,
}

pub fn synced(text: &str) -> Synced {
    Synced::through(text, |sheet| sheet)
}

impl Synced {
    pub fn through<C: Connector + 'static>(text: &str, wrap: impl FnOnce(ContactSheet) -> C) -> Self {
        let file = file(text);
        let (hub, phone) = hub(wrap(ContactSheet::new(&file.1)));
        sync(&hub);
        let synced = Self { file, hub, phone };
        assert_eq!(synced.text(), text);
        synced
    }

    pub fn text(&self) -> String {
        fs::read_to_string(&self.file.1).unwrap()
    }

    pub fn save(&self, text: &str) {
        fs::write(&self.file.1, text).unwrap();
    }

    /// Changes the file, and syncs.
    #[track_caller]
    pub fn type_in(&self, text: &str) {
        self.save(text);
        sync(&self.hub);
    }

    /// The phone's first contact.
    pub fn contact(&self) -> Record {
        self.phone.rows().remove(0).1
    }

    /// Changes the phone's first contact, and syncs.
    #[track_caller]
    pub fn edit(&self, changes: impl Into<Patch>) {
        self.phone.edit(self.phone.rows().remove(0).0, changes);
        sync(&self.hub);
    }
}

#[test]
fn an_export_syncs_both_ways_and_keeps_its_other_columns() {
    let (_directory, path) = file("First Name,Last Name,Job Title,Priority\nGrace,Hopper,Captain,High\n");
    let sheet = ContactSheet::new(&path);
    let headings = sheet.headings().unwrap();
    assert!(headings.columns().any(|column| column == ("title", "Job Title")));
    assert!(headings.makes_up_full_names());
    assert_eq!(headings.left_alone(), ["Priority"]);

    let (hub, phone) = hub(sheet);
    sync(&hub);
    phone.edit(phone.find("full_name", "Grace Hopper").unwrap(), [("title", "Admiral")]);
    sync(&hub);
    assert!(fs::read_to_string(&path).unwrap().ends_with("\nGrace,Hopper,Admiral,High\n"));
}

#[test]
fn a_missing_file_is_an_error_until_it_is_created() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("new.csv");
    let sheet = ContactSheet::new(&path);
    assert!(sheet.check().is_err());
    sheet.create().unwrap();
    let (hub, phone) = hub(sheet.clone());
    phone.add([("full_name", "Ada")]);
    sync(&hub);
    sheet.create().unwrap();
    assert!(fs::read_to_string(&path).unwrap().contains("\r\nAda,"));
}

#[test]
fn advice_names_the_sheets_own_settings() {
    let (_directory, path) = file(b"Name,Birthday\n\xc8\xe2\xe0\xed,01/02/1990\n");
    let sheet = ContactSheet::new(&path);
    assert!(sheet.check().unwrap_err().to_string().contains("`ContactSheet::encoding`"));
    let sheet = sheet.encoding("windows-1251");
    assert!(hub(sheet.clone()).0.sync("ada").unwrap().to_string().contains("`ContactSheet::date_order`"));
    let (hub, phone) = hub(sheet.date_order(DateOrder::DayFirst));
    sync(&hub);
    assert!(phone.find("full_name", "Иван").is_some());
}

#[test]
fn it_serves_the_domains_of_contacts_unless_others_are_named() {
    let (sheet, people) = (ContactSheet::new("contacts.csv"), Domain::new("people"));
    assert!(sheet.supports(&Domain::contacts()) && !sheet.supports(&people));
    let sheet = sheet.domains(["people"]);
    assert!(!sheet.supports(&Domain::contacts()) && sheet.supports(&people));
}

#[test]
fn what_the_first_release_stored_is_read_and_becomes_format_2() {
    const STORED: &[u8] = b"{\"format\":1,\"columns\":{\"full_name\":\"Name\"},\
        \"habits\":{\"date_order\":\"day_first\",\"encoding\":\"windows-1251\"}}\n";
    let ((_directory, path), domain) = (file(b"Name\n\xc8\xe2\xe0\xed\n"), Domain::contacts());
    let call = Call::new("ada", &domain);
    call.set_account_data(STORED);
    assert_eq!(ContactSheet::new(&path).list(&call, None).unwrap().rows.len(), 1);
    let upgraded = b"{\"format\":2,\"columns\":{\"full_name\":\"Name\"},\
        \"habits\":{\"date_order\":\"day_first\",\"encoding\":\"windows-1251\"},\"kept\":{\"full_name\":\"Name\"}}\n";
    assert!(call.account_data().unwrap().starts_with(upgraded));
}
