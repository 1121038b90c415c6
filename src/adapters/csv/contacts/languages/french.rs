//! French headings.

use super::table::Meaning::*;
use super::table::Place::*;
use super::table::{Language, WHOLE};

#[rustfmt::skip]
pub const FRENCH: Language = Language {
    headings: &[
        (Single("full_name"), "Nom complet | Nom à afficher | Nom et prénom | Prénom et nom | Nom"),
        (Single("given_name"), "Prénom | Prénoms"),
        (Single("middle_name"), "Deuxième prénom"),
        (Single("family_name"), "Nom de famille"),
        (Single("name_prefix"), "Civilité"),
        (Single("name_suffix"), "Suffixe"),
        (Single("nickname"), "Surnom"),
        (Single("organization"), "Société | Entreprise"),
        (Single("department"), "Service"),
        (Single("title"), "Fonction | Titre"),
        (Single("role"), "Métier"),
        (Single("note"), "Remarques | Remarque | Commentaires | Commentaire"),
        (Single("birthday"), "Date de naissance | Date d'anniversaire | Anniversaire"),
        (Single("anniversary"), "Anniversaire de mariage ou fête | Anniversaire de mariage"),
        (BirthYear, "Année de naissance"),
        (BirthMonth, "Mois de naissance"),
        (DayOfBirthMonth, "Jour de naissance"),
        (Email(""), "E-mail | Courriel | Adresse e-mail | Adresse mail | Adresse électronique"),
        (Email(""), "Adresse de messagerie | Adresse de courrier"),
        (Email(""), "Adresse e-mail principale | Adresse électronique principale"),
        (Email(""), "Adresse e-mail secondaire | Adresse électronique secondaire"),
        (Phone(""), "Téléphone | Tél. | Numéro de téléphone | Téléphone fixe | Tél. fixe | Téléphone principal"),
        (Phone("cell"), "Tél. mobile | Téléphone mobile | Portable | Tél. portable | Téléphone portable"),
        (Phone("fax"), "Fax | Télécopie"),
        (Phone("pager"), "Récepteur de radiomessagerie"),
        (Phone("car"), "Téléphone (voiture)"),
        (Phone("main"), "Téléphone société"),
        (Website(""), "Page web | Site web | Site internet"),
        (Address(Unsaid, WHOLE), "Adresse | Adresse postale"),
        (Address(Unsaid, "street"), "Rue"),
        (Address(Unsaid, "extended"), "Complément d'adresse"),
        (Address(Unsaid, "po_box"), "Boîte postale | B.P."),
        (Address(Unsaid, "city"), "Ville | Commune | Localité"),
        (Address(Unsaid, "region"), "Dép/Région | Pays/État"),
        (Address(Unsaid, "postal_code"), "Code postal | CP"),
        (Address(Unsaid, "country"), "Pays | Pays/Région"),
    ],
    places: &[
        (Home, "domicile | du domicile | privé | privée | personnel | personnelle | perso"),
        (Business, "bureau | professionnel | professionnelle | pro | travail"),
        (Other, "autre"),
    ],
    false_friends: "Service | Portable | Commune | Pays | B.P. | CP",
    outlook: "Type de messagerie | Type de courrier | Adresse de messagerie 2 | Adresse de courrier 2 \
              | Rue (bureau) | Télécopie (bureau) | Anniversaire de mariage ou fête",
    thunderbird: "Nom à afficher",
};
