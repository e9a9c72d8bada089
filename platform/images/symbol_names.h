// Finds kernels and globals by the names that people write.
//
//   SymbolIndex kernels(names, "kernel");
//   kernels.Find("scale<float>");  // The index of _Z5scaleIfEvPT_S0_.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_SYMBOL_NAMES_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_SYMBOL_NAMES_H_

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/call_once.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace stream_executor::inline v1::images {

// The C++ source form of `name`, or `name` itself if it isn't mangled.
std::string Demangle(std::string_view name);

// The names of one image's kernels, or of its globals. Thread-safe.
class SymbolIndex {
 public:
  // It borrows the names. `kind` ("kernel") is for messages.
  SymbolIndex(absl::Span<const std::string> names, std::string_view kind);

  std::string_view kind() const { return kind_; }
  std::string_view name(size_t index) const { return names_[index]; }

  // The index of the symbol that `wanted` means. An exact match wins. Otherwise
  // `wanted` is a source name, qualified by its namespaces, with or without
  // template arguments and parameters: `scale`, `scale<float>`,
  // `ns::f(const int*)`. Spaces and the suffixes of numbers don't matter, and
  // a type may have any of its usual names: `unsigned`, `size_t`, `half`.
  //
  // Several matches give kInvalidArgument and list the candidates; none gives
  // kNotFound and lists near names.
  absl::StatusOr<size_t> Find(std::string_view wanted) const;

 private:
  void IndexSourceNames() const;

  absl::Span<const std::string> names_;
  std::string_view kind_;
  std::vector<size_t> sorted_;  // By name.

  // Made by the first look-up that isn't exact.
  mutable absl::once_flag demangled_;
  mutable std::vector<std::string> source_names_;
  mutable std::multimap<std::string, size_t> by_spelling_;
};

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_SYMBOL_NAMES_H_
