// OpenCL C that is added to a user's source, for what OpenCL has no call for.
// Additions leave the user's line numbers as they are.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_GENERATED_CODE_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_GENERATED_CODE_H_

#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "stream_executor/backends/opencl/internal/kernel_declaration.h"

namespace stream_executor::inline v1::opencl {

// Puts a GlobalAccessor's kernel after the declaration of each writable
// variable at the outermost scope, and so within the same #if. It doesn't see
// declarations that macros make, other than those of portable_kernel.h.
std::string WithGlobalAccessors(std::string_view source);

// Gives each kernel that has no parameter a __local one, which callers don't
// see. Without one, NVIDIA's compiler fails under -cl-kernel-arg-info.
std::string WithoutEmptyParameterLists(std::string_view source);

// A kernel that writes the size of each type to an array of uint.
inline constexpr char kSizesKernel[] = "se__sizes";
std::string SizesKernel(absl::Span<const std::string> types);

// A buffer argument can't point at just any byte. So without SVM, a kernel is
// renamed to DirectEntry, and called by an OffsetEntry, in whose parameters a
// ulong of bytes to add follows each buffer.
//
// Oclgrind gives a kernel only the __local variables of kernels whose names
// start with its own, so the caller's name is a prefix of the callee's.
inline constexpr std::string_view kOffsetEntry = "__at";
inline constexpr std::string_view kDirectEntry = "__at0";

// These go before and after the user's source. `kernel` has its parameters.
std::string RenameToDirectEntry(std::string_view kernel);
std::string OffsetEntry(const KernelDeclaration& kernel);

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_GENERATED_CODE_H_
