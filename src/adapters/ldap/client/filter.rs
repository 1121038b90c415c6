//! Search filters. They are built and sent as trees, so no value is ever read as syntax.

use yasna::{DERWriter, Tag};

use super::dn::unescape;

const MOST_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Filter {
    And(Vec<Self>),
    Or(Vec<Self>),
    Not(Box<Self>),
    Present(String),
    Compare(String, Comparison, Vec<u8>),
    /// The pieces between the stars. The first and the last may be empty.
    Substrings(String, Vec<Vec<u8>>),
    Extensible {
        attribute: String,
        rule: String,
        value: Vec<u8>,
        in_dn: bool,
    },
}

/// Each has the number of its tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal = 3,
    AtLeast = 5,
    AtMost = 6,
    Near = 8,
}

impl Filter {
    pub fn any() -> Self {
        Self::Present("objectClass".into())
    }

    pub fn equal(attribute: &str, value: impl AsRef<[u8]>) -> Self {
        Self::Compare(attribute.into(), Comparison::Equal, value.as_ref().into())
    }

    pub fn between(attribute: &str, low: &str, high: &str) -> Self {
        let bound = |comparison, value: &str| Self::Compare(attribute.into(), comparison, value.into());
        Self::And(vec![bound(Comparison::AtLeast, low), bound(Comparison::AtMost, high)])
    }

    pub fn above(attribute: &str, value: &str) -> Self {
        let at_least = Self::Compare(attribute.into(), Comparison::AtLeast, value.into());
        at_least.and(Self::equal(attribute, value).negated())
    }

    pub fn and(&self, other: Self) -> Self {
        Self::And(vec![self.clone(), other])
    }

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Reads the form of RFC 4515. The outer brackets may be left out.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let bracketed = if text.starts_with('(') { text.into() } else { format!("({text})") };
        match Self::parse_one(&bracketed, MOST_DEPTH) {
            Ok((filter, "")) => Ok(filter),
            Ok(_) => Err("something follows its last bracket"),
            Err(why) => Err(why),
        }
        .map_err(|why| format!("{text:?} is not an LDAP filter: {why}"))
    }

    /// Also returns what follows it.
    fn parse_one(text: &str, depth: usize) -> Result<(Self, &str), &'static str> {
        const UNCLOSED: &str = "a bracket is not closed";
        let depth = depth.checked_sub(1).ok_or("it nests too deeply")?;
        let inner = text.strip_prefix('(').ok_or(UNCLOSED)?;
        let Some(mut rest) = inner.strip_prefix(['&', '|', '!']).map(str::trim_start) else {
            let (item, rest) = inner.split_once(')').ok_or(UNCLOSED)?;
            return Ok((Self::parse_item(item)?, rest.trim_start()));
        };
        let mut members = Vec::new();
        while !rest.starts_with(')') {
            let (member, after) = Self::parse_one(rest, depth)?;
            members.push(member);
            rest = after;
        }
        let filter = match (inner.as_bytes().first(), &members[..]) {
            (Some(b'&'), [_, ..]) => Self::And(members),
            (Some(b'|'), [_, ..]) => Self::Or(members),
            (_, [only]) => only.clone().negated(),
            _ => return Err("& and | take one or more filters, and ! takes one"),
        };
        Ok((filter, rest[1..].trim_start()))
    }

    fn parse_item(item: &str) -> Result<Self, &'static str> {
        let (left, value) = item.split_once('=').ok_or("a comparison has no =")?;
        let is_hex = |rest: &str| {
            rest.as_bytes().get(..2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
        };
        if value.contains('(') || !value.split('\\').skip(1).all(is_hex) {
            return Err(r"in a value, write \28 for (, \29 for ), \2a for * and \5c for \");
        }
        let (name, sign) = left.split_at(left.find(['>', '<', '~', ':']).unwrap_or(left.len()));
        if !name.chars().all(|it| it.is_ascii_alphanumeric() || "-;._".contains(it))
            || name.is_empty() && sign.len() < 3
        {
            return Err("a comparison does not begin with an attribute's name");
        }
        let compare = |comparison| Self::Compare(name.into(), comparison, unescape(value));
        Ok(match sign {
            "" if value == "*" => Self::Present(name.into()),
            "" if value.contains('*') => {
                Self::Substrings(name.into(), value.split('*').map(unescape).collect())
            }
            "" => compare(Comparison::Equal),
            ">" => compare(Comparison::AtLeast),
            "<" => compare(Comparison::AtMost),
            "~" => compare(Comparison::Near),
            _ if sign.starts_with(':') && sign.ends_with(':') => {
                let (in_dn, rule): (Vec<_>, Vec<_>) =
                    sign.split(':').partition(|part| part.eq_ignore_ascii_case("dn"));
                Self::Extensible {
                    attribute: name.into(),
                    rule: rule.concat(),
                    value: unescape(value),
                    in_dn: !in_dn.is_empty(),
                }
            }
            _ => return Err("a comparison is none of =, >=, <=, ~= and :="),
        })
    }

    /// The attributes that it looks at.
    pub fn attributes(&self) -> Vec<&str> {
        match self {
            Self::And(members) | Self::Or(members) => members.iter().flat_map(Self::attributes).collect(),
            Self::Not(inner) => inner.attributes(),
            Self::Present(name)
            | Self::Compare(name, ..)
            | Self::Substrings(name, _)
            | Self::Extensible { attribute: name, .. } => vec![name],
        }
    }

    pub fn write(&self, writer: DERWriter<'_>) {
        let bytes = |writer: DERWriter<'_>, tag, bytes: &[u8]| {
            writer.write_tagged_implicit(Tag::context(tag), |it| it.write_bytes(bytes))
        };
        let tag = Tag::context(match self {
            Self::And(_) => 0,
            Self::Or(_) => 1,
            Self::Not(_) => 2,
            Self::Compare(_, comparison, _) => *comparison as u64,
            Self::Substrings(..) => 4,
            Self::Present(name) => return bytes(writer, 7, name.as_bytes()),
            Self::Extensible { .. } => 9,
        });
        super::ber::sequence(writer, tag, |writer| match self {
            Self::And(members) | Self::Or(members) => {
                members.iter().for_each(|member| member.write(writer.next()))
            }
            Self::Not(inner) => inner.write(writer.next()),
            Self::Present(_) => {}
            Self::Compare(name, _, value) => {
                [name.as_bytes(), value].into_iter().for_each(|it| writer.next().write_bytes(it))
            }
            Self::Substrings(name, pieces) => {
                writer.next().write_bytes(name.as_bytes());
                writer.next().write_sequence(|writer| {
                    for (at, piece) in pieces.iter().enumerate().filter(|(_, piece)| !piece.is_empty()) {
                        bytes(writer.next(), u64::from(at > 0) + u64::from(at + 1 == pieces.len()), piece);
                    }
                });
            }
            Self::Extensible { attribute, rule, value, in_dn } => {
                for (tag, text) in
                    [(1, rule), (2, attribute)].into_iter().filter(|(_, text)| !text.is_empty())
                {
                    bytes(writer.next(), tag, text.as_bytes());
                }
                bytes(writer.next(), 3, value);
                if *in_dn {
                    writer.next().write_tagged_implicit(Tag::context(4), |it| it.write_bool(true));
                }
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_may_be_typed_loosely() {
        let filter = Filter::And(vec![Filter::equal("cn", "a(*"), Filter::Present("mail".into()).negated()]);
        assert_eq!(Filter::parse(" (& (cn=a\\28\\2a)\n (!(mail=*)) ) "), Ok(filter));
        assert_eq!(Filter::parse("cn=Zoë"), Ok(Filter::equal("cn", "Zoë")));
    }

    #[test]
    fn a_broken_filter_is_refused() {
        let deep = format!("{}(a=b){}", "(!".repeat(1000), ")".repeat(1000));
        for text in [
            "",
            "(cn=a",
            "(cn=a))",
            "(&)",
            "(!(a=b)(c=d))",
            "(=a)",
            r"(cn=a\)",
            "(cn=(a)",
            "(c n=a)",
            "(cn>a=b)",
            "(&(a=b)",
            &deep,
        ] {
            assert!(Filter::parse(text).is_err(), "{text}");
        }
    }
}
