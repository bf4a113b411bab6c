//! Variable expansion in config strings.

/// Replaces each `NAME` between `opening_delimiter` and `}` for which `lookup` returns a value.
/// Substituted values are not expanded again.
pub fn expand_template(
    text: &str,
    opening_delimiter: &str,
    lookup: &mut impl FnMut(&str) -> Option<String>,
) -> String {
    let mut parts = text.split(opening_delimiter);
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once('}').and_then(|(name, rest)| Some((lookup(name)?, rest))) {
            Some((value, rest)) => expanded.extend([&value, rest]),
            None => expanded.extend([opening_delimiter, part]),
        }
    }
    expanded
}
