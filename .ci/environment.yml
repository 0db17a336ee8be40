# The linters that scripts/lint runs.
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=22.1.0
  - clang-22=22.1.0
  - clang-format=22.1.0
  - buf=1.66
  - shellcheck=0.11
  - ruff=0.16
  - mypy=2.3
