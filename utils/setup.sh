# shellcheck shell=bash
# The steps that the scripts in this folder share: installing what is missing and
# configuring the build. This file is sourced, not run.
#
#   MLIR_DIR          an MLIR 22 of your own: the folder that holds MLIRConfig.cmake
#   HIDET_BUILD_DIR   where to build (default: build)
#   HIDET_WERROR      ON makes compiler warnings errors
#
# In an active conda environment that has MLIR, such as that of environment.yml,
# the toolchain is the environment's and no system package is installed.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${HIDET_BUILD_DIR:-$root/build}")
venv=$root/.venv
conda=
[[ -n ${MLIR_DIR:-} || ! -d ${CONDA_PREFIX:-/nonexistent}/lib/cmake/mlir ]] || conda=$CONDA_PREFIX

say() { printf '\n== %s\n' "$*"; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

apt_get() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@"
}

# Fails if one of the Debian packages is missing and cannot be installed.
install_packages() {
  [[ -z $conda ]] || return 0
  command -v apt-get >/dev/null || return 1
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  # One stale source makes the update fail, yet the packages may come from another.
  apt_get update || true
  apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# For packages that every distribution has. The user may have provided them in
# another way, and if not, the step that needs them says so.
want_packages() {
  install_packages "$@" ||
    printf 'note: assuming that this system has the equivalents of: %s\n' "$*" >&2
}

install_toolchain() {
  want_packages cmake ninja-build libzstd-dev zlib1g-dev
  if [[ -n ${MLIR_DIR:-} ]]; then
    [[ -f $MLIR_DIR/MLIRConfig.cmake ]] || fail "MLIR_DIR=$MLIR_DIR holds no MLIRConfig.cmake"
    command -v "${CXX:-c++}" >/dev/null || want_packages g++
    return
  fi
  install_packages clang-22 lld-22 libmlir-22-dev llvm-22-dev llvm-22-tools mlir-22-tools ||
    fail "cannot install MLIR 22 with apt-get. Get it in one of these ways and run this again:
  - On Debian or Ubuntu, as root or with sudo: add the LLVM 22 repository of https://apt.llvm.org.
  - On any Linux, without root: conda env create -f utils/environment.yml && conda activate hidet-mlir
  - From source: build llvm-project 22 with -DLLVM_ENABLE_PROJECTS=mlir and
    -DLLVM_TARGETS_TO_BUILD='host;NVPTX', then export MLIR_DIR=<its build>/lib/cmake/mlir."
}

# install_python_packages REQUIREMENTS_FILE
install_python_packages() {
  if [[ ! -x $venv/bin/pip ]]; then
    want_packages python3 python3-venv
    python3 -m venv "$venv"
  fi
  "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$1"
}

# configure [CMAKE_OPTION...]. An existing build folder keeps its compiler.
# shellcheck disable=SC2120
configure() {
  local options=("$@")
  if [[ ! -f $build/build.ninja ]]; then
    options=(-G Ninja -DHIDET_BUILD_TESTS=OFF "$@")
    [[ -n ${MLIR_DIR:-} ]] || options+=(-DCMAKE_C_COMPILER=clang-22
      -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_{EXE,MODULE,SHARED}_LINKER_FLAGS=-fuse-ld=lld)
    [[ -z $conda ]] || options+=("-DCMAKE_PREFIX_PATH=$conda")
  fi
  [[ -z ${MLIR_DIR:-} ]] || options+=("-DMLIR_DIR=$(realpath "$MLIR_DIR")")
  [[ -z ${HIDET_WERROR:-} ]] || options+=("-DHIDET_WERROR=$HIDET_WERROR")
  say "Configuring $build"
  cmake -S "$root" -B "$build" --log-level=WARNING "${options[@]}"
}

# compile [TARGET...]. Ninja's default of two jobs more than cores only adds memory use.
compile() {
  say "Building"
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" -- "$@"
}

# build_tools [FURTHER_TARGET...]
# shellcheck disable=SC2120
build_tools() {
  install_toolchain
  configure
  compile hidet-opt hidet-run hidet-translate "$@"
}
