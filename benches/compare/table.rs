//! The figures, with their targets and verdicts.

use std::fmt::{self, Display};
use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Amount {
    Time(Duration),
    Bytes(u64),
    Instructions(u64),
    Count(usize),
}

impl Amount {
    fn number(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Bytes(number) | Self::Instructions(number) => number as f64,
            Self::Count(number) => number as f64,
        }
    }
}

impl From<Duration> for Amount {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

impl Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = self.number();
        match self {
            Self::Time(_) if number < 0.1 => write!(f, "{:.2} ms", number * 1e3),
            Self::Time(_) => write!(f, "{number:.2} s"),
            Self::Bytes(_) => write!(f, "{:.1} MB", number / 1e6),
            Self::Instructions(_) => write!(f, "{:.0} M", number / 1e6),
            Self::Count(count) => count.fmt(f),
        }
    }
}

/// What the ratio of our amount to the other must be.
#[derive(Clone, Copy)]
pub enum Target {
    /// It is only reported.
    None,
    AtMost(f64),
    Under(f64),
}

struct Figure {
    work: String,
    ours: Amount,
    other: (String, Amount),
    target: Target,
}

impl Figure {
    fn ratio(&self) -> f64 {
        self.ours.number() / self.other.1.number()
    }

    fn is_met(&self) -> bool {
        match self.target {
            Target::None => true,
            Target::AtMost(most) => self.ratio() <= most,
            Target::Under(bound) => self.ratio() < bound,
        }
    }
}

impl Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { work, ours, other: (name, other), target } = self;
        let (ratio, verdict) = (self.ratio(), if self.is_met() { "met" } else { "MISSED" });
        let digits = if ratio < 1.0 { 3 } else { 2 };
        write!(f, "| {work} | {ours} | {name}: {other} | {ratio:.digits$} | ")?;
        match target {
            Target::None => write!(f, "| |"),
            Target::AtMost(most) => write!(f, "≤ {most} | {verdict} |"),
            Target::Under(bound) => write!(f, "< {bound} | {verdict} |"),
        }
    }
}

/// It prints as Markdown.
#[derive(Default)]
pub struct Table(Vec<(String, Vec<Figure>)>);

impl Table {
    pub fn heading(&mut self, text: impl Display) {
        eprintln!("{text}");
        self.0.push((text.to_string(), Vec::new()));
    }

    /// Adds a row under the last heading.
    pub fn row(
        &mut self,
        work: impl Display,
        ours: impl Into<Amount>,
        (name, other): (impl Display, impl Into<Amount>),
        target: Target,
    ) {
        let (work, other) = (work.to_string(), (name.to_string(), other.into()));
        let figure = Figure { work, ours: ours.into(), other, target };
        eprintln!("  {figure}");
        if let Some((_, figures)) = self.0.last_mut() {
            figures.push(figure);
        }
    }

    pub fn is_met(&self) -> bool {
        self.0.iter().flat_map(|(_, figures)| figures).all(Figure::is_met)
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Work | hubsync | Against | Ratio | Target | Verdict |\n|---|--:|---|--:|---|---|")?;
        for (heading, figures) in &self.0 {
            writeln!(f, "| **{heading}** | | | | | |")?;
            figures.iter().try_for_each(|figure| writeln!(f, "{figure}"))?;
        }
        Ok(())
    }
}

/// A count with its thousands set apart.
pub fn grouped(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}
