//! Links `lspctl` as a non-PIE executable. It starts once per query, and relocation takes a sixth
//! of each call. The daemon keeps the default.

fn main() {
    let env_equals = |name, expected| std::env::var(name).is_ok_and(|value| value == expected);
    println!("cargo::rerun-if-changed=build.rs");
    if env_equals("CARGO_CFG_TARGET_OS", "linux") && env_equals("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-link-arg-bin=lspctl=-no-pie");
    }
}
