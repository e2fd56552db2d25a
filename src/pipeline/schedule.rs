//! A pipeline's `schedule`: when it is due.

use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule},
};
use jiff::{Timestamp, ZonedDateTime, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::{
    fault::{Checked, Fault, Under, typed},
    spec::ScheduleSpec,
    template::{Parameters, Scope},
};

/// A `schedule` that was checked, with its parameters filled in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub cron: String,
    pub timezone: Option<String>,
    pub on_failure: Option<String>,
}

impl Schedule {
    pub(super) fn of(spec: &ScheduleSpec, parameters: &Parameters) -> Checked<Self> {
        let scope = Scope::new(parameters, &[]);
        let schedule = Self {
            cron: scope.text(&spec.cron).under("cron")?,
            timezone: scope
                .fill(&spec.timezone.clone().into())
                .and_then(typed)
                .under("timezone")?,
            on_failure: spec.on_failure.clone(),
        };
        schedule.zone().under("timezone")?;
        schedule.pattern().under("cron")?;
        if schedule.next_after(Timestamp::UNIX_EPOCH).is_none() {
            return Err(
                Fault::new("no date matches this line", "check its day and month").under("cron")
            );
        }
        Ok(schedule)
    }

    fn zone(&self) -> Checked<TimeZone> {
        let Some(name) = &self.timezone else { return Ok(TimeZone::system()) };
        TimeZone::get(name).map_err(|_| {
            Fault::unknown(
                "time zone",
                name,
                jiff::tz::db().available().map(|name| name.to_string()),
            )
        })
    }

    fn pattern(&self) -> Checked<Cron> {
        // As in Vixie cron, `30 2,14 * * *` also runs once where the clocks skip or repeat 02:30.
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).build();
        parser.parse(&self.cron).map_err(|error| {
            Fault::new(
                error,
                "write minute, hour, day, month and weekday: `30 2 * * *` is 02:30 each day",
            )
        })
    }

    /// A moment on this schedule's clock.
    pub fn local(&self, time: Timestamp) -> ZonedDateTime {
        time.to_zoned_datetime(self.zone().unwrap_or(TimeZone::UTC))
    }

    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let next = self.pattern().ok()?.find_next_occurrence(&self.local(time), false);
        Some(next.ok()?.timestamp())
    }

    pub fn has_times_of(&self, other: &Self) -> bool {
        (&self.cron, &self.timezone) == (&other.cron, &other.timezone)
    }
}
