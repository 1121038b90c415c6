//! Made-up people. Each number gives the same one every time, and their text does not repeat, so that
//! compression gains no more than on real contacts.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use hubsync::{Record, Value};

pub struct Person(pub usize);

impl Person {
    fn number(&self, aspect: (&str, usize)) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one((self.0, aspect))
    }

    /// Letters that can be pronounced.
    pub fn word(&self, aspect: &str, letters: usize) -> String {
        let letter = |at: usize| {
            let choices: &[u8] = if at.is_multiple_of(2) { b"bcdfghjklmnprstvwz" } else { b"aeiou" };
            char::from(choices[self.number((aspect, at)) as usize % choices.len()])
        };
        (0..letters).map(letter).collect()
    }

    pub fn name(&self, aspect: &str, letters: usize) -> String {
        let mut word = self.word(aspect, letters);
        word[..1].make_ascii_uppercase();
        word
    }

    pub fn uid(&self) -> String {
        uuid::Uuid::from_u64_pair(self.number(("uid", 0)), self.number(("uid", 1))).to_string()
    }

    pub fn email(&self) -> String {
        format!("{}{}@{}.example", self.word("given", 6), self.0, self.word("company", 8))
    }

    pub fn phone(&self) -> String {
        format!("+44 20 7{:07}", self.0)
    }

    pub fn note(&self, words: usize) -> String {
        Vec::from_iter((0..words).map(|at| self.word(&at.to_string(), 3 + at % 5))).join(" ")
    }

    /// Twenty fields, five of them sets.
    pub fn record(&self) -> Record {
        let (given, family) = (self.name("given", 6), self.name("family", 8));
        let address = Record::new()
            .with("street", format!("{} {} Lane", self.0 % 200, self.name("street", 6)))
            .with("city", self.name("city", 7))
            .with("postal_code", format!("{:05}", self.0 % 99_991))
            .with("label", "home");
        Record::new()
            .with("uid", self.uid())
            .with("full_name", format!("{given} {family}"))
            .with("given_name", given)
            .with("middle_name", self.name("middle", 6))
            .with("family_name", family)
            .with("name_prefix", "Dr")
            .with("name_suffix", "FRS")
            .with("nickname", self.name("nickname", 5))
            .with("organization", self.name("company", 8))
            .with("department", self.name("department", 9))
            .with("title", "Engineer")
            .with("role", "Design")
            .with("emails", Value::list([Value::labelled(self.email(), "work")]))
            .with("phones", Value::list([Value::labelled(self.phone(), "cell")]))
            .with("urls", Value::list([Value::labelled(format!("https://example.org/{}", self.0), "work")]))
            .with("addresses", Value::list([address]))
            .with("categories", Value::list(["customers"]))
            .with("revision", "20300131T090000Z")
            .with("customer_number", self.0 as i64)
            .with("note", self.note(10))
    }

    /// With a note of eighteen words, it has about 490 bytes.
    pub fn card(&self, title: &str, note_words: usize) -> String {
        let (given, family) = (self.name("given", 6), self.name("family", 8));
        let (street, city) = (self.name("street", 6), self.name("city", 7));
        let n = self.0;
        let lines = [
            "BEGIN:VCARD\r\nVERSION:3.0".into(),
            format!("UID:{}", self.uid()),
            format!("FN:{given} {family}\r\nN:{family};{given};;;"),
            format!("ORG:{};{}\r\nTITLE:{title}", self.name("company", 8), self.name("department", 9)),
            format!(
                "EMAIL;TYPE=WORK:{}\r\nEMAIL;TYPE=HOME:{}@example.org",
                self.email(),
                self.word("home", 9)
            ),
            format!("TEL;TYPE=CELL:{}\r\nTEL;TYPE=WORK:+44 161 4{n:07}", self.phone()),
            format!("ADR;TYPE=HOME:;;{} {street} Lane;{city};;{:05};England", n % 200, n % 99_991),
            format!("BDAY:19{}-{:02}-{:02}", 40 + n % 59, 1 + n % 12, 1 + n % 28),
            format!("NOTE:{}", self.note(note_words)),
            "END:VCARD\r\n".into(),
        ];
        lines.join("\r\n")
    }
}
