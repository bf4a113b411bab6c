//! Installs release archives. An archive is unpacked only after its checksum is verified.

use super::{download, download::ProgressCallback};
use flate2::read::GzDecoder;
use lspd_api::Progress;
use lspd_config::catalog::Archive;
use lzma_rust2::XzReader;
use std::{
    env::consts::{ARCH, OS},
    fs::{self, File},
    io::{self, BufReader, Read},
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};
use zip::ZipArchive;

const MAX_ARCHIVE_BYTES: u64 = 2 << 30;

pub fn find_for_platform(archives: &[Archive]) -> Option<&Archive> {
    let current_platform = format!("{OS}-{ARCH}");
    archives.iter().find(|archive| {
        archive.platform.as_ref().is_none_or(|platform| *platform == current_platform)
    })
}

pub fn install_archive(
    archive: &Archive,
    command: &str,
    dir: &Path,
    report: ProgressCallback,
) -> io::Result<()> {
    let archive_file = tempfile::NamedTempFile::new_in(dir)?;
    let (name, expected_hash) = (archive.get_file_name(), &archive.sha256);
    let actual_hash =
        download::download_file(&archive.url, archive_file.path(), MAX_ARCHIVE_BYTES, report)?;
    if !actual_hash.eq_ignore_ascii_case(expected_hash) {
        return Err(io::Error::other(format!(
            "the SHA-256 of {name} is {actual_hash}, not {expected_hash}"
        )));
    }
    report(Progress { message: format!("unpacking {name}"), steps: None });
    let command = Path::new(command).file_name().unwrap_or_default();
    let program_path = archive.program.as_ref().map_or(Path::new(command), Path::new);
    let (files_dir, bin_dir) = (dir.join("files"), dir.join("bin"));
    [&files_dir, &bin_dir].iter().try_for_each(fs::create_dir)?;
    unpack_archive(&name.to_lowercase(), archive_file.reopen()?, &files_dir, command.as_ref())?;
    let program = fs::canonicalize(files_dir.join(program_path)).ok();
    let files_dir = fs::canonicalize(files_dir)?;
    let program = program.filter(|program| program.starts_with(&files_dir) && program.is_file());
    let program = program
        .ok_or_else(|| io::Error::other(format!("{name} has no {}", program_path.display())))?;
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755))?;
    symlink(program, bin_dir.join(command))
}

/// `program` is the output file name if the download is a bare executable.
fn unpack_archive(
    name: &str,
    mut archive_file: File,
    destination: &Path,
    program: &Path,
) -> io::Result<()> {
    let untar = |reader: &mut dyn Read| tar::Archive::new(reader).unpack(destination);
    let write_program = |reader: &mut dyn Read| {
        io::copy(reader, &mut File::create(destination.join(program))?).map(drop)
    };
    match name.rsplit_once('.').unwrap_or((name, "")) {
        (_, "zip" | "vsix") => Ok(ZipArchive::new(archive_file)?.extract(destination)?),
        (_, "tar") => untar(&mut archive_file),
        (_, "tgz") => untar(&mut GzDecoder::new(archive_file)),
        (stem, "gz") if stem.ends_with(".tar") => untar(&mut GzDecoder::new(archive_file)),
        (stem, "xz") if stem.ends_with(".tar") => {
            untar(&mut XzReader::new(BufReader::new(archive_file), true))
        }
        (_, "gz") => write_program(&mut GzDecoder::new(archive_file)),
        (_, kind @ ("xz" | "bz2" | "zst" | "7z")) => {
            Err(io::Error::other(format!("lspd cannot unpack `.{kind}` files")))
        }
        _ => write_program(&mut archive_file),
    }
}
