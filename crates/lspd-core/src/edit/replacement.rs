//! Applying byte-range replacements to a text.

use std::ops::Range;

pub type Replacement = (Range<usize>, String);

/// `None` if two ranges overlap. New text gets the line ending of `text`.
pub fn apply_replacements(text: &str, mut replacements: Vec<Replacement>) -> Option<String> {
    // Stable: insertions at one offset keep their order.
    replacements.sort_by_key(|(range, _)| (range.start, range.end));
    replacements.dedup_by(|a, b| a == b && !a.0.is_empty());
    let ending = detect_line_ending(text);
    let (mut result, mut copied_until) = (String::with_capacity(text.len()), 0);
    for (range, new_text) in replacements {
        result += text.get(copied_until..range.start)?;
        match ending {
            Some(ending) if new_text != text[range.clone()] => {
                result += &new_text.replace("\r\n", "\n").replace('\n', ending)
            }
            _ => result += &new_text,
        }
        copied_until = range.end;
    }
    Some(result + &text[copied_until..])
}

/// The most frequent one.
fn detect_line_ending(text: &str) -> Option<&'static str> {
    let (lf_count, crlf_count) = (text.matches('\n').count(), text.matches("\r\n").count());
    match lf_count {
        0 => text.contains('\r').then_some("\r"),
        _ => Some(if 2 * crlf_count > lf_count { "\r\n" } else { "\n" }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use lspd_base::testing::{build_seeded_config, generate_mixed_text};
    use proptest::prelude::*;

    #[test]
    fn inserted_lines_get_the_line_ending_of_the_file() {
        for ending in ["\n", "\r\n", "\r"] {
            let result =
                apply_replacements(&format!("a{ending}"), vec![(0..1, "b\nc\r\nd".into())]);
            assert_eq!(result, Some(["b", "c", "d", ""].join(ending)));
        }
    }

    #[test]
    fn insertions_at_one_offset_keep_their_order_and_overlaps_are_rejected() {
        let replacements = vec![(1..2, "X".into()), (1..1, "1".into()), (1..1, "2".into())];
        assert_eq!(apply_replacements("abc", replacements).as_deref(), Some("a12Xc"));
        assert_eq!(apply_replacements("abc", vec![(0..2, "x".into()), (1..3, "y".into())]), None);
    }

    proptest! {
        #![proptest_config(build_seeded_config())]

        #[test]
        fn result_is_independent_of_replacement_order(
            pieces in prop::collection::vec((generate_mixed_text(), generate_mixed_text(), "[a-zé😀]{0,4}"), 0..6),
            seed: u64,
        ) {
            let (mut before, mut after, mut replacements) = (String::new(), String::new(), Vec::new());
            for (unchanged, replaced, new_text) in pieces {
                before += &format!("{unchanged}|");
                after += &format!("{unchanged}|{new_text}");
                replacements.push((before.len()..before.len() + replaced.len(), new_text));
                before += &replaced;
            }
            replacements.sort_by_key(|edit| lspd_base::hash::stable_hash(&(seed, edit)));
            prop_assert_eq!(apply_replacements(&before, replacements), Some(after));
        }
    }
}
