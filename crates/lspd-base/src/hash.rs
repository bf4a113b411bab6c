//! The hash for values that are stored: cache directory names and session records.

use siphasher::sip::SipHasher13;
use std::hash::{Hash, Hasher};

/// SipHash-1-3 with zero keys. Changing the algorithm invalidates stored data.
pub fn stable_hash(value: &impl Hash) -> u64 {
    let mut hasher = SipHasher13::new_with_keys(0, 0);
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::Path;

    /// Also fails if a Rust release changes the bytes that a `Hash` impl writes.
    #[test]
    fn matches_released_values() {
        assert_eq!(stable_hash(&"session"), 9_757_622_687_656_375_979);
        assert_eq!(stable_hash(&Path::new("/tmp/app/a.py")), 328_313_043_085_832_194);
        assert_eq!(stable_hash(&("gopls", Path::new("/tmp/app"))), 17_294_132_795_112_696_021);
        assert_eq!(stable_hash(&None::<String>), 13_646_096_770_106_105_413);
        assert_eq!(stable_hash(&Some("E501".to_owned())), 15_101_954_858_044_911_543);
        assert_eq!(stable_hash(&(7_u64, 1_usize)), 10_146_017_361_091_682_965);
    }

    #[test]
    fn matches_diagnostic_key_in_released_session_record() {
        let diagnostic = (Path::new("/tmp/app/a.fake"), "bad 1", None::<String>, "bad");
        assert_eq!(stable_hash(&(stable_hash(&diagnostic), 0_usize)), 16_985_350_307_921_032_731);
    }
}
