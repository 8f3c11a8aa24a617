#!/usr/bin/env bash
# Runs the named linters, or all of them. clang-tidy first finishes the build.
set -euo pipefail
# shellcheck source=utils/setup.sh
source "$(dirname "$0")/setup.sh"
cd "$root"

sources() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

lint() {
  case $1 in
  clang-format)
    want_packages clang-format-22
    sources '*.c' '*.cpp' '*.h' | xargs -0 clang-format-22 --dry-run -Werror
    ;;
  clang-tidy)
    want_packages clang-22 clang-tidy-22 libclang-22-dev llvm-22-dev python3
    build_tools all
    python3 utils/tidy.py "$build"
    ;;
  layers)
    want_packages python3
    python3 utils/layers.py
    ;;
  ruff)
    install_python_packages utils/requirements-lint.txt
    "$venv/bin/ruff" check
    "$venv/bin/ruff" format --check
    ;;
  mypy)
    install_python_packages utils/requirements-lint.txt
    "$venv/bin/mypy"
    ;;
  shellcheck)
    want_packages shellcheck
    sources '*.sh' .ci/run | xargs -0 shellcheck
    ;;
  *) fail "no linter is called $1" ;;
  esac
}

(($#)) || set -- clang-format layers ruff mypy shellcheck clang-tidy
for linter; do
  say "$linter"
  lint "$linter"
done
