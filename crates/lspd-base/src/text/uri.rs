//! `file:` URIs. Servers encode them differently, so files are always compared as decoded paths.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use std::{
    ffi::OsString,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn from_path(path: &Path) -> String {
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED))
}

/// `None` unless `uri` names a local file.
pub fn to_path(uri: &str) -> Option<PathBuf> {
    let rest = uri.strip_prefix("file:")?;
    let path = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    path.starts_with('/').then(|| OsString::from_vec(percent_decode_str(path).collect()).into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::build_seeded_config;
    use proptest::prelude::*;

    #[test]
    fn equivalent_uris_decode_to_one_path() {
        for uri in [
            "file:///app/%5Bid%5D/a%20%23%25%C3%A9.tsx",
            "file:///app/[id]/a%20%23%25é.tsx",
            "file:/app/%5bid%5d/a%20%23%25%c3%a9.tsx",
            "file://localhost/app/[id]/a%20%23%25é.tsx",
        ] {
            assert_eq!(to_path(uri), Some("/app/[id]/a #%é.tsx".into()));
        }
        assert_eq!(to_path("jdt://contents/rt.jar"), None);
        assert_eq!(to_path("file://host/share"), None);
    }

    proptest! {
        #![proptest_config(build_seeded_config())]

        #[test]
        fn any_path_round_trips_through_an_ascii_uri(name in prop::collection::vec(1..=255u8, 0..40)) {
            let path = PathBuf::from(OsString::from_vec([b"/d/", &name[..]].concat()));
            let uri = from_path(&path);
            prop_assert!(uri.is_ascii() && !uri.contains([' ', '#', '?', '[']));
            prop_assert_eq!(to_path(&uri), Some(path));
        }
    }
}
