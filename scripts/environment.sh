# shellcheck shell=bash
# Sourced by the other scripts: finds or creates the conda environments that they run in.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${NOFLIP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/noflip}

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

# Prints the path of micromamba, mamba or conda. Fetches micromamba if there is none.
package_manager() {
  command -v micromamba || command -v mamba || command -v conda && return
  local version=2.9.0-0
  local sha256=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
  local program=$cache/micromamba-$version/micromamba
  if [[ ! -x $program ]]; then
    mkdir -p "$(dirname "$program")"
    curl -fsSL --retry 3 -o "$program.part" \
      "https://github.com/mamba-org/micromamba-releases/releases/download/$version/micromamba-linux-64" ||
      fail "could not fetch micromamba; put micromamba, mamba or conda on PATH"
    echo "$sha256  $program.part" | sha256sum --check --status ||
      fail "the fetched micromamba does not have the pinned checksum"
    chmod +x "$program.part"
    mv "$program.part" "$program"
  fi
  echo "$program"
}

# Prints the prefix of the environment that the file $2 describes, and creates it on first use.
# The prefix is keyed by the file's content, so checkouts share it and an edit gets a fresh one.
environment() {
  local name=$1 file=$2 prefix manager
  [[ $(uname -sm) == "Linux x86_64" ]] ||
    fail "the scripts set up Linux on x86-64 only; docs/building.md says how to build elsewhere"
  prefix=$cache/$name-$(sha256sum <"$file" | cut -c1-12)
  mkdir -p "$cache"
  (
    flock 9
    [[ -e $prefix/.complete ]] && exit
    manager=$(package_manager) || exit
    echo "Setting up the $name environment in $prefix (once)" >&2
    rm -rf "$prefix"
    if [[ $(basename "$manager") == micromamba ]]; then
      MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$cache/mamba} "$manager" create -q -y -p "$prefix" -f "$file"
    else
      CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$manager" env create -q -p "$prefix" -f "$file"
    fi >&2 || fail "could not create the $name environment from $file"
    touch "$prefix/.complete"
  ) 9>"$prefix.lock" || exit
  echo "$prefix"
}

build_environment() {
  if [[ ${NOFLIP_CUDA:-0} == 1 ]]; then
    # The override lets a machine with no GPU, such as an image's builder, install it too.
    CONDA_OVERRIDE_CUDA=${CONDA_OVERRIDE_CUDA:-12.9} environment cuda "$root/environment-cuda.yml"
  else
    environment build "$root/environment.yml"
  fi
}

python_environment() { environment python "$root/tests/environment.yml"; }
lint_environment() { environment lint "$root/.ci/environment.yml"; }
