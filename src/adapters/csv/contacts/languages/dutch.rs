//! Dutch headings.

use super::table::Meaning::*;
use super::table::Place::*;
use super::table::{Language, WHOLE};

#[rustfmt::skip]
pub const DUTCH: Language = Language {
    headings: &[
        (Single("full_name"), "Volledige naam | Weergavenaam | Naam"),
        (Single("given_name"), "Voornaam | Voornamen | Roepnaam"),
        // The `van` of `Jan van Dijk` then has its place in a full name that is made of the parts.
        (Single("middle_name"), "Middelste naam | Tussenvoegsel"),
        (Single("family_name"), "Achternaam | Familienaam"),
        (Single("name_prefix"), "Titel"),
        (Single("name_suffix"), "Achtervoegsel"),
        (Single("nickname"), "Bijnaam"),
        (Single("organization"), "Bedrijf | Bedrijfsnaam | Organisatie"),
        (Single("department"), "Afdeling"),
        (Single("title"), "Functie | Werkfunctie"),
        (Single("role"), "Beroep"),
        (Single("note"), "Notities | Aantekeningen | Opmerkingen"),
        (Single("birthday"), "Geboortedatum | Verjaardag | Geboortedag"),
        (Single("anniversary"), "Speciale datum | Trouwdag"),
        (BirthYear, "Geboortejaar"),
        (BirthMonth, "Geboortemaand"),
        (Email(""), "E-mail | E-mailadres | Mailadres | Primair e-mailadres | Secundair e-mailadres"),
        (Phone(""), "Telefoon | Telefoonnummer | Hoofdtelefoon"),
        (Phone("cell"), "Mobiele telefoon | Mobiel nummer | Mobiel | GSM"),
        (Phone("fax"), "Fax | Faxnummer"),
        (Phone("pager"), "Piepernummer"),
        (Phone("car"), "Autotelefoon"),
        (Phone("main"), "Hoofdtelefoon bedrijf"),
        (Website(""), "Webpagina"),
        (Categories(";"), "Categorieën | Categorien"),
        (Address(Unsaid, WHOLE), "Adres"),
        (Address(Unsaid, "street"), "Straat | Straat en huisnummer"),
        (Address(Unsaid, "po_box"), "Postbus | Postbusnummer"),
        (Address(Unsaid, "city"), "Plaats | Woonplaats | Stad"),
        (Address(Business, "city"), "Werklocatie"),
        (Address(Unsaid, "region"), "Provincie"),
        (Address(Unsaid, "postal_code"), "Postcode"),
        (Address(Unsaid, "country"), "Land | Land/regio"),
    ],
    places: &[
        (Home, "thuis | privé | Huis | Huisadres"),
        (Business, "werk | op werk | zakelijk | Werkadres"),
        (Other, "anders | Andere | Ander adres"),
    ],
    false_friends: "Land | GSM",
    outlook: "E-mailtype | Weergavenaam voor e-mail | Werkadres, straat | Telefoon op werk | Fax op werk",
    thunderbird: "Weergavenaam",
};
