//! The compile flags that clangd gets from an untrusted project.
//!
//! clangd passes each compile command to the clang driver. Some flags make the driver run a program
//! (`--offload-arch=native`) or write a file (`-MJ`), and others read more flags from a file
//! (`@file`, `--config`). So this is an allowlist.

/// Flags whose value is either joined to them or the next argument.
const VALUE_FLAGS: [&str; 14] = [
    "-D",
    "-U",
    "-I",
    "-F",
    "-x",
    "-idirafter",
    "-imacros",
    "-include",
    "-iquote",
    "-isysroot",
    "-isystem",
    "-target",
    "--target",
    "--sysroot",
];
const SWITCH_PREFIXES: [&str; 8] =
    ["-std=", "--std=", "-stdlib=", "-O", "-ansi", "-nostd", "-pedantic", "-pthread"];
/// Programs that precede the compiler in a command.
const COMPILER_LAUNCHERS: [&str; 3] = ["ccache", "sccache", "distcc"];

/// Output, dependency-file and link flags whose value is the next argument.
const OUTPUT_VALUE_FLAGS: &[&str] = &[
    "-o",
    "-MF",
    "-MJ",
    "-MQ",
    "-MT",
    "-L",
    "-l",
    "-Xassembler",
    "-Xlinker",
    "--param",
    "--serialize-diagnostics",
];
const OUTPUT_SWITCHES: &[&str] =
    &["--", "--coverage", "-c", "-S", "-no-pie", "-pg", "-pie", "-pipe", "-rdynamic", "-s", "-v"];
/// Flags for output, dependency files, debug information, code generation and linking.
const OUTPUT_PREFIXES: &[&str] = &[
    "-o",
    "-M",
    "-Wp,-M",
    "-g",
    "-L",
    "-l",
    "-Wa,",
    "-Wl,",
    "-save-temps",
    "-shared",
    "-static",
    "--param=",
    "-falign-",
    "-fcf-protection=",
    "-fdebug-",
    "-fdiagnostics-",
    "-ffile-prefix-map=",
    "-ffp-contract=",
    "-flto=",
    "-fmacro-prefix-map=",
    "-fmessage-length=",
    "-fprofile-",
    "-fuse-ld=",
    "-fvisibility=",
    "-mtune=",
];

pub struct RestrictedCommand {
    pub arguments: Vec<String>,
    /// The dropped flags that can affect parsing.
    pub dropped_flags: Vec<String>,
}

/// Returns a command that compiles `file`, an absolute path, with the allowed flags of `arguments`.
pub fn restrict_command(arguments: &[String], file: &str) -> RestrictedCommand {
    let mut arguments = arguments.iter().map(String::as_str).peekable();
    let mut program = get_file_name(arguments.next().unwrap_or_default());
    if COMPILER_LAUNCHERS.contains(&program) {
        program = arguments.next_if(|next| is_plain_value(next)).map_or("clang", get_file_name);
    }
    let driver = select_driver(program);
    let mut allowed = vec![driver];
    let mut dropped =
        Vec::from_iter((driver != program && is_foreign_driver(program)).then_some(program));
    while let Some(argument) = arguments.next() {
        match VALUE_FLAGS.iter().find_map(|flag| argument.strip_prefix(flag)) {
            Some("") => match arguments.next().filter(|value| is_plain_value(value)) {
                Some(value) => allowed.extend([argument, value]),
                None => dropped.push(argument),
            },
            Some(value) if is_plain_value(value) => allowed.push(argument),
            None if OUTPUT_VALUE_FLAGS.contains(&argument) => _ = arguments.next(),
            // Its value is for another tool, and may look like an allowed flag.
            None if argument.starts_with("-X") && !argument.contains('=') => {
                arguments.next();
                dropped.push(argument);
            }
            None if is_allowed_switch(argument) => allowed.push(argument),
            _ => dropped.extend(can_affect_parsing(argument).then_some(argument)),
        }
    }
    RestrictedCommand {
        arguments: allowed.into_iter().chain(["-c", file]).map(str::to_owned).collect(),
        dropped_flags: dropped.into_iter().map(str::to_owned).collect(),
    }
}

fn get_file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or_default()
}

/// True for any unknown flag, and false for an input file.
fn can_affect_parsing(argument: &str) -> bool {
    argument.starts_with(['-', '@'])
        && !OUTPUT_SWITCHES.contains(&argument)
        && !OUTPUT_PREFIXES.iter().any(|prefix| argument.starts_with(prefix))
}

/// Whether the driver's `name` selects MSVC's flag syntax or a target other than this machine.
fn is_foreign_driver(name: &str) -> bool {
    let has_target_triple = name.matches('-').count() >= 3;
    name.split(['-', '.']).any(|part| part == "cl")
        || has_target_triple && !name.starts_with(std::env::consts::ARCH)
}

/// The name selects the language and the target. The directory is dropped, because the driver
/// reads config files from it. Other names, such as `clang-cl`, select another flag syntax.
fn select_driver(name: &str) -> &str {
    match name {
        _ if is_plain_value(name) && (name.ends_with("cc") || name.ends_with("++")) => name,
        _ if name.contains("++") => "clang++",
        _ => "clang",
    }
}

/// Whether the driver cannot take `value` for a flag or a response file.
fn is_plain_value(value: &str) -> bool {
    !value.is_empty() && !value.starts_with(['-', '@'])
}

fn is_allowed_switch(flag: &str) -> bool {
    match flag.get(..2) {
        // `-Wp,`, `-Wa,` and `-Wl,` forward arbitrary flags.
        Some("-W") => !flag.contains(','),
        // A value may be the path of a plugin or an output file.
        Some("-f") => !flag.contains('='),
        // For a GPU target, the driver resolves `native` by running a program.
        Some("-m") => !["native", "-mllvm", "-mmlir", "-module"].iter().any(|it| flag.contains(it)),
        _ => flag == "-w" || SWITCH_PREFIXES.iter().any(|it| flag.starts_with(it)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restrict_line(line: &str) -> String {
        restrict_command(&shlex::split(line).unwrap(), "/a.c").arguments.join(" ")
    }

    fn list_dropped_flags(line: &str) -> Vec<String> {
        restrict_command(&shlex::split(line).unwrap(), "/a.c").dropped_flags
    }

    #[test]
    fn reports_no_flag_of_default_cmake_and_meson_commands() {
        for line in [
            "/usr/bin/c++ -DNDEBUG -I/src -isystem /inc -O2 -g -std=gnu++17 -flto=auto -fPIC \
             -fvisibility=hidden -MD -MT a.o -MF a.o.d -o CMakeFiles/a.dir/a.o -c /src/a.cpp",
            "ccache cc -Iapp.p -I. -fdiagnostics-color=always -pipe -D_FILE_OFFSET_BITS=64 -Wall \
             -Winvalid-pch -O0 -g -pthread -MD -MQ app.p/a.o -MF app.p/a.o.d -o app.p/a.o -c ../a.c",
            "gcc-12 -ggdb3 -Wp,-MMD,a.d -Wl,--as-needed -Xlinker -z -lm -L lib -shared -oa.so a.c",
        ] {
            assert_eq!(list_dropped_flags(line), [""; 0], "{line}");
        }
    }

    #[test]
    fn reports_dropped_flags_that_can_affect_parsing() {
        for (line, expected) in [
            ("cc -march=native", "-march=native"),
            ("cc @flags.rsp", "@flags.rsp"),
            ("cc -Wp,-DA", "-Wp,-DA"),
            ("cc -Xclang -DA", "-Xclang"),
            ("cc -include-pch a.pch", "-include-pch"),
            ("cc -I @flags", "-I"),
            ("cc -ftemplate-depth=2000", "-ftemplate-depth=2000"),
            ("clang-cl /DA", "clang-cl"),
            ("bin/avr32-unknown-none-clang", "avr32-unknown-none-clang"),
        ] {
            assert_eq!(list_dropped_flags(&format!("{line} -c a.c")), [expected]);
        }
    }

    #[test]
    fn keeps_flags_that_affect_parsing() {
        let line = "arm-none-eabi-g++ -DA=1 -D B -Iinc -isystem /inc -include a.h -x c++ -std=c++20 \
                    --sysroot=/sdk --target=arm -Wall -Werror=shadow -fno-rtti -mcpu=cortex-m4 -O2 -w";
        assert_eq!(restrict_line(line), format!("{line} -c /a.c"));
    }

    #[test]
    fn drops_flags_that_run_programs_write_files_or_read_flags() {
        for flags in [
            "--offload-arch=native --amdgpu-arch-tool=tool -mcpu=native -Bbin -B bin",
            "-fplugin=a.so -Xclang -load -Xclang a.so -mllvm -load=a.so -Wp,-load,a.so",
            "-MJ out -o out -Xclang -fno-validate-pch -working-directory=/ -working-directory /",
            "@flags -I @flags --config flags --config=flags -I --driver-mode=cl -include-pch a.pch",
            "-I '' -I",
        ] {
            assert_eq!(restrict_line(&format!("cc {flags}")), "cc -c /a.c", "{flags}");
        }
    }

    #[test]
    fn reduces_the_driver_to_a_gcc_style_name() {
        for (program, expected) in [
            ("bin/gcc", "gcc"),
            ("g++-12", "clang++"),
            ("clang-cl", "clang"),
            ("@cc", "clang"),
            ("ccache bin/g++", "g++"),
        ] {
            assert_eq!(restrict_line(program), format!("{expected} -c /a.c"));
        }
    }
}
