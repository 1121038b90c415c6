//! Italian headings.

use super::table::Meaning::*;
use super::table::Place::*;
use super::table::{Language, WHOLE};

#[rustfmt::skip]
pub const ITALIAN: Language = Language {
    headings: &[
        (Single("full_name"), "Nome completo | Nome visualizzato | Nome e cognome | Nominativo | Nome"),
        (Single("middle_name"), "Secondo nome"),
        (Single("family_name"), "Cognome"),
        (Single("name_prefix"), "Titolo"),
        (Single("name_suffix"), "Titolo straniero | Suffisso"),
        (Single("nickname"), "Soprannome"),
        (Single("organization"), "Società | Organizzazione | Azienda | Ditta"),
        (Single("department"), "Reparto"),
        (Single("title"), "Posizione | Qualifica"),
        (Single("role"), "Professione"),
        (Single("birthday"), "Data di nascita | Compleanno"),
        (Single("anniversary"), "Anniversario"),
        (BirthYear, "Anno di nascita"),
        (BirthMonth, "Mese di nascita"),
        (DayOfBirthMonth, "Giorno di nascita"),
        (Email(""), "E-mail | Indirizzo e-mail | Email primaria | Email principale | Email secondaria"),
        (Email(""), "Posta elettronica | Indirizzo posta elettronica | Indirizzo di posta elettronica"),
        (Phone(""), "Telefono | Numero di telefono | Telefono fisso | Telefono principale"),
        (Phone("cell"), "Cellulare | Numero cellulare | Telefono cellulare | Telefono mobile"),
        (Phone("fax"), "Fax | Numero fax"),
        (Phone("pager"), "Cercapersone | Numero cercapersone"),
        (Phone("car"), "Telefono auto | Telefono automobile"),
        (Phone("main"), "Telefono principale società"),
        (Website(""), "Pagina web | Sito web | Sito internet"),
        (Categories(";"), "Categorie"),
        (Address(Unsaid, WHOLE), "Indirizzo"),
        (Address(Unsaid, "street"), "Via"),
        (Address(Unsaid, "po_box"), "Casella postale"),
        (Address(Unsaid, "city"), "Città | Comune | Località"),
        (Address(Unsaid, "region"), "Provincia"),
        (Address(Unsaid, "postal_code"), "CAP | Codice postale"),
        (Address(Unsaid, "country"), "Nazione | Paese | Paese/area geografica"),
    ],
    places: &[
        (Home, "(ab.) | Indirizzo (ab.) | abitazione | casa | di casa | di residenza"),
        (Business, "(uff.) | Indirizzo (uff.) | ufficio | lavoro | di lavoro"),
        (Other, "Altro | Altra | Altro indirizzo"),
    ],
    false_friends: "Via | CAP | Categorie",
    outlook: "Tipo posta elettronica | Nome visualizzato posta elettronica | Via (uff.) | Fax (uff.)",
    thunderbird: "",
};
