// A part of the program that uses the project's own Abseil, and no streamexec.

#include <cstdio>

#include "absl/status/status.h"

[[maybe_unused]] static const int kPrinted =
    std::printf("Abseil %d %s, ", ABSL_LTS_RELEASE_VERSION,
                absl::AbortedError("works").ToString().c_str());
