//! The times that a recurrence rule gives, on the clock of its series.

use std::cell::Cell;
use std::rc::Rc;

use chrono::{Datelike, Days, Months, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

use super::rule::{By, Frequency, Rule};
use super::times::DAY;

/// How many days and times may be looked at for one record. An ordinary rule takes one to thirty for
/// each occurrence.
const MOST_STEPS: usize = 1_000_000;
/// A larger COUNT is taken as endless, so that the series need not be walked from its start.
const MOST_COUNTED: u32 = 100_000;
const LAST_YEAR: i32 = 9999;

/// The work that is left. Clones share it.
#[derive(Clone, Debug)]
pub(super) struct Budget(Rc<Cell<usize>>);

impl Budget {
    pub fn new() -> Self {
        Self(Rc::new(Cell::new(MOST_STEPS)))
    }

    pub fn spend(&self, steps: usize) -> Option<()> {
        let left = self.0.get().checked_sub(steps);
        self.0.set(left.unwrap_or(0));
        left.map(drop)
    }
}

/// The times of a rule after its start, in order. The start itself counts as the first, and is not given.
#[derive(Clone, Debug)]
pub(super) struct Expansion {
    rule: Rc<Rule>,
    start: NaiveDateTime,
    until: Option<NaiveDateTime>,
    left: Option<u32>,
    budget: Budget,
    /// Seconds from the start of a day, or of a period that is shorter.
    offsets: Rc<[i64]>,
    /// The number of the next period, counted in intervals from the start.
    period: i64,
    /// The days, or the one shorter unit, of the current period, in seconds.
    bases: Vec<i64>,
    /// With BYSETPOS, the places among the period's times that are left, last first.
    picks: Vec<usize>,
    next: usize,
}

fn seconds(time: NaiveDateTime) -> i64 {
    time.and_utc().timestamp()
}

fn time_at(seconds: i64) -> Option<NaiveDateTime> {
    Some(chrono::DateTime::from_timestamp(seconds, 0)?.naive_utc()).filter(|time| time.year() <= LAST_YEAR)
}

/// Whether the `place`th of `count` things is in a list that can count from either end.
fn is_listed(list: &[i32], place: u32, count: u32) -> bool {
    let (place, count) = (place.cast_signed(), count.cast_signed());
    list.is_empty() || [place, place - count - 1].iter().any(|number| list.binary_search(number).is_ok())
}

fn days_in_year(day: NaiveDate) -> u32 {
    365 + u32::from(day.leap_year())
}

impl Expansion {
    pub fn new(rule: Rule, start: NaiveDateTime, until: Option<NaiveDateTime>, budget: Budget) -> Self {
        let mut offsets = vec![0];
        let units = [
            (Frequency::Hourly, By::Hour, start.hour(), 3600),
            (Frequency::Minutely, By::Minute, start.minute(), 60),
            (Frequency::Secondly, By::Second, start.second(), 1),
        ];
        for (_, by, own, length) in units.into_iter().filter(|unit| rule.frequency > unit.0) {
            let own = [own.cast_signed()];
            let numbers = if rule.by(by).is_empty() { &own } else { rule.by(by) };
            let within =
                |base: i64| numbers.iter().filter(|n| **n < 60).map(move |n| base + i64::from(*n) * length);
            offsets = budget
                .spend(offsets.len() * numbers.len())
                .map_or_else(Vec::new, |()| offsets.into_iter().flat_map(within).collect());
        }
        let left = rule.count.filter(|count| *count <= MOST_COUNTED).map(|count| count - 1);
        let (rule, offsets) = (Rc::new(rule), offsets.into());
        Self {
            rule,
            start,
            until,
            left,
            budget,
            offsets,
            period: 0,
            bases: Vec::new(),
            picks: Vec::new(),
            next: 0,
        }
    }

    /// Passes over the periods that end before this time, unless they must be counted.
    pub fn near(mut self, time: NaiveDateTime) -> Self {
        if self.left.is_none() {
            let months = |time: NaiveDateTime| i64::from(time.year()) * 12 + i64::from(time.month());
            let periods = match self.rule.frequency {
                Frequency::Yearly => i64::from(time.year() - self.start.year()),
                Frequency::Monthly => months(time) - months(self.start),
                _ => (seconds(time) - seconds(self.start)) / self.unit(),
            };
            self.period = (periods / i64::from(self.rule.interval) - 1).max(0);
        }
        self
    }

    /// Passes over as much as it can while still giving a time before `time` that `counts` accepts.
    pub fn before(self, time: NaiveDateTime, counts: impl Fn(NaiveDateTime) -> bool) -> Self {
        let time = self.until.map_or(time, |until| until.min(time));
        let mut back = self.unit().saturating_mul(self.rule.interval.into());
        while let Some(earlier) =
            seconds(time).checked_sub(back).and_then(time_at).filter(|it| *it > self.start)
        {
            let probe = self.clone().near(earlier);
            // The probe must not run on past the time, or a rule that gives nothing would take all the budget.
            if probe.period == 0
                || (Self { until: Some(time), ..probe.clone() }).any(|it| it < time && counts(it))
            {
                return probe;
            }
            back = back.saturating_mul(8);
        }
        self
    }

    /// The length of a period in seconds, at its longest.
    fn unit(&self) -> i64 {
        match self.rule.frequency {
            Frequency::Secondly => 1,
            Frequency::Minutely => 60,
            Frequency::Hourly => 3600,
            Frequency::Daily => DAY,
            Frequency::Weekly => 7 * DAY,
            Frequency::Monthly => 31 * DAY,
            Frequency::Yearly => 366 * DAY,
        }
    }

    fn week_of(&self, day: NaiveDate) -> Option<NaiveDate> {
        day.checked_sub_days(Days::new(day.weekday().days_since(self.rule.week_start).into()))
    }

    fn takes_day(&self, day: NaiveDate) -> bool {
        let (rule, start) = (&*self.rule, self.start);
        let (in_month, in_year) = (u32::from(day.num_days_in_month()), days_in_year(day));
        let counts_in_year = rule.frequency == Frequency::Yearly && rule.by(By::Month).is_empty();
        let (place, count) = if counts_in_year { (day.ordinal(), in_year) } else { (day.day(), in_month) };
        let places = [0, place.div_ceil(7).cast_signed(), -((count - place) / 7 + 1).cast_signed()];
        let is_weekday = || match rule.frequency {
            Frequency::Monthly | Frequency::Yearly => places.iter().any(|place| {
                let key = (*place, day.weekday().num_days_from_monday());
                rule.weekdays
                    .binary_search_by_key(&key, |(place, day)| (*place, day.num_days_from_monday()))
                    .is_ok()
            }),
            _ => rule.weekdays.iter().any(|(_, own)| *own == day.weekday()),
        };
        // A week belongs to the year that has its fourth day.
        let is_week = |fourth: NaiveDate| {
            let number = fourth.ordinal().div_ceil(7);
            is_listed(rule.by(By::Week), number, number + (days_in_year(fourth) - fourth.ordinal()) / 7)
        };
        let names_days = !(rule.weekdays.is_empty()
            && rule.by(By::MonthDay).is_empty()
            && rule.by(By::YearDay).is_empty());
        let is_like_start = match rule.frequency {
            _ if names_days => true,
            Frequency::Yearly if !rule.by(By::Week).is_empty() => day.weekday() == start.weekday(),
            Frequency::Yearly => {
                day.day() == start.day() && (!counts_in_year || day.month() == start.month())
            }
            Frequency::Monthly => day.day() == start.day(),
            Frequency::Weekly => day.weekday() == start.weekday(),
            _ => true,
        };
        is_like_start
            && is_listed(rule.by(By::Month), day.month(), 12)
            && is_listed(rule.by(By::MonthDay), day.day(), in_month)
            && is_listed(rule.by(By::YearDay), day.ordinal(), in_year)
            && (rule.weekdays.is_empty() || is_weekday())
            && (rule.by(By::Week).is_empty()
                || self
                    .week_of(day)
                    .and_then(|first| first.checked_add_days(Days::new(3)))
                    .is_some_and(is_week))
    }

    /// The days of a period of a day or more that the rule takes. None past the end.
    fn days(&self, steps: i64) -> Option<Vec<i64>> {
        let (date, steps) = (self.start.date(), u32::try_from(steps).ok()?);
        let (first, count) = match self.rule.frequency {
            Frequency::Yearly => {
                let first = date.with_ordinal(1)?.checked_add_months(Months::new(steps.checked_mul(12)?))?;
                (first, days_in_year(first))
            }
            Frequency::Monthly => {
                let first = date.with_day(1)?.checked_add_months(Months::new(steps))?;
                (first, first.num_days_in_month().into())
            }
            Frequency::Weekly => (self.week_of(date)?.checked_add_days(Days::new(u64::from(steps) * 7))?, 7),
            _ => (date.checked_add_days(Days::new(steps.into()))?, 1),
        };
        if first.year() > LAST_YEAR || self.until.is_some_and(|until| first > until.date()) {
            return None;
        }
        let months = self.rule.by(By::Month);
        let days = first.iter_days().take(count as usize).filter(|day| is_listed(months, day.month(), 12));
        let days: Vec<NaiveDate> = days.collect();
        self.budget.spend(days.len().max(1))?;
        Some(
            days.into_iter()
                .filter(|day| self.takes_day(*day))
                .map(|day| seconds(day.and_time(NaiveTime::MIN)))
                .collect(),
        )
    }

    /// A period of less than a day, if the rule takes it. If not, passes over the rest of the day, hour
    /// or minute that it fails by. None past the end.
    fn moment(&mut self, steps: i64) -> Option<Vec<i64>> {
        let (unit, rule) = (self.unit(), &self.rule);
        let base = (seconds(self.start).div_euclid(unit).checked_add(steps)?).checked_mul(unit)?;
        let time = time_at(base).filter(|time| self.until.is_none_or(|until| *time <= until))?;
        self.budget.spend(1)?;
        let fails = |by, number: u32| !rule.by(by).is_empty() && !rule.by(by).contains(&number.cast_signed());
        let span = match () {
            () if !self.takes_day(time.date()) => DAY,
            () if fails(By::Hour, time.hour()) => 3600,
            () if unit <= 60 && fails(By::Minute, time.minute()) => 60,
            () if unit == 1 && fails(By::Second, time.second()) => 1,
            () => return Some(vec![base]),
        };
        self.period += (span - base.rem_euclid(span) - 1) / (unit * i64::from(rule.interval));
        Some(Vec::new())
    }

    fn next_period(&mut self) -> Option<()> {
        let steps = self.period.checked_mul(self.rule.interval.into())?;
        self.period += 1;
        self.bases =
            if self.rule.frequency >= Frequency::Daily { self.days(steps)? } else { self.moment(steps)? };
        let (count, positions) = (self.bases.len() * self.offsets.len(), self.rule.by(By::Position));
        self.next = if positions.is_empty() { 0 } else { count };
        if count > 0 {
            self.budget.spend(positions.len())?;
            let place = |position: &i32| match position.unsigned_abs() as usize {
                number if *position > 0 => (number <= count).then(|| number - 1),
                number => count.checked_sub(number),
            };
            self.picks = positions.iter().filter_map(place).collect();
            self.picks.sort_unstable_by(|a, b| b.cmp(a));
            self.picks.dedup();
        }
        Some(())
    }
}

impl Iterator for Expansion {
    type Item = NaiveDateTime;

    fn next(&mut self) -> Option<NaiveDateTime> {
        while self.left != Some(0) && !self.offsets.is_empty() {
            let width = self.offsets.len();
            let place = self.picks.pop().unwrap_or_else(|| {
                self.next += 1;
                self.next - 1
            });
            let Some((base, offset)) = self.bases.get(place / width).zip(self.offsets.get(place % width))
            else {
                self.next_period()?;
                continue;
            };
            self.budget.spend(1)?;
            let time = time_at(base + offset).filter(|time| self.until.is_none_or(|until| *time <= until))?;
            if time > self.start {
                self.left = self.left.map(|left| left - 1);
                return Some(time);
            }
        }
        None
    }
}
