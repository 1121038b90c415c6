//! Contact sheets with the headings of each program and language.
//!
//! Each line of `headings/*.txt` is one language's headings, in the same order of meanings.

use std::fs;

use hubsync::csv::ContactSheet;
use hubsync::{Connector, Outcome, Record, Value};

use crate::contacts::{contact_in, date, file, synced};
use crate::syncing::sync;
use crate::{call, create, utf16};

fn windows_1252(text: &str) -> Vec<u8> {
    encoding_rs::WINDOWS_1252.encode(text).0.into_owned()
}

fn plain(value: &str) -> Value {
    Record::from([("value", value)]).into()
}

/// Its parts begin with `mark`.
fn address(mark: &str, label: &str, has_box: bool) -> Value {
    let parts = ["street", "extended", "city", "region", "postal_code", "country", "po_box"];
    let parts = (1..).zip(parts).filter(|(_, part)| has_box || *part != "po_box");
    let mut address: Record = parts.map(|(number, part)| (part, format!("{mark}{number}"))).collect();
    address.extend(Some(("label", label)).filter(|_| !label.is_empty()));
    address.into()
}

/// The row is read as the contact, and the contact is written as the row.
fn assert_both_ways(headings: &str, row: &str, contact: &Record) {
    let text = format!("{headings}\r\n{row}\r\n");
    assert_eq!(&contact_in(windows_1252(&text)), contact, "{headings}");
    let (_directory, path) = file(format!("{headings}\r\n"));
    let outcomes = ContactSheet::new(&path).write(&call(), &[create(1, contact.clone())]).unwrap();
    assert!(matches!(outcomes[..], [Outcome::Done(_)]), "{outcomes:?}");
    assert_eq!(fs::read_to_string(&path).unwrap(), text);
}

/// Each heading's field, or `-` if it is left alone.
fn fields(row: &str) -> String {
    let (_directory, path) = file(format!("{row}\n"));
    let headings = ContactSheet::new(path).headings().unwrap();
    let field =
        |heading| headings.columns().find(|(_, other)| *other == heading).map_or("-", |(field, _)| field);
    Vec::from_iter(row.split(';').map(field)).join(" ")
}

#[test]
fn outlooks_export_is_read_and_written_in_full_in_every_language() {
    let row = "Dr;Ada;Jo;Moss;II;Acme;Lab;Chief;w1;w2;w3;w4;w5;w6;w7;h1;h2;h3;h4;h5;h6;h7;o1;o2;o3;o4;o5;o6;o7;\
               1;2;3;4;5;6;7;8;9;10;11;12;13;a@example.org;;;b@example.org;c@example.org;\
               1985-12-10;2010-06-05;Choir;Hi;Chemist;example.org;;";
    let labels = "work,fax;work;work;car;main;home,fax;home;home;cell;fax;;pager;".split(';');
    let phone = |(number, label): (u8, &str)| match label {
        "" => plain(&number.to_string()),
        _ => Value::labelled(number.to_string(), label),
    };
    let contact = Record::from([
        ("full_name", "Dr Ada Jo Moss II"),
        ("name_prefix", "Dr"),
        ("given_name", "Ada"),
        ("middle_name", "Jo"),
        ("family_name", "Moss"),
        ("name_suffix", "II"),
        ("organization", "Acme"),
        ("department", "Lab"),
        ("title", "Chief"),
        ("role", "Chemist"),
        ("note", "Hi"),
    ])
    .with("addresses", vec![address("w", "work", true), address("h", "home", true), address("o", "", true)])
    .with("phones", Value::list((1..).zip(labels).map(phone)))
    .with("emails", Value::list(["a@example.org", "b@example.org", "c@example.org"].map(plain)))
    .with("urls", vec![plain("example.org")])
    .with("categories", Value::list(["Choir"]))
    .with("birthday", date(1985, 12, 10))
    .with("anniversary", date(2010, 6, 5));
    for headings in include_str!("headings/outlook.txt").lines() {
        assert_both_ways(headings, row, &contact);
        let (_directory, path) = file(format!("{headings}\n"));
        assert_eq!(ContactSheet::new(path).headings().unwrap().left_alone().len(), 4, "{headings}");
    }
}

#[test]
fn thunderbirds_export_is_read_and_written_in_full_in_every_language() {
    let row = "Ada,Moss,Ada M,Addy,a@example.org,b@example.org,,1,2,3,4,5,h1,h2,h3,h4,h5,h6,w1,w2,w3,w4,w5,w6,\
               Chief,Lab,Acme,example.org,example.com,1985,12,10,,,,,Hi";
    let phones = [("1", "work"), ("2", "home"), ("3", "fax"), ("4", "pager"), ("5", "cell")];
    let contact = Record::from([
        ("full_name", "Ada M"),
        ("given_name", "Ada"),
        ("family_name", "Moss"),
        ("nickname", "Addy"),
        ("organization", "Acme"),
        ("department", "Lab"),
        ("title", "Chief"),
        ("note", "Hi"),
    ])
    .with("addresses", vec![address("h", "home", false), address("w", "work", false)])
    .with("phones", Value::list(phones.map(|(number, label)| Value::labelled(number, label))))
    .with("emails", Value::list(["a@example.org", "b@example.org"].map(plain)))
    .with("urls", Value::list(["example.org", "example.com"].map(plain)))
    .with("birthday", date(1985, 12, 10));
    for headings in include_str!("headings/thunderbird.txt").lines() {
        assert_both_ways(headings, row, &contact);
    }
}

#[test]
fn german_headings_sync_both_ways() {
    let text = "Name;Vorname;E-Mail;Telefon;Geburtstag\nMüller;Jürgen;j@example.org;030 1234;24.12.1985\n";
    let sheet = synced(text);
    let contact = sheet.contact();
    assert_eq!((contact.text("family_name"), contact.text("given_name")), (Some("Müller"), Some("Jürgen")));
    assert_eq!(contact.elements("phones"), [plain("030 1234")]);
    sheet.edit([("birthday", date(1986, 1, 2))]);
    assert_eq!(sheet.text(), text.replace("24.12.1985", "02.01.1986"));
}

#[test]
fn typed_headings_are_known_whatever_their_accents_case_and_encoding() {
    let expected = contact_in("Last Name;First Name;Phone;Street\nMoss;Zoë;1;Elm\n");
    for headings in [
        "NAME;VORNAME;TELEFON;STRASSE",
        "Nachname;Vorname;Tel.;Straße",
        "Nom;Prénom;Téléphone;Rue",
        "NOM;PRENOM;TELEPHONE;ADRESSE",
        "nom;pre\u{301}nom;tél;rue",
        "Nom;PrÃ©nom;TÃ©lÃ©phone;Rue",
        "Apellidos;Nombre;Teléfono;Dirección",
        "Cognome;Nome;Telefono;Via",
        "Achternaam;Voornaam;Telefoon;Straat",
        "Sobrenome;Nome;Telefone;Endereço",
        "apelido;nome;telefone;morada",
    ] {
        let text = format!("{headings}\nMoss;Zoë;1;Elm\n");
        let mut files =
            vec![text.clone().into_bytes(), utf16(&text, u16::to_le_bytes), utf16(&text, u16::to_be_bytes)];
        files.extend((!text.contains('\u{301}') && !text.contains('Ã')).then(|| windows_1252(&text)));
        files.into_iter().for_each(|bytes| assert_eq!(contact_in(bytes), expected, "{headings}"));
    }
    assert_eq!(fields("Name;Strasse geschaeftlich;Primare E-Mail-Adresse"), "full_name addresses emails");
}

#[test]
fn a_word_means_what_its_neighbours_show() {
    for (row, expected) in [
        ("Name;Telefon", "full_name phones"),
        ("Name;Vorname;Nachname", "full_name given_name family_name"),
        ("Name;First Name", "full_name given_name"),
        ("Naam;Voornaam", "family_name given_name"),
        ("Nom;Courriel", "full_name emails"),
        ("Nom;Prénom;Nombre", "family_name given_name -"),
        ("Nombre;Correo;Firma;Estado", "full_name emails - -"),
        ("Nombre;Ciudad;Estado", "full_name addresses addresses"),
        ("Nome;Telefono", "full_name phones"),
        ("Nome;Sobrenome;Apelido", "given_name family_name nickname"),
        ("Nome;Apelido;Celular", "full_name nickname phones"),
        ("Name;Title", "full_name title"),
        ("Name;Title;Company;Position", "full_name name_prefix organization title"),
        ("Last Name;Title;E-mail Type", "family_name name_prefix -"),
        ("Nom;Titre;Fonction", "full_name name_prefix title"),
        ("Nom;Civilité;Titre", "full_name name_prefix title"),
        ("Name;Titel;Firma;Position", "full_name name_prefix organization title"),
        ("Name;Position;Service;Land;Cargo;Cap;Via;Site", "full_name - - - - - - -"),
        ("Nom;Anniversaire", "full_name birthday"),
        ("Nom;Anniversaire;Date de naissance", "full_name anniversary birthday"),
        ("Nome;Aniversário", "full_name birthday"),
        ("Nombre;Aniversario", "full_name anniversary"),
        ("Nom;Mois;Jour", "full_name - -"),
        ("Nome;Ufficio;Nacionalidade", "full_name - -"),
        ("Name;Birthday;Birth Month;Birth Year", "full_name birthday - -"),
    ] {
        assert_eq!(fields(row), expected, "{row}");
    }
}

#[test]
fn a_heading_that_is_there_twice_is_two_numbers_but_no_note() {
    let contact = contact_in("Name;Telefon;Telefon;Notizen;Notizen\nAda;1;2;a;b\n");
    assert_eq!(contact, Record::from([("full_name", "Ada")]).with("phones", vec![plain("1"), plain("2")]));
}

#[test]
fn a_new_column_that_changes_anothers_meaning_stops_the_sync() {
    let sheet = synced("Name;Notizen\nAda Moss;Hi\n");
    let before = sheet.contact();
    for (text, complaint) in [
        ("Name;Notizen;Vorname\nAda Moss;Hi;\n", r#"beside which "Name" means something else"#),
        ("Name;Notizen;Notizen\nAda Moss;;Hi\n", r#"has the column "Notizen" more than once"#),
        ("Name\nAda Moss\n", r#"has lost its column "Notizen""#),
    ] {
        sheet.save(text);
        let report = sheet.hub.sync("ada").unwrap().to_string();
        assert!(report.contains(complaint), "{report}");
        assert_eq!(sheet.contact(), before);
    }
    sheet.save("Name;Bemerkungen\nAda Moss;Hi\n");
    sync(&sheet.hub);
}
