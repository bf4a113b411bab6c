//! Helpers for JSON values.

use serde_json::Value;

/// Merges objects recursively. Null is ignored, and any other value replaces `base`.
pub fn merge(base: &mut Value, overrides: &Value) {
    match (base, overrides) {
        (_, Value::Null) => {}
        (Value::Object(base), Value::Object(overrides)) => {
            overrides
                .iter()
                .for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, overrides) => *base = overrides.clone(),
    }
}

/// The value at the dotted path `keys`, or null.
pub fn get_nested<'a>(value: &'a Value, keys: &str) -> &'a Value {
    keys.split('.').filter(|key| !key.is_empty()).fold(value, |table, key| &table[key])
}

/// The strings in a list.
pub fn iter_strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
