# shellcheck shell=bash
# Sourced by the scripts that install pinned packages outside the source tree. Changes to $home.

home=${LSPD_TEST_SERVERS:-${XDG_CACHE_HOME:-$HOME/.cache}/lspd-test-servers}
mkdir -p "$home"/{bin,packages}
cd "$home" || exit

require_command() {
  command -v "$1" >/dev/null || { echo "The tests need $1 on PATH." >&2; exit 2; }
}

# once DIR COMMAND...: runs COMMAND to populate DIR, unless the same command already has.
once() {
  local dir=$1
  shift
  if [[ $(cat "$dir.done" 2>/dev/null) != "$*" ]]; then
    echo "Installing $dir" >&2
    rm -rf "$dir" "$dir.done"
    dir=$home/$dir "$@" >&2
    echo "$*" >"$dir.done"
  fi
}

# The date pins the indirect dependencies. Raise it to install a later release.
from_npm() {
  npm install --loglevel error --no-audit --no-fund --ignore-scripts --before 2027-01-07 --prefix "$dir" "$@"
}

from_pypi() { python3 -m venv "$dir" && "$dir/bin/pip" install --quiet --disable-pip-version-check "$@"; }

from_conda() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) || require_command micromamba
  "$conda" create --quiet --yes --prefix "$dir" --override-channels --channel conda-forge "$@"
}

wheel() { python/bin/pip install --quiet --disable-pip-version-check --no-deps --no-compile --target "$dir" "$@"; }

# sdist NAME VERSION: unpacks a source distribution, which unlike a wheel has the package's tests.
sdist() {
  python/bin/pip download --quiet --disable-pip-version-check --no-deps --no-binary "$1" --dest "$dir" "$1==$2"
  tar -xzf "$dir"/*.tar.gz --strip-components 1 --no-same-owner -C "$dir" && rm "$dir"/*.tar.gz
}

crate() {
  mkdir -p "$dir.fetch/src" && touch "$dir.fetch/src/lib.rs"
  printf '[package]\nname = "fetch"\nedition = "2021"\n[workspace]\n[dependencies]\n%s = "=%s"\n' "$1" "$2" \
    >"$dir.fetch/Cargo.toml"
  (cd "$dir.fetch" && cargo vendor --quiet >/dev/null)
  mv "$dir.fetch/vendor/$1" "$dir" && rm -rf "$dir.fetch"
}

# releases SOURCES COMMAND VERSION...: runs COMMAND with each VERSION in place of `%`, and keeps only
# the directory SOURCES of what it installs.
releases() {
  local sources=$1 template=$2 target=$dir version words
  shift 2
  mkdir -p "$target"
  for version; do
    read -ra words <<<"${template/\%/$version}"
    rm -rf "$target.download"
    dir=$target.download "${words[@]}"
    mv "$target.download/$sources" "$target/$version"
  done
  rm -rf "$target.download"
}
