//! When a request times out.

use lspd_api::DEFAULT_TIMEOUT_SECONDS;
use lspd_base::{Error, Result};
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Copy)]
pub struct Deadline {
    pub expires_at: Instant,
    /// As the caller gave it, for messages.
    timeout: Duration,
}

impl Deadline {
    pub fn from_timeout(seconds: Option<f64>) -> Result<Self> {
        let timeout = Duration::try_from_secs_f64(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS)).ok();
        let timeout = timeout.filter(|timeout| !timeout.is_zero() && *timeout <= MAX_TIMEOUT);
        let timeout = timeout.ok_or_else(|| {
            Error::Input("`timeout` must be over 0 seconds, and at most a day".into())
        })?;
        Ok(Self { expires_at: Instant::now() + timeout, timeout })
    }

    pub fn with_expiry(self, expires_at: Instant) -> Self {
        Self { expires_at, ..self }
    }

    /// The instant at which `fraction` of the remaining time has passed.
    pub fn after_fraction(self, fraction: f32) -> Instant {
        let now = Instant::now();
        now + (self.expires_at - now).mul_f32(fraction)
    }

    /// The instant at which `fraction` of the whole timeout has passed from now, or the deadline.
    pub fn after_timeout_fraction(self, fraction: f32) -> Instant {
        self.expires_at.min(Instant::now() + self.timeout.mul_f32(fraction))
    }

    pub fn has_used_fraction(self, fraction: f32) -> bool {
        self.expires_at - Instant::now() < self.timeout.mul_f32(1.0 - fraction)
    }

    /// Runs `work` until the deadline. `activity` names it in the error.
    pub async fn run<T>(self, activity: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
        let to_error = || {
            Error::Unavailable(format!(
                "{activity} took over {}; raise --timeout",
                self.format_timeout()
            ))
        };
        timeout_at(self.expires_at, work).await.unwrap_or_else(|_| Err(to_error()))
    }

    pub fn format_timeout(self) -> humantime::FormattedDuration {
        humantime::format_duration(self.timeout)
    }
}
