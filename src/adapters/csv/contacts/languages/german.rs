//! German headings.

use super::table::Meaning::*;
use super::table::Place::*;
use super::table::{Language, WHOLE};

#[rustfmt::skip]
pub const GERMAN: Language = Language {
    headings: &[
        (Single("full_name"), "Anzeigename | Vollständiger Name | Vor- und Nachname"),
        (Single("given_name"), "Vorname | Vornamen"),
        (Single("middle_name"), "Weitere Vornamen | Zweiter Vorname"),
        (Single("family_name"), "Nachname | Familienname | Zuname"),
        (Single("name_prefix"), "Titel | Anrede"),
        (Single("nickname"), "Spitzname"),
        (Single("organization"), "Firma | Firmenname | Unternehmen"),
        (Single("department"), "Abteilung"),
        (Single("title"), "Position | Arbeitstitel | Funktion"),
        (Single("role"), "Beruf"),
        (Single("note"), "Notizen | Notiz | Bemerkungen | Bemerkung | Anmerkungen | Kommentar"),
        (Single("birthday"), "Geburtsdatum | Geburtstag"),
        (Single("anniversary"), "Jahrestag | Hochzeitstag"),
        (BirthYear, "Geburtsjahr"),
        (BirthMonth, "Geburtsmonat"),
        (Email(""), "E-Mail | E-Mail-Adresse | Mailadresse | Primäre E-Mail-Adresse | Sekundäre E-Mail-Adresse"),
        (Phone(""), "Telefon | Tel. | Telefonnummer | Tel.-Nr. | Festnetz | Haupttelefon"),
        (Phone("cell"), "Mobiltelefon | Mobil-Tel.-Nr. | Mobil | Mobilnummer | Handy | Handynummer"),
        (Phone("fax"), "Fax | Fax-Nummer | Telefax"),
        (Phone("pager"), "Pager-Nummer"),
        (Phone("car"), "Autotelefon"),
        (Phone("main"), "Telefon Firma"),
        (Website(""), "Webseite | Internetseite"),
        (Categories(";"), "Kategorien"),
        (Address(Unsaid, WHOLE), "Adresse | Anschrift"),
        (Address(Unsaid, "street"), "Straße | Straße und Hausnummer"),
        (Address(Unsaid, "extended"), "Adresszusatz"),
        (Address(Unsaid, "po_box"), "Postfach"),
        (Address(Unsaid, "city"), "Ort | Wohnort | Stadt"),
        (Address(Unsaid, "region"), "Region | Bundesland | Kanton | Bundesland/Kanton"),
        (Address(Unsaid, "postal_code"), "Postleitzahl | PLZ"),
        (Address(Unsaid, "country"), "Land | Land/Region"),
    ],
    places: &[
        (Home, "privat"),
        (Business, "geschäftlich | dienstlich | Arbeit | Büro"),
        (Other, "Weitere | Weiterer | Weiteres | Weiteres/r | Weiteres/e"),
    ],
    false_friends: "Position | Land | Handy",
    outlook: "E-Mail-Typ | E-Mail: Angezeigter Name | E-Mail 2: Adresse | Straße geschäftlich \
              | Telefon geschäftlich | Fax geschäftlich",
    thunderbird: "",
};
