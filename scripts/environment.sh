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

has_gpu() { [[ $(nvidia-smi -L 2>/dev/null) == *GPU* ]]; }

# With a CUDA LibTorch where there is a GPU, unless NOFLIP_CUDA says 0 or 1.
build_environment() {
  if [[ ${NOFLIP_CUDA:-$(has_gpu && echo 1)} == 1 ]]; then
    # The override lets a machine with no GPU, such as an image's builder, install it too.
    CONDA_OVERRIDE_CUDA=${CONDA_OVERRIDE_CUDA:-12.9} environment cuda "$root/environment-cuda.yml"
  else
    environment build "$root/environment.yml"
  fi
}

python_environment() { environment python "$root/tests/environment.yml"; }
cluster_environment() { environment cluster "$root/tests/cluster/environment.yml"; }
peers_environment() { environment peers "$root/bench/environment.yml"; }
lint_environment() { environment lint "$root/.ci/environment.yml"; }

# Builds the targets after $1 under that sanitizer, thread or address, and prints their tree, which
# is in the cache folder. The compiler is the linters' clang, with the build's standard library.
sanitized_build() {
  local kind=$1 host=x86_64-conda-linux-gnu prefix clang tree
  shift
  prefix=$(build_environment) && clang=$(lint_environment)/bin/clang++-22 || exit
  tree=$cache/$kind-sanitizer-$(sha256sum <<<"$root $prefix $clang" | cut -c1-12)
  mkdir -p "$tree"
  local -x PATH=$prefix/bin:$PATH
  (
    flock 9
    ln -sf "$prefix/bin/$host-addr2line" "$tree/addr2line" # For file names in the reports.
    [[ -e $tree/build.ninja ]] ||
      cmake --fresh -S "$root" -B "$tree" -G Ninja --log-level=WARNING -Wno-author \
        -DCMAKE_CXX_COMPILER="$clang" \
        -DCMAKE_CXX_COMPILER_TARGET=$host \
        -DCMAKE_CXX_FLAGS="--gcc-toolchain=$prefix --sysroot=$prefix/$host/sysroot -isystem $prefix/include" \
        -DCMAKE_EXE_LINKER_FLAGS="-fuse-ld=mold -L$prefix/lib" \
        -DCMAKE_AR="$prefix/bin/$host-ar" \
        -DCMAKE_RANLIB="$prefix/bin/$host-ranlib" \
        -DCMAKE_PREFIX_PATH="$prefix" \
        -DCMAKE_BUILD_RPATH="$prefix/lib" \
        -DOPENSSL_ROOT_DIR="$prefix" \
        -DNOFLIP_SANITIZE="$kind" || exit
    ninja -C "$tree" -j "${NOFLIP_BUILD_JOBS:-$(nproc)}" "$@"
  ) 9>"$tree/.lock" >&2 || fail "could not build $tree"
  echo "$tree"
}

# Sets the sanitizers' options for the programs of the tree $1. The caller's own come last, and win.
set_sanitizer_options() {
  local reports=external_symbolizer_path=$1/addr2line:allow_addr2line=1
  export ASAN_OPTIONS=$reports:${ASAN_OPTIONS:-}
  export UBSAN_OPTIONS=$reports:print_stacktrace=1:${UBSAN_OPTIONS:-}
  export TSAN_OPTIONS=$reports:second_deadlock_stack=1:${TSAN_OPTIONS:-}
}
