//! Semantic tokens, from a server's legend to the one that lspd advertises to editors.

use lspd_api::{TOKEN_MODIFIERS, TOKEN_TYPES};
use lspd_base::json::iter_strings;
use serde_json::{Value, json};

/// Tokens of a type that lspd's legend lacks are dropped.
pub fn translate_tokens(result: &Value, legend: &Value) -> Value {
    let map_indexes = |key: &str, names: &[&str]| -> Vec<Option<usize>> {
        iter_strings(&legend[key])
            .map(|name| names.iter().position(|other| *other == name))
            .collect()
    };
    let (types, modifiers) =
        (map_indexes("tokenTypes", TOKEN_TYPES), map_indexes("tokenModifiers", TOKEN_MODIFIERS));
    let Some(numbers) = result["data"].as_array() else { return Value::Null };
    let (mut data, mut line_offset, mut column_offset) = (Vec::with_capacity(numbers.len()), 0, 0);
    for token in numbers.as_chunks::<5>().0 {
        let [line_delta, column_delta, length, kind, bits] =
            token.each_ref().map(|number| number.as_u64().unwrap_or(0) as u32 as u64);
        // A token's position is relative to the previous token, which may have been dropped.
        (line_offset, column_offset) = (
            line_offset + line_delta,
            if line_delta > 0 { column_delta } else { column_offset + column_delta },
        );
        if let Some(Some(kind)) = types.get(kind as usize) {
            let enabled =
                modifiers.iter().take(32).enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
            let bits = enabled.filter_map(|(_, index)| *index).fold(0, |bits, bit| bits | 1 << bit);
            data.extend([line_offset, column_offset, length, *kind as u64, bits]);
            (line_offset, column_offset) = (0, 0);
        }
    }
    json!({ "data": data })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropped_token_does_not_shift_the_next() {
        let legend = json!({ "tokenTypes": ["unknown", "class"], "tokenModifiers": ["unknown", "declaration"] });
        let response =
            json!({ "data": [1, 2, 3, 0, 0, 0, 4, 5, 1, 3, 0, 9, 1, 0, 0, 2, 1, 1, 1, 1] });
        assert_eq!(
            translate_tokens(&response, &legend),
            json!({ "data": [1, 6, 5, 2, 1, 2, 1, 1, 2, 0] })
        );
    }
}
