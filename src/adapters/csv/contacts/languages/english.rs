//! English headings.

use super::table::Meaning::*;
use super::table::Place::*;
use super::table::{GOOGLES_SEPARATOR, Language, WHOLE};

#[rustfmt::skip]
pub const ENGLISH: Language = Language {
    headings: &[
        (Single("full_name"), "Full Name | Name | Display Name | Contact Name"),
        (Single("given_name"), "First Name | Given Name | Forename"),
        (Single("middle_name"), "Middle Name | Additional Name"),
        (Single("family_name"), "Last Name | Family Name | Surname"),
        (Single("name_prefix"), "Name Prefix | Prefix"),
        (Single("name_suffix"), "Name Suffix | Suffix"),
        (Single("nickname"), "Nickname"),
        (Single("organization"), "Organization Name | Organization 1 - Name | Company | Organization"),
        (Single("organization"), "Organisation"),
        (Single("department"), "Organization Department | Organization 1 - Department | Department"),
        (Single("title"), "Organization Title | Organization 1 - Title | Job Title | Title"),
        (Single("role"), "Profession | Occupation | Role"),
        (Single("note"), "Notes | Note"),
        (Single("birthday"), "Birthday | Date of Birth | Birth Date"),
        (Single("anniversary"), "Anniversary"),
        (Single("uid"), "UID"),
        (BirthYear, "Birth Year"),
        (BirthMonth, "Birth Month"),
        (Email(""), "E-mail | E-mail Address | Mail | Primary Email | Secondary Email"),
        (Email("home"), "Personal Email"),
        (Phone(""), "Phone | Phone Number | Telephone | Tel | Primary Phone"),
        (Phone("cell"), "Mobile | Mobile Phone | Mobile Number | Cell | Cell Phone"),
        (Phone("fax"), "Fax | Fax Number"),
        (Phone("pager"), "Pager | Pager Number"),
        (Phone("car"), "Car Phone"),
        (Phone("main"), "Company Main Phone"),
        (Website(""), "Website | Web Page | URL | Homepage | Personal Web Page"),
        (Categories(";"), "Categories"),
        (Categories(GOOGLES_SEPARATOR), "Labels | Group Membership"),
        (Address(Unsaid, WHOLE), "Address | Formatted"),
        (Address(Unsaid, "street"), "Street | Street Address | Address Line"),
        (Address(Unsaid, "extended"), "Extended Address"),
        (Address(Unsaid, "po_box"), "PO Box | Address PO Box"),
        (Address(Unsaid, "city"), "City | Town"),
        (Address(Unsaid, "region"), "Region | State | Province"),
        (Address(Home, "region"), "Home County"),
        (Address(Work, "region"), "Work County"),
        (Address(Unsaid, "postal_code"), "Postal Code | Postcode | Zip | Zip Code"),
        (Address(Unsaid, "country"), "Country | Country/Region"),
    ],
    places: &[(Home, "Home"), (Business, "Business"), (Work, "Work"), (Other, "Other")],
    false_friends: "",
    outlook: "E-mail Type | E-mail Display Name | E-mail 2 Address | Business Street | Business Phone \
              | Business Fax",
    thunderbird: "",
};
