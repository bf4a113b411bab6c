//! A parsed target is one-based and has no empty component, and a printed location round-trips.

#![no_main]

use lspd_api::Target;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Target::parse(text) {
        Ok(Target::Position { file, line, column }) => {
            assert!(line > 0 && column > 0 && !file.as_os_str().is_empty());
        }
        Ok(Target::NameOnLine { file, line, name }) => {
            assert!(line > 0 && !name.is_empty() && !file.as_os_str().is_empty());
        }
        Ok(Target::NameInFile { file, name }) => {
            assert!(!name.is_empty() && !file.as_os_str().is_empty());
        }
        Ok(Target::Name(name)) => assert!(!name.is_empty()),
        Err(_) => {}
    }
    if !text.is_empty() {
        let position = Target::Position { file: text.into(), line: 12, column: 5 };
        assert_eq!(Target::parse(&format!("{text}:12:5:")), Ok(position));
    }
});
