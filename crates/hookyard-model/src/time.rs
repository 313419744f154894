use std::{
    fmt,
    ops::{Add, Sub},
    time::Duration,
};

use serde::{Deserialize, Serialize};

pub(crate) const DAY_SECONDS: u32 = 86_400;

/// A moment to the millisecond, written as RFC 3339 in UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Timestamp(i64);

impl Timestamp {
    /// By this machine's clock.
    pub fn now() -> Self {
        Self(jiff::Timestamp::now().as_millisecond())
    }

    /// From milliseconds since the Unix epoch.
    pub const fn from_millis(unix_millis: i64) -> Self {
        Self(unix_millis)
    }

    /// Milliseconds since the Unix epoch.
    pub fn millis(self) -> i64 {
        self.0
    }

    /// The start of the period of this `length` that it lies in.
    pub fn floor(self, length: Duration) -> Self {
        Self(self.0 - self.0.rem_euclid(length.as_millis() as i64))
    }

    /// The time from `earlier` to this moment, or zero if it is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0 - earlier.0).unwrap_or(0))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration.as_millis() as i64)
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration.as_millis() as i64)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX))
    }
}

impl TryFrom<String> for Timestamp {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // Years before 1 have no RFC 3339 spelling to be written back in.
        const YEAR_ONE: i64 = -62_135_596_800_000;
        match text.parse::<jiff::Timestamp>().map(|time| time.as_millisecond()) {
            Ok(millis @ YEAR_ONE..) => Ok(Self(millis)),
            _ if text.contains('T') && text.contains(' ') => {
                Err("has a space; in a query, write the + of an offset as %2B")
            }
            _ => Err("expected an RFC 3339 time with an offset, such as 2027-01-31T09:30:00Z"),
        }
    }
}

impl Serialize for Timestamp {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

string_schema!(Timestamp, "An RFC 3339 time.");
