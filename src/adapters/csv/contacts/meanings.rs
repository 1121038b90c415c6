//! Settles what each heading of a row means, by itself and by its neighbours.

use std::collections::{BTreeMap, HashMap};

use super::dictionary::{self, Rank, folded, keys};
use super::languages::{AMBIGUOUS, Beside, ENGLISH, Language, Meaning, OTHERS, Place, WHOLE};

/// Columns that keep the meaning which they were synced with: the heading of each, by its role.
pub(super) type Kept = BTreeMap<String, String>;

/// A meaning that only its neighbours give a heading yields to any that another has by itself.
const LAST: Rank = (usize::MAX, 0);

/// A cell of the header row.
#[derive(Clone, Debug)]
pub(super) struct Heading {
    pub text: String,
    pub place: usize,
    key: String,
    /// How many of its twins, the headings with the same key, are to its left,
    earlier_twins: usize,
    /// and how many it has in all.
    twins: usize,
    pub meaning: Option<Meaning>,
    pub rank: Rank,
    pub is_kept: bool,
}

impl Heading {
    fn numbered(&self, stem: &str) -> String {
        if self.earlier_twins == 0 { stem.into() } else { format!("{stem} #{}", self.earlier_twins + 1) }
    }

    /// What its column is called. The second `Titre` is `Titre #2`.
    pub fn name(&self) -> String {
        self.numbered(&self.text)
    }

    /// What the state knows its column by, which stays when it is spelled another way.
    pub fn role(&self) -> String {
        match self.meaning {
            Some(Meaning::Single(field)) => field.into(),
            // Format 1 took Thunderbird's `Birth Day` for the whole birthday.
            Some(Meaning::DayOfBirthMonth) => "birthday".into(),
            _ => self.numbered(&self.key),
        }
    }

    pub fn has_twin(&self) -> bool {
        self.twins > 0
    }
}

pub(super) struct HeaderRow {
    pub headings: Vec<Heading>,
    pub is_outlooks: bool,
    is_thunderbirds: bool,
}

impl HeaderRow {
    pub fn new(texts: &[String], kept: &Kept) -> Self {
        let mut row = Self { headings: looked_up(texts), is_outlooks: false, is_thunderbirds: false };
        let languages = || OTHERS.into_iter().chain([&ENGLISH]);
        row.is_outlooks = languages().any(|language: &Language| row.find(language.outlook).is_some());
        row.is_thunderbirds = languages().any(|language| row.find(language.thunderbird).is_some());
        row.keep(kept);
        row.settle_by_neighbours();
        row.settle_day_of_birth();
        row.settle_thunderbirds_home();
        row.spare_kept_columns();
        row.leave_doubles_alone();
        row
    }

    /// The first that is one of these headings.
    fn find(&self, headings: &str) -> Option<&Heading> {
        let keys = keys(headings);
        self.headings.iter().find(|heading| keys.contains(&heading.key))
    }

    fn place_of(&self, meaning: Meaning) -> Option<usize> {
        self.headings.iter().position(|heading| heading.meaning == Some(meaning))
    }

    /// Kept columns are all English, and the role of one that is a whole field is that field.
    fn keep(&mut self, kept: &Kept) {
        for (role, text) in kept {
            let key = folded(text);
            let mut meanings = ENGLISH.headings.iter().map(|(meaning, _)| *meaning);
            let single = meanings.find(|meaning| matches!(meaning, Meaning::Single(field) if field == role));
            if let Some(heading) = self.headings.iter_mut().find(|heading| heading.key == key) {
                heading.meaning = single.or_else(|| Some(dictionary::in_english(&key)?.meaning));
                heading.is_kept = true;
            }
        }
    }

    fn settle_by_neighbours(&mut self) {
        for (headings, cases) in AMBIGUOUS {
            let keys = keys(headings);
            let open = self.headings.iter().filter(|heading| !heading.is_kept && keys.contains(&heading.key));
            let settled = Vec::from_iter(open.filter_map(|heading| {
                let (_, meaning) = cases.iter().find(|(beside, _)| self.has(*beside, heading))?;
                Some((heading.place, *meaning)).filter(|_| *meaning != heading.meaning)
            }));
            for (place, meaning) in settled {
                self.headings[place].meaning = meaning;
                self.headings[place].rank = LAST;
            }
        }
    }

    fn has(&self, beside: Beside, heading: &Heading) -> bool {
        match beside {
            Beside::Column(meaning) => {
                self.headings.iter().any(|other| other.key != heading.key && other.meaning == Some(meaning))
            }
            Beside::Heading(headings) => self.find(headings).is_some(),
            Beside::LaterTwin => heading.earlier_twins < heading.twins,
            Beside::EarlierTwin => heading.earlier_twins > 0,
            Beside::TwinAndThen(headings) => {
                heading.earlier_twins > 0 && self.find(headings).is_some_and(|it| it.place < heading.place)
            }
            Beside::Outlook => self.is_outlooks,
            Beside::Thunderbird => self.is_thunderbirds,
            Beside::Anything => true,
        }
    }

    /// Beside a month, Thunderbird's `Birth Day`, `Geburtstag`, `Geboortedag` and `Data de nascimento` are only
    /// the day. But people also put a month beside a whole date, to sort by.
    fn settle_day_of_birth(&mut self) {
        let Some(month) = self.place_of(Meaning::BirthMonth) else { return };
        let has_year = self.place_of(Meaning::BirthYear).is_some();
        let is_day = |heading: &&mut Heading| match heading.key.as_str() {
            "birthday" => !matches!(heading.text.as_str(), "Birthday" | "birthday" | "BIRTHDAY"),
            "geburtstag" | "geboortedag" => has_year || heading.place == month + 1,
            "datadenascimento" => has_year && heading.place == month + 1,
            _ => false,
        };
        if let Some(day) = self.headings.iter_mut().find(is_day) {
            day.meaning = Some(Meaning::DayOfBirthMonth);
        }
    }

    /// In some languages, Thunderbird does not say that its first address is the one at home.
    fn settle_thunderbirds_home(&mut self) {
        let is_unsaid =
            |heading: &Heading| matches!(heading.meaning, Some(Meaning::Address(Place::Unsaid, _)));
        if !self.is_thunderbirds || self.headings.iter().any(|heading| heading.is_kept && is_unsaid(heading))
        {
            return;
        }
        for heading in &mut self.headings {
            if let Some(Meaning::Address(place @ Place::Unsaid, _)) = &mut heading.meaning {
                *place = Place::Home;
            }
        }
    }

    /// A column for the full name or the street takes the place of what kept columns have stood for, so its blank
    /// cells would clear that. An English one was known before, so a user has added it since, and means it.
    fn spare_kept_columns(&mut self) {
        let kept = Vec::from_iter(self.headings.iter().filter(|it| it.is_kept).filter_map(|it| it.meaning));
        let has_name_parts =
            ["given_name", "family_name"].iter().any(|it| kept.contains(&Meaning::Single(it)));
        for heading in self.headings.iter_mut().filter(|it| dictionary::in_english(&it.key).is_none()) {
            heading.meaning.take_if(|meaning| match *meaning {
                Meaning::Single("full_name") => has_name_parts,
                Meaning::Address(place, "street") => kept.contains(&Meaning::Address(place, WHOLE)),
                _ => false,
            });
        }
    }

    /// Two columns `Phone` hold two numbers, but of two columns `Notes` nothing says which is meant.
    fn leave_doubles_alone(&mut self) {
        let is_doubled = |heading: &&Heading| {
            let is_double = |other: &Heading| {
                other.place != heading.place && other.text == heading.text && other.meaning == heading.meaning
            };
            !matches!(
                heading.meaning,
                None | Some(Meaning::Email(_) | Meaning::Phone(_) | Meaning::Website(_))
            ) && heading.has_twin()
                && self.headings.iter().any(is_double)
        };
        for place in Vec::from_iter(self.headings.iter().filter(is_doubled).map(|heading| heading.place)) {
            self.headings[place].meaning = None;
        }
    }
}

/// The headings, with what each means by itself.
fn looked_up(texts: &[String]) -> Vec<Heading> {
    let keys = Vec::from_iter(texts.iter().map(|text| folded(text)));
    let mut places = HashMap::<&str, Vec<usize>>::new();
    keys.iter().enumerate().for_each(|(place, key)| places.entry(key).or_default().push(place));
    let entries = dictionary::look_up(&keys);
    let heading = |place: usize| {
        let (alike, entry) = (&places[keys[place].as_str()], entries[place]);
        Heading {
            text: texts[place].clone(),
            place,
            key: keys[place].clone(),
            earlier_twins: alike.partition_point(|other| *other < place),
            twins: alike.len() - 1,
            meaning: entry.map(|entry| entry.meaning),
            rank: entry.map_or(LAST, |entry| entry.rank),
            is_kept: false,
        }
    };
    (0..texts.len()).map(heading).collect()
}
