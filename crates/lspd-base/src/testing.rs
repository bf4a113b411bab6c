//! Shared configuration and strategies for property tests.

use proptest::{prelude::*, sample::select, test_runner::RngSeed};

pub fn build_seeded_config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() }
}

/// Short text with characters of every encoded width, and every line terminator.
pub fn generate_mixed_text() -> impl Strategy<Value = String> {
    let pieces = select(&["a", "b ", "é", "漢", "😀", "\n", "\r\n", "\r", "\u{2028}", "\t"]);
    prop::collection::vec(pieces, 0..24).prop_map(|pieces| pieces.concat())
}
