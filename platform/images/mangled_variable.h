// For a backend whose modules list their variables as the source has them.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_MANGLED_VARIABLE_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_MANGLED_VARIABLE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace stream_executor::inline v1::images {

// The name that a C++ compiler gives a variable: _ZN2ns7counterE for
// ns::counter. With it, a symbol is found by the same names as on a GPU.
inline std::string MangledVariable(const std::string& name) {
  const std::vector<std::string_view> scopes = absl::StrSplit(name, "::");
  if (scopes.size() == 1 || name.find_first_of("<({") != std::string::npos)
    return name;
  std::string mangled = "_ZN";
  for (std::string_view scope : scopes)
    absl::StrAppend(&mangled, scope.size(), scope);
  return mangled + "E";
}

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_MANGLED_VARIABLE_H_
