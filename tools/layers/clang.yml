# The compiler of the sanitizer build. clang-tidy also needs its headers, such as stddef.h.
channels:
  - conda-forge
dependencies:
  - clang-22
