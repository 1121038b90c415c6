//! Which property goes to which fields, and what the parts of an element are called.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use super::groups;
use crate::formats::shared::type_order;

/// A property that fills single fields. Its repeats are extras.
#[derive(Debug)]
pub(super) struct Single {
    pub property: &'static str,
    /// One for each component.
    pub fields: &'static [&'static str],
    /// The field for its parameters, its group and any further components.
    pub details: &'static str,
}

/// A property whose every line is an element of a set.
#[derive(Debug)]
pub(super) struct Set {
    pub property: &'static str,
    pub field: &'static str,
    /// One for each component.
    pub parts: &'static [&'static str],
}

/// A property's name is enough to tell these apart, and much quicker than all that they hold.
macro_rules! known_by_property {
    ($($kind:ty),*) => {$(
        impl PartialEq for $kind {
            fn eq(&self, other: &Self) -> bool {
                self.property == other.property
            }
        }

        impl Eq for $kind {}

        impl Hash for $kind {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.property.hash(state);
            }
        }
    )*};
}

known_by_property!(Single, Set);

const fn single(property: &'static str, fields: &'static [&'static str], details: &'static str) -> Single {
    Single { property, fields, details }
}

pub(super) const FULL_NAME: Single = single("FN", &["full_name"], "vcard_fn");
pub(super) const NAME: Single =
    single("N", &["family_name", "given_name", "middle_name", "name_prefix", "name_suffix"], "vcard_n");

pub(super) static SINGLES: [Single; 15] = [
    single("PRODID", &["product"], "vcard_prodid"),
    single("UID", &["uid"], "vcard_uid"),
    single("KIND", &["kind"], "vcard_kind"),
    FULL_NAME,
    NAME,
    single("NICKNAME", &["nickname"], "vcard_nickname"),
    single("ORG", &["organization", "department"], "vcard_org"),
    single("TITLE", &["title"], "vcard_title"),
    single("ROLE", &["role"], "vcard_role"),
    single("GENDER", &["gender", "gender_identity"], "vcard_gender"),
    single("BDAY", &["birthday"], "vcard_bday"),
    single("ANNIVERSARY", &["anniversary"], "vcard_anniversary"),
    single("NOTE", &["note"], "vcard_note"),
    single("PHOTO", &["photo"], "vcard_photo"),
    single("REV", &["revision"], "vcard_rev"),
];

pub(super) static SETS: [Set; 4] = [
    Set { property: "EMAIL", field: "emails", parts: &[part::VALUE] },
    Set { property: "TEL", field: "phones", parts: &[part::VALUE] },
    Set { property: "URL", field: "urls", parts: &[part::VALUE] },
    Set {
        property: "ADR",
        field: "addresses",
        parts: &["po_box", "extended", "street", "city", "region", "postal_code", "country"],
    },
];

pub(super) const CATEGORIES: &str = "categories";
pub(super) const MEMBERS: &str = "members";
pub(super) const EXTRAS: &str = "extras";
/// Where connectors note a card's version. It is no property, so it is never written.
const VERSION: &str = "vcard_version";

/// The parts of elements and of details.
pub(super) mod part {
    pub const NAME: &str = "name";
    pub const VALUE: &str = "value";
    pub const LABEL: &str = "label";
    /// True where a label that could be a TYPE is an X-ABLabel.
    pub const CUSTOM_LABEL: &str = "custom_label";
    pub const PARAMETERS: &str = "parameters";
    pub const GROUP: &str = "group";
    pub const COMPANIONS: &str = "companions";
    pub const MORE_COMPONENTS: &str = "more_components";
    /// The components of N or NICKNAME in which a comma is part of a name, with their escapes.
    pub const ESCAPED: &str = "escaped";
    /// The fingerprint of the photo that details belong to.
    pub const DESCRIBES: &str = "describes";

    /// The parts that any element of a set can have besides its value.
    pub const OF_ELEMENTS: [&str; 6] = [LABEL, CUSTOM_LABEL, PARAMETERS, GROUP, COMPANIONS, MORE_COMPONENTS];
}

/// Where in a record a property is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Slot {
    Single(&'static Single),
    Set(&'static Set),
    Categories,
    Member,
    Extra,
    Foreign,
}

impl Slot {
    /// The single or set that a property of this name can fill.
    pub fn of(property: &str) -> Option<Self> {
        let single = || SINGLES.iter().find(|single| single.property == property).map(Self::Single);
        SETS.iter().find(|set| set.property == property).map(Self::Set).or_else(single)
    }
}

/// A property's name in upper case. That of a single or a set is not copied.
pub(super) fn property_name(written: &str) -> Cow<'static, str> {
    match Slot::of(written) {
        Some(Slot::Single(Single { property, .. }) | Slot::Set(Set { property, .. })) => {
            Cow::Borrowed(property)
        }
        _ => {
            groups::standard_name(written).map_or_else(|| written.to_ascii_uppercase().into(), Cow::Borrowed)
        }
    }
}

/// The fields that vCard has properties for. Any other is written as an `X-HUBSYNC-FIELD`.
pub fn fields() -> impl Iterator<Item = &'static str> {
    let singles = SINGLES.iter().flat_map(|single| single.fields.iter().copied().chain([single.details]));
    singles.chain(SETS.iter().map(|set| set.field)).chain([CATEGORIES, MEMBERS, EXTRAS, VERSION])
}

pub(super) fn is_known_field(name: &str) -> bool {
    fields().any(|field| field == name)
}

/// Whether a TYPE belongs in a label. Some only repeat what the property means anyway.
pub(super) fn is_label_word(word: &str) -> bool {
    !matches!(word, "" | "pref" | "internet" | "voice")
        && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// Whether a label reads back the same from TYPE.
pub(super) fn is_types(label: &str) -> bool {
    label.split([',']).all(is_label_word)
        && label.split([',']).is_sorted_by(|a, b| type_order(a) < type_order(b))
}
