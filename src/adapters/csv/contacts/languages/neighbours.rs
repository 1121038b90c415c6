//! Headings whose meaning depends on the others in their row.

use super::table::Meaning::{self, *};
use super::table::Place::*;
use Beside::*;

/// Something that a heading's row has.
#[derive(Clone, Copy)]
pub enum Beside {
    /// Another column of this meaning.
    Column(Meaning),
    /// One of these headings.
    Heading(&'static str),
    /// The same heading again, further right.
    LaterTwin,
    /// The same heading again, further left.
    EarlierTwin,
    /// The same heading again and then one of these, both further left.
    TwinAndThen(&'static str),
    Outlook,
    Thunderbird,
    Anything,
}

/// What a heading means in such a row. `None` leaves its column alone.
type Case = (Beside, Option<Meaning>);

const FULL: Meaning = Single("full_name");
const GIVEN: Meaning = Single("given_name");
const FAMILY: Meaning = Single("family_name");
const PREFIX: Meaning = Single("name_prefix");
const NICKNAME: Meaning = Single("nickname");
const JOB: Meaning = Single("title");
const BIRTHDAY: Meaning = Single("birthday");
const ANNIVERSARY: Meaning = Single("anniversary");

const SPANISH_NAME: Beside = Heading("Nombre | Nombres | Nombre completo | Apellido | Apellidos");
const FRENCH_WORK_ADDRESS: Beside = TwinAndThen("Adresse professionnelle");
/// Brazil's Outlook has three addresses, and does not say whose some of their parts are.
const BRAZILS_OUTLOOK: Beside = Heading("Cidade do endereço residencial");

/// A heading's first case that fits counts. If none does, it means what its language says. The entries are
/// settled from the top, so each can build on those above it.
#[rustfmt::skip]
pub const AMBIGUOUS: &[(&str, &[Case])] = &[
    // A family name in Portugal, and a nickname in Brazil.
    ("Apelido", &[
        (Column(FAMILY), Some(NICKNAME)),
        (Heading("Nome completo | Celular | CEP"), Some(NICKNAME)),
    ]),
    ("Name", &[(Column(FAMILY), Some(FULL)), (Heading("Vorname | Vornamen"), Some(FAMILY))]),
    ("Nom | Naam", &[(Column(FAMILY), Some(FULL)), (Column(GIVEN), Some(FAMILY)), (Column(FULL), Some(FAMILY))]),
    ("Nombre | Nombres | Nome", &[
        // In French it is a count.
        (Heading("Nom | Prénom"), None),
        (Column(GIVEN), Some(FULL)),
        (Column(FAMILY), Some(GIVEN)),
        (Column(FULL), Some(GIVEN)),
    ]),
    ("Nombre de usuario", &[(Thunderbird, Some(NICKNAME))]),

    // In Spanish and Italian it is a signature.
    ("Firma", &[(SPANISH_NAME, None), (Heading("Nome | Cognome"), None)]),
    ("Profession | Profissão", &[(Thunderbird, Some(JOB))]),
    // Away from a company, these may be a rank or an extension.
    ("Position | Poste", &[(Column(Single("organization")), Some(JOB))]),
    ("Title | Titre", &[
        // French Outlook has `Titre` for both.
        (LaterTwin, Some(PREFIX)),
        (EarlierTwin, Some(JOB)),
        (Column(PREFIX), Some(JOB)),
        (Column(JOB), Some(PREFIX)),
        (Heading("E-mail Type | Type de messagerie | Type de courrier"), Some(PREFIX)),
    ]),

    ("Anniversaire | Aniversário", &[(Column(BIRTHDAY), Some(ANNIVERSARY)), (SPANISH_NAME, Some(ANNIVERSARY))]),
    ("Mois", &[(Column(BirthYear), Some(BirthMonth))]),
    ("Jour", &[(Column(BirthYear), Some(DayOfBirthMonth))]),

    ("Ufficio | Ufficio 2", &[(Outlook, Some(Phone("work")))]),
    ("Abitazione | Abitazione 2 | Particular", &[(Outlook, Some(Phone("home")))]),

    // Outlook's `Location`, which is no part of an address.
    ("Ort", &[(Heading("Ort privat | Ort geschäftlich"), None)]),
    ("Ville", &[(FRENCH_WORK_ADDRESS, Some(Address(Business, "city")))]),
    ("Pays/État | Région", &[(FRENCH_WORK_ADDRESS, Some(Address(Business, "region")))]),
    ("Code postal", &[(FRENCH_WORK_ADDRESS, Some(Address(Business, "postal_code")))]),
    ("Cidade", &[(BRAZILS_OUTLOOK, Some(Address(Other, "city")))]),
    ("CEP", &[(BRAZILS_OUTLOOK, Some(Address(Other, "postal_code")))]),
    ("Estado", &[
        (BRAZILS_OUTLOOK, Some(Address(Home, "region"))),
        (Thunderbird, Some(Address(Unsaid, "region"))),
        (Column(Address(Unsaid, "city")), Some(Address(Unsaid, "region"))),
        // Away from an address, it is a status.
        (Anything, None),
    ]),
    // Anywhere else, these are a birthplace, a nationality and a workplace.
    ("Naturalidade", &[(Thunderbird, Some(Address(Home, "city")))]),
    ("Nacionalidade", &[(Thunderbird, Some(Address(Home, "country")))]),
    ("Local de trabalho", &[(Thunderbird, Some(Address(Business, "city")))]),
];
