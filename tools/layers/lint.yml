# The formatters and linters.
channels:
  - conda-forge
dependencies:
  - clang-tools=22
  - pip:
      - mypy==2.5.*
      - ruff==0.17.*
