// NumPy's .npy files.
//
//   SE_ASSIGN_OR_RETURN(Array x, ReadNpy("x.npy"));
//
// It reads versions 1 to 3, in either byte order and in C or Fortran order.
// Arrays of objects, strings, dates or structs are refused by name.

#ifndef STREAM_EXECUTOR_TOOLS_ARRAYS_NPY_H_
#define STREAM_EXECUTOR_TOOLS_ARRAYS_NPY_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "stream_executor/tools/arrays/array.h"

namespace stream_executor::inline v1::tools {

// The array takes over the memory of `file`.
absl::StatusOr<Array> ParseNpy(std::string file);
absl::StatusOr<Array> ReadNpy(const std::string& path);

// What comes before an array's bytes in its file.
std::string NpyHeader(const ArrayType& type);
// Writes the whole file or nothing.
absl::Status WriteNpy(const std::string& path, const Array& array);

}  // namespace stream_executor::inline v1::tools

#endif  // STREAM_EXECUTOR_TOOLS_ARRAYS_NPY_H_
