//! How often a delivery is tried, and how long it waits in between.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_ATTEMPTS: u32 = 1000;
const MAX_WAIT_SECONDS: f64 = 30.0 * 86_400.0;
const MIN_WAIT: Duration = Duration::from_secs(1);
const MAX_RETRY_AFTER: Duration = Duration::from_hours(6);

const DEFAULT_ATTEMPTS: u32 = 24;
const DEFAULT_INITIAL_SECONDS: f64 = 5.0;
const DEFAULT_MAX_SECONDS: f64 = 6.0 * 3600.0;

/// A retry policy. On input, `"quick"` and `"aggressive"` name two presets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(untagged, try_from = "Value")]
pub enum RetryPolicy {
    /// Each wait is twice the last, give or take a quarter.
    #[non_exhaustive]
    Backoff {
        /// Including the first: 1 to 1000, and 24 by default.
        max_attempts: u32,
        /// The first wait: above 0, and 5 by default. No wait is shorter than a second.
        #[serde(serialize_with = "whole_if_possible")]
        initial_seconds: f64,
        /// The longest wait: 1 second to 30 days, and 6 hours by default.
        #[serde(serialize_with = "whole_if_possible")]
        max_seconds: f64,
    },
    /// One attempt, then one more after each of these waits, in seconds.
    #[non_exhaustive]
    Schedule {
        /// Fewer than 1000 waits, each of 30 days at most.
        schedule: Vec<u32>,
    },
}

fn whole_if_possible<S: serde::Serializer>(seconds: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if seconds.fract() == 0.0 { serializer.serialize_u64(*seconds as u64) } else { serializer.serialize_f64(*seconds) }
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self::backoff(DEFAULT_ATTEMPTS, DEFAULT_INITIAL_SECONDS, DEFAULT_MAX_SECONDS)
    }
}

impl RetryPolicy {
    fn backoff(max_attempts: u32, initial_seconds: f64, max_seconds: f64) -> Self {
        Self::Backoff { max_attempts, initial_seconds, max_seconds }
    }

    /// The first try, and every retry.
    pub fn max_attempts(&self) -> u32 {
        match self {
            Self::Backoff { max_attempts, .. } => *max_attempts,
            Self::Schedule { schedule } => schedule.len() as u32 + 1,
        }
    }

    /// The wait after `failures` failed attempts, or `None` if that was the last.
    ///
    /// `luck` is a random number from 0 to 1. It spreads retries that failed together, and never makes
    /// one come before a time that the user named, or that the receiver named within the cap.
    pub fn wait(&self, failures: u32, retry_after: Option<Duration>, luck: f64) -> Option<Duration> {
        let own = match self {
            Self::Backoff { max_attempts, .. } if failures >= *max_attempts => return None,
            Self::Backoff { initial_seconds, max_seconds, .. } => {
                let doubled = (initial_seconds * 2f64.powi(failures as i32 - 1)).min(*max_seconds);
                let (least, most) = (doubled * 0.75, (doubled * 1.25).min(*max_seconds));
                Duration::from_secs_f64(least + (most - least) * luck)
            }
            Self::Schedule { schedule } => {
                let seconds = *schedule.get(failures as usize - 1)?;
                Duration::from_secs(seconds.into()).mul_f64(1.0 + luck / 10.0)
            }
        };
        let asked = match retry_after.unwrap_or_default() {
            beyond if beyond >= MAX_RETRY_AFTER => MAX_RETRY_AFTER.mul_f64(0.99 + luck / 100.0),
            asked => asked + (asked / 10).min(MAX_RETRY_AFTER - asked).mul_f64(luck),
        };
        Some(own.max(asked).max(MIN_WAIT))
    }
}

/// Reads a `Retry-After` header: a number of seconds or an HTTP date.
pub(crate) fn parse_retry_after(text: &str, now: SystemTime) -> Option<Duration> {
    let text = text.trim();
    match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds.clamp(0.0, MAX_RETRY_AFTER.as_secs_f64())).ok(),
        Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(now).ok(),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    max_attempts: Option<u32>,
    initial_seconds: Option<f64>,
    max_seconds: Option<f64>,
    schedule: Option<Vec<u32>>,
}

impl TryFrom<Value> for RetryPolicy {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        const FORMS: &str = concat!(
            r#"must be "quick", "aggressive", {"schedule": [seconds…]} "#,
            r#"or {"max_attempts", "initial_seconds", "max_seconds"}"#,
        );
        match value {
            Value::String(name) if name == "quick" => Ok(Self::backoff(5, 1.0, 300.0)),
            Value::String(name) if name == "aggressive" => Ok(Self::backoff(10, 2.0, 600.0)),
            Value::Object(_) => Fields::read(value)?.into_policy(),
            _ => Err(FORMS.into()),
        }
    }
}

impl Fields {
    fn read(object: Value) -> Result<Self, String> {
        let in_plain_words = |error: String| error.replace("u32", "a whole number from 0").replace("f64", "a number");
        serde_path_to_error::deserialize(object).map_err(|error| in_plain_words(error.to_string()))
    }

    fn into_policy(self) -> Result<RetryPolicy, String> {
        let Self { max_attempts, initial_seconds, max_seconds, schedule } = self;
        if let Some(schedule) = schedule {
            return if max_attempts.is_some() || initial_seconds.or(max_seconds).is_some() {
                Err("`schedule` sets every wait and the number of attempts, so give it alone".into())
            } else if schedule.len() >= MAX_ATTEMPTS as usize
                || schedule.iter().any(|&s| f64::from(s) > MAX_WAIT_SECONDS)
            {
                Err("`schedule` must have fewer than 1000 waits, each of 30 days at most".into())
            } else {
                Ok(RetryPolicy::Schedule { schedule })
            };
        }
        let max_attempts = max_attempts.unwrap_or(DEFAULT_ATTEMPTS);
        let initial = initial_seconds.unwrap_or(DEFAULT_INITIAL_SECONDS.min(max_seconds.unwrap_or(f64::MAX)));
        let max = max_seconds.unwrap_or(DEFAULT_MAX_SECONDS.max(initial));
        if !(1..=MAX_ATTEMPTS).contains(&max_attempts) {
            Err("`max_attempts` must be from 1 to 1000".into())
        } else if !(1.0..=MAX_WAIT_SECONDS).contains(&max) {
            Err("`max_seconds` must be from 1 second to 30 days".into())
        } else if initial <= 0.0 || initial > max {
            Err("`initial_seconds` must be above 0 and no more than `max_seconds`".into())
        } else {
            Ok(RetryPolicy::backoff(max_attempts, initial, max))
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};
    use serde_json::json;

    use super::*;

    fn seconds(policy: &RetryPolicy, failures: u32, retry_after: Option<u64>, luck: f64) -> Option<f64> {
        policy.wait(failures, retry_after.map(Duration::from_secs), luck).map(|wait| wait.as_secs_f64())
    }

    #[test]
    fn the_default_doubles_from_five_seconds_for_24_attempts() {
        let policy = RetryPolicy::default();
        let waits: Vec<_> = (1..).map_while(|failures| seconds(&policy, failures, None, 0.5)).collect();
        assert_eq!((waits.len(), &waits[..3], waits[22]), (23, &[5.0, 10.0, 20.0][..], 18_900.0));
        assert_eq!((seconds(&policy, 3, None, 0.0), seconds(&policy, 3, None, 1.0)), (Some(15.0), Some(25.0)));
        assert_eq!(seconds(&policy, 23, None, 0.0), Some(16_200.0), "waits at the maximum are spread too");
    }

    #[test]
    fn every_wait_is_between_a_second_and_the_maximum() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..10_000 {
            let max = random.random_range(1.0..1e6);
            let policy = RetryPolicy::backoff(1000, random.random_range(0.001..=max), max);
            let wait = seconds(&policy, random.random_range(1..1000), None, random.random()).unwrap();
            assert!((1.0..=max + 1e-6).contains(&wait), "{wait} under {policy:?}");
        }
    }

    #[test]
    fn retry_after_only_lengthens_and_stops_at_six_hours() {
        let policy = RetryPolicy::default();
        assert_eq!(seconds(&policy, 1, Some(1), 0.5), Some(5.0));
        assert_eq!(seconds(&policy, 1, Some(100), 0.0), Some(100.0));
        assert_eq!(seconds(&policy, 1, Some(u64::MAX), 1.0), Some(21_600.0));
        assert_eq!(seconds(&policy, 1, Some(u64::MAX), 0.0), Some(21_384.0), "waits at the cap are spread too");
        assert_eq!(seconds(&policy, 24, Some(100), 0.0), None);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let parse = |text| parse_retry_after(text, SystemTime::UNIX_EPOCH).map(|wait| wait.as_secs());
        assert_eq!(parse(" 120"), Some(120));
        assert_eq!(parse("Thu, 01 Jan 1970 00:01:00 GMT"), Some(60));
        assert_eq!(parse("99999999999999999999999999"), Some(21_600));
        assert_eq!((parse("-5"), parse("soon"), parse("NaN")), (Some(0), None, None));
    }

    #[test]
    fn a_schedule_allows_one_more_attempt_than_it_has_waits() {
        let policy = RetryPolicy::try_from(json!({"schedule": [0, 60]})).unwrap();
        assert_eq!([1, 2, 3].map(|failures| seconds(&policy, failures, None, 0.0)), [Some(1.0), Some(60.0), None]);
    }

    #[test]
    fn presets_are_written_back_in_full() {
        let written = |name| serde_json::to_value(RetryPolicy::try_from(json!(name)).unwrap()).unwrap();
        assert_eq!(written("quick"), json!({"max_attempts": 5, "initial_seconds": 1, "max_seconds": 300}));
        assert_eq!(written("aggressive"), json!({"max_attempts": 10, "initial_seconds": 2, "max_seconds": 600}));
    }
}
