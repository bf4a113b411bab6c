//! When each file was last written. A file that arrives with a renamed directory does not show
//! that in its own timestamps.

use crate::storage::Cache;
use lspd_base::fs::fingerprint::Timestamp;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

/// No entry is read with `get`, so the oldest write is always the next to be evicted.
#[derive(Default)]
pub struct WriteLog<const CAPACITY: usize>(Cache<PathBuf, Timestamp, CAPACITY>);

pub struct WriteTimes {
    by_path: HashMap<PathBuf, Timestamp>,
    /// No evicted write is later than this.
    eviction_bound: Timestamp,
}

impl<const CAPACITY: usize> WriteLog<CAPACITY> {
    pub fn record(&self, paths: impl IntoIterator<Item = PathBuf>, time: Timestamp) {
        paths.into_iter().for_each(|path| self.0.insert(path, time));
    }

    pub fn take_snapshot(&self) -> WriteTimes {
        let mut by_path = HashMap::new();
        self.0.update_all(|path, time| _ = by_path.insert(path.clone(), *time));
        let oldest = by_path.values().copied().min().filter(|_| by_path.len() == CAPACITY);
        WriteTimes { by_path, eviction_bound: oldest.unwrap_or(0) }
    }
}

impl WriteTimes {
    /// Never earlier than the last recorded write of `path`.
    pub fn get_upper_bound(&self, path: &Path) -> Timestamp {
        self.by_path.get(path).copied().unwrap_or(self.eviction_bound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use lspd_base::testing::build_seeded_config;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(build_seeded_config())]

        #[test]
        fn eviction_never_makes_a_write_look_older(names in prop::collection::vec("[a-h]", 0..30)) {
            let (log, mut unbounded) = (WriteLog::<4>::default(), HashMap::new());
            for (time, name) in (1..).zip(names) {
                log.record([PathBuf::from(&name)], time);
                unbounded.insert(PathBuf::from(name), time);
                let snapshot = log.take_snapshot();
                for (path, expected) in &unbounded {
                    prop_assert!((*expected..=time).contains(&snapshot.get_upper_bound(path)));
                }
                prop_assert_eq!(snapshot.get_upper_bound("other".as_ref()) == 0, unbounded.len() < 4);
            }
        }
    }
}
