# The plugin links protobuf statically, because two shared ones in a process crash. OpenCV's package
# depends on a shared one of another version, so this is a separate environment: .env/protobuf.
channels:
  - conda-forge
dependencies:
  # The static package overwrites the shared one's CMake files, so a warning about those is expected.
  - libprotobuf=6.33.5
  - libprotobuf-static=6.33.5
  # The libavif 1.4.2 that OpenCV depends on has no package with headers.
  - libavif=1.4.1
