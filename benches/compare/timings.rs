//! Durations in milliseconds, recorded only for correct answers.

use std::{fmt, time::Instant};

#[derive(Default, Clone)]
pub struct Timings {
    correct_times: Vec<f64>,
    pub incorrect_count: usize,
    /// Includes the time of incorrect answers.
    pub total_ms: f64,
}

pub fn measure_ms<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start_time = Instant::now();
    let result = work();
    (start_time.elapsed().as_secs_f64() * 1000.0, result)
}

impl Timings {
    pub fn add(&mut self, time: f64, is_correct: bool) {
        self.total_ms += time;
        match is_correct {
            true => self
                .correct_times
                .insert(self.correct_times.partition_point(|other| *other < time), time),
            false => self.incorrect_count += 1,
        }
    }

    pub fn count(&self) -> usize {
        self.correct_times.len() + self.incorrect_count
    }

    /// NaN if no answer was correct.
    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    pub fn quantile(&self, fraction: f64) -> f64 {
        self.correct_times
            .get((self.correct_times.len() as f64 * fraction) as usize)
            .copied()
            .unwrap_or(f64::NAN)
    }
}

impl FromIterator<f64> for Timings {
    fn from_iter<T: IntoIterator<Item = f64>>(times: T) -> Self {
        let mut timings = Self::default();
        times.into_iter().for_each(|time| timings.add(time, true));
        timings
    }
}

/// Formats as `median (p99)`, followed by the count of incorrect answers.
impl fmt::Display for Timings {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let times =
            format!("{} ({})", format_number(self.median()), format_number(self.quantile(0.99)));
        let incorrect_summary =
            format!("**wrong in {} of {}**", self.incorrect_count, self.count());
        match (self.correct_times.len(), self.incorrect_count) {
            (0, 0) => write!(formatter, "–"),
            (0, _) => write!(formatter, "{incorrect_summary}"),
            (_, 0) => write!(formatter, "{times}"),
            _ => write!(formatter, "{times}, {incorrect_summary}"),
        }
    }
}

pub fn format_number(number: f64) -> String {
    match number.abs() {
        size if size.is_nan() => "–".into(),
        size if size.is_infinite() => "no answer".into(),
        size if size < 2.0 => format!("{number:.2}"),
        size if size < 20.0 => format!("{number:.1}"),
        _ => format!("{number:.0}"),
    }
}
