#pragma once

namespace dvpp {

// Compares the PNG row kernels with the specification's formulas, since libpng is not linked.
// Throws an Error on a mismatch.
void CheckPngKernels();

}  // namespace dvpp
