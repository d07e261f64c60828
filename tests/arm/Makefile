# Cross-compiles neon_test with the flags of the real build. `run` calls it from the checkout's root.

ENV ?= .env
OUT := build/arm
CXX := aarch64-linux-gnu-g++
# Highway and fmt are used header-only, so the environment's x86 packages suffice.
# Debian's cross compiler is GCC 12, whose stack slot reuse miscompiles the warp kernels.
CXXFLAGS := -std=c++23 -O3 -DNDEBUG -ffp-contract=off -fstack-reuse=none -MMD \
  -I. -idirafter $(ENV)/include -DFMT_HEADER_ONLY -DHWY_HEADER_ONLY \
  -D'HWY_DISABLED_TARGETS=($(shell grep -o 'HWY_ALL_SVE[^"]*' kernels/CMakeLists.txt))'
NEED_CODEC_LIBRARIES := %/jpeg_source.cc %/jpeg.cc %/libjpeg_decoder.cc %/png_source.cc
SOURCES := $(filter-out $(NEED_CODEC_LIBRARIES),$(wildcard $(addsuffix *.cc, \
  kernels/fused/ kernels/fused/*/ kernels/base/ kernels/ir/ tests/kernels/random_ tests/arm/neon_ \
  kernels/codec/jpeg/ tests/kernels/jpeg/region_ kernels/codec/png/row_kernels)))
OBJECTS := $(SOURCES:%.cc=$(OUT)/%.o)

$(OUT)/neon_test: $(OBJECTS)
	$(CXX) -static $^ -o $@

$(OUT)/%.o: %.cc tests/arm/Makefile kernels/CMakeLists.txt
	mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -c $< -o $@

-include $(OBJECTS:.o=.d)
