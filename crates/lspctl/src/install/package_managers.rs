//! Installs packages with the user's package managers, and therefore with their registry and proxy
//! settings.

use super::{archive, download::ProgressCallback, external_command};
use lspd_config::catalog::Package;
use std::{
    borrow::Cow,
    fs, io,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::Command,
};

const CONDA_TOOLS: [&str; 3] = ["micromamba", "mamba", "conda"];
/// Makes a Java server use the environment's JDK.
const CONDA_ACTIVATION: &str =
    r#"unset JAVA_HOME; export CONDA_PREFIX="$env" PATH="$env/bin:$PATH""#;
/// The trailing colon keeps the user's gems on the search path.
const GEM_ACTIVATION: &str = r#"export GEM_PATH="$env:""#;

/// Installs the server's executables in `dir/bin`.
pub fn install_package(
    package: &Package,
    program: &str,
    dir: &Path,
    report: ProgressCallback,
) -> io::Result<()> {
    // Run outside the caller's directory, so that its `.npmrc` or `pip.py` has no effect.
    let command = |line: &str| {
        let mut arguments = line.split(' ');
        let mut command = external_command::build_command(arguments.next().unwrap_or_default());
        command.args(arguments).current_dir(dir);
        command
    };
    match package {
        Package::Npm(pins) => {
            run_command(
                command("npm install --prefix . --ignore-scripts --no-audit --no-fund").args(pins),
            )?;
            symlink("node_modules/.bin", dir.join("bin"))
        }
        Package::Pypi(pins) => match run_command(&mut command("python3 -m venv .")) {
            Ok(()) => run_command(
                external_command::build_command(dir.join("bin/python"))
                    .args(["-m", "pip", "install"])
                    .args(pins)
                    .current_dir(dir),
            ),
            // Debian's Python lacks `venv`. uv is the fallback because it ignores `pip.conf`.
            Err(_) if external_command::is_installed("uv") => {
                run_command(&mut command("uv venv --quiet --no-project --allow-existing ."))?;
                run_command(command("uv pip install --python bin/python").args(pins))
            }
            Err(error) => Err(error),
        },
        Package::Go(pin) => {
            run_command(command("go install").arg(pin).env("GOBIN", dir.join("bin")))
        }
        Package::Conda(pins) => {
            let tool = CONDA_TOOLS.into_iter().find(|tool| external_command::is_installed(tool));
            let line = format!(
                "{} create --quiet --yes --override-channels --channel conda-forge --prefix",
                tool.unwrap_or(CONDA_TOOLS[0])
            );
            run_command(command(&line).arg(dir.join("env")).args(pins))?;
            write_wrapper_script(dir, program, CONDA_ACTIVATION)
        }
        Package::Gem(pin) => {
            run_command(
                command("gem install --no-document --install-dir env --bindir env/bin").arg(pin),
            )?;
            write_wrapper_script(dir, program, GEM_ACTIVATION)
        }
        Package::Dotnet(pin) => {
            let (name, version) = pin.split_once('@').unwrap_or((pin, ""));
            run_command(command("dotnet tool install --tool-path bin").args([
                name,
                "--version",
                version,
            ]))
        }
        Package::Archive(archives) => {
            let archive = archive::find_for_platform(archives).expect("list_pins succeeded");
            archive::install_archive(archive, program, dir, report)
        }
    }
}

/// Writes the script `bin/PROGRAM`, which activates `dir/env` and executes the program in it.
fn write_wrapper_script(dir: &Path, program: &str, activation: &str) -> io::Result<()> {
    let name = Path::new(program).file_name().unwrap_or_default();
    let quote_path = |path: &Path| {
        shlex::try_quote(&path.to_string_lossy()).map(Cow::into_owned).map_err(io::Error::other)
    };
    let (env, executable) =
        (quote_path(&dir.join("env"))?, quote_path(&dir.join("env/bin").join(name))?);
    fs::create_dir(dir.join("bin"))?;
    let path = dir.join("bin").join(name);
    fs::write(&path, format!("#!/bin/sh\nenv={env}\n{activation}\nexec {executable} \"$@\"\n"))?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}

fn run_command(command: &mut Command) -> io::Result<()> {
    let output = command.output();
    external_command::ensure_success(command, output)
}
