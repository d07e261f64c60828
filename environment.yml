# The build environment, which tools/dev creates in .env/. Protobuf is in proto/environment.yml, and
# the test oracles, linters and packaging tools are in tools/layers/.
channels:
  - conda-forge
dependencies:
  # Build
  - gcc=16
  - gxx=16
  - conda-gcc-specs
  - binutils
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - fmt=12.2
  - gflags=2.3
  - giflib=6.1
  - libhwy=1.4
  - libjpeg-turbo=3.2
  # It depends on libjxl, libpng, libtiff and libwebp, which are also called directly.
  - libopencv=5.0
  - nlohmann_json=3.12
  - openjpeg=2.5
  - zlib
  - zlib-ng=2.3
  # The headers of API version 24, so that the provider loads in 1.24.4 and every later version.
  - onnxruntime-cpp 1.24.2.* *cpu
  - gtest=1.18
  # The Python package
  - python=3.12
  - numpy=2.5
  - pip
  - pip:
      - nanobind==3.1.*
