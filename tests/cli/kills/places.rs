//! Two folders, a sheet and a server, as another program reads and carefully writes them.

use std::collections::BTreeMap;
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use ureq::http::{Request, Response};

use crate::desk::{Desk, Files};

/// Each field that is edited: its property in a card, and its heading in the sheet.
pub const FIELDS: [(&str, &str); 2] = [("NOTE", "Notes"), ("TITLE", "Job Title")];
pub const SHEET: &str = "sheet.csv";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Folder(&'static str),
    Sheet,
    Server,
}

pub const PLACES: [Place; 4] = [Place::Folder("a"), Place::Sheet, Place::Server, Place::Folder("b")];

/// A person's name, and their value for each field. No value is an empty one.
pub type Row = (String, [String; FIELDS.len()]);

pub struct Places {
    pub desk: Desk,
    agent: ureq::Agent,
    server: String,
    book: String,
    /// The path of each person's card on the server.
    hrefs: BTreeMap<String, String>,
}

fn property(card: &str, name: &str) -> String {
    card.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap_or_default().into()
}

fn card_row(card: &str) -> Row {
    (property(card, "FN"), FIELDS.map(|(name, _)| property(card, name)))
}

fn with_property(card: &str, name: &str, value: &str) -> String {
    let others = card.lines().filter(|line| !line.starts_with(&format!("{name}:")) && *line != "END:VCARD");
    others.map(|line| format!("{line}\r\n")).collect::<String>() + &format!("{name}:{value}\r\nEND:VCARD\r\n")
}

fn sheet_rows(text: &str) -> Vec<Row> {
    let row = |line: &str| {
        let mut cells = line.split(',').map(String::from);
        (cells.next().unwrap(), FIELDS.map(|_| cells.next().unwrap()))
    };
    text.lines().skip(1).map(row).collect()
}

fn sheet_text(rows: &[Row]) -> String {
    let lines = rows.iter().map(|(name, values)| format!("{name},{}\n", values.join(",")));
    format!("Name,{}\n", FIELDS.map(|(_, heading)| heading).join(",")) + &lines.collect::<String>()
}

fn exchange(one: &Path, other: &Path) {
    renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE).unwrap();
}

impl Places {
    /// All empty, with a new address book on the Radicale at this URL.
    pub fn new(server: String) -> Self {
        let config = ureq::Agent::config_builder().proxy(None).allow_non_standard_methods(true);
        let agent = config.http_status_as_error(false).build().new_agent();
        let book = format!("/user/{}/", uuid::Uuid::new_v4());
        let places = Self { desk: Desk::new(), agent, server, book, hrefs: BTreeMap::new() };
        places.desk.put(SHEET, sheet_text(&[]));
        let kind =
            "<resourcetype><collection/><addressbook xmlns='urn:ietf:params:xml:ns:carddav'/></resourcetype>";
        let body = format!("<mkcol xmlns='DAV:'><set><prop>{kind}</prop></set></mkcol>");
        assert_eq!(places.send("MKCOL", &places.book, ("depth", "0"), &body).status(), 201);
        places
    }

    /// As the command takes them.
    pub fn arguments(&self) -> String {
        format!("a {SHEET} {}{} b", self.server.replace("://", "://user@"), self.book)
    }

    fn send(&self, method: &str, path: &str, (name, value): (&str, &str), body: &str) -> Response<String> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.server));
        // Radicale lets in `user` with any password.
        let request = request.header("authorization", "Basic dXNlcjp4").header(name, value);
        self.agent.run(request.body(body).unwrap()).unwrap().map(|mut body| body.read_to_string().unwrap())
    }

    fn get(&self, href: &str) -> Response<String> {
        let reply = self.send("GET", href, ("accept", "text/vcard"), "");
        assert_eq!(reply.status(), 200, "{href} has been deleted");
        reply
    }

    fn listing(&self) -> Vec<String> {
        let listing = self.send("PROPFIND", &self.book, ("depth", "1"), "").into_body();
        let hrefs =
            listing.split(['<', '>']).filter(|text| text.starts_with(&self.book) && text.ends_with(".vcf"));
        hrefs.map(String::from).collect()
    }

    /// Each card's file and text. Hidden files are the sync's own.
    fn cards(&self, folder: &str) -> Vec<(String, String)> {
        let names = self.desk.names(folder).into_iter().filter(|name| !name.starts_with('.'));
        names
            .map(|name| format!("{folder}/{name}"))
            .map(|file| (file.clone(), self.desk.text(&file)))
            .collect()
    }

    /// In the order of their names.
    pub fn rows(&self, place: Place) -> Vec<Row> {
        let mut rows: Vec<Row> = match place {
            Place::Folder(folder) => self.cards(folder).iter().map(|(_, card)| card_row(card)).collect(),
            Place::Sheet => sheet_rows(&self.desk.text(SHEET)),
            Place::Server => self.listing().iter().map(|href| card_row(self.get(href).body())).collect(),
        };
        rows.sort();
        rows
    }

    /// Adds a person with a value in their first field. Returns whether it did.
    pub fn add(&self, place: Place, name: &str, value: &str) -> bool {
        let card = crate::desk::card(name, &format!("N:;{name};;;\r\n{}:{value}\r\n", FIELDS[0].0));
        match place {
            Place::Folder(folder) => {
                let file = self.desk.path(&format!("{folder}/{name}.vcf"));
                std::fs::rename(self.desk.put("draft", card).path("draft"), file).unwrap();
                true
            }
            Place::Sheet => {
                let old = self.desk.text(SHEET);
                self.replace(SHEET, &old, &format!("{old}{name},{value},\n"))
            }
            Place::Server => {
                self.send("PUT", &format!("{}{name}.vcf", self.book), ("if-none-match", "*"), &card).status()
                    == 201
            }
        }
    }

    /// Reads a person's value and saves another in its place. Returns the old one, unless nothing was saved
    /// because the place lacks the person or a sync got there first.
    pub fn edit(&mut self, place: Place, name: &str, field: usize, value: &str) -> Option<String> {
        match place {
            Place::Folder(folder) => self.edit_file(folder, name, field, value),
            Place::Sheet => self.edit_sheet(name, field, value),
            Place::Server => self.edit_on_server(name, field, value),
        }
    }

    fn edit_file(&self, folder: &str, name: &str, field: usize, value: &str) -> Option<String> {
        let (file, card) = self.cards(folder).into_iter().find(|(_, card)| property(card, "FN") == name)?;
        let edited = with_property(&card, FIELDS[field].0, value);
        self.replace(&file, &card, &edited).then(|| property(&card, FIELDS[field].0))
    }

    fn edit_sheet(&self, name: &str, field: usize, value: &str) -> Option<String> {
        let text = self.desk.text(SHEET);
        let mut rows = sheet_rows(&text);
        let (_, values) = rows.iter_mut().find(|(own, _)| own == name)?;
        let old = std::mem::replace(&mut values[field], value.into());
        self.replace(SHEET, &text, &sheet_text(&rows)).then_some(old)
    }

    fn edit_on_server(&mut self, name: &str, field: usize, value: &str) -> Option<String> {
        if !self.hrefs.contains_key(name) {
            for href in self.listing() {
                if self.hrefs.values().all(|known| *known != href) {
                    self.hrefs.insert(property(self.get(&href).body(), "FN"), href);
                }
            }
        }
        let href = self.hrefs.get(name)?;
        let card = self.get(href);
        let condition = ("if-match", card.headers()["etag"].to_str().unwrap());
        let reply = self.send("PUT", href, condition, &with_property(card.body(), FIELDS[field].0, value));
        assert!(reply.status().is_success() || reply.status() == 412, "{reply:?}");
        reply.status().is_success().then(|| property(card.body(), FIELDS[field].0))
    }

    /// Replaces a file in one step, unless it no longer holds `old`. Returns whether it did.
    fn replace(&self, file: &str, old: &str, new: &str) -> bool {
        let (draft, path) = (self.desk.put("draft", new).path("draft"), self.desk.path(file));
        if self.desk.text(file) != old {
            return false;
        }
        exchange(&draft, &path);
        let has_raced = self.desk.text("draft") != old;
        if has_raced {
            exchange(&draft, &path);
        }
        !has_raced
    }
}
