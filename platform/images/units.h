// Finds the device code in a file that may hold that of many source files. Each
// source file's code is a unit: a fatbin, or an offload bundle. The file is an
// object, a library or a program, or just has units in a row. None of its host
// code is run.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_UNITS_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_UNITS_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace stream_executor::inline v1::images {

// It borrows the file's bytes.
struct Units {
  std::vector<std::string_view> units;  // At least one.
  bool unlinked = false;                // They may call one another.
};

absl::StatusOr<Units> FindFatbins(std::string_view bytes);
// A bare code object is one unit.
absl::StatusOr<Units> FindAmdUnits(std::string_view bytes);

// Whether `bytes` are host code, but no host module, with such units in them.
bool HoldsFatbins(std::string_view bytes);
bool HoldsAmdUnits(std::string_view bytes);

// Whether `bytes` start as a static library does.
inline bool IsArchive(std::string_view bytes) {
  return bytes.starts_with("!<arch>\n");
}

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_UNITS_H_
