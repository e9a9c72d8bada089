// Tells a compiler's own read-only data from a program's variables.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_COMPILER_DATA_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_COMPILER_DATA_H_

#include <algorithm>
#include <string_view>

namespace stream_executor::inline v1::images {

// Whether `name` is one that NVIDIA's compilers or LLVM give to a literal or a
// math table. PTX has no way to mark these read-only, but nothing writes them.
// Source code can't spell these names, or is forbidden to use them.
inline bool IsCompilerConstant(std::string_view name) {
  // NVRTC 12.0 puts the constants of its own nv::target in every module.
  if (name.starts_with("_ZN") && name.find("_INTERNAL_") != name.npos &&
      name.find("2nv6target") != name.npos)
    return true;
  constexpr std::string_view kPrefixes[] = {
      "$str",      "_$_str",    "__unnamed_",          "__cudart_",
      "__const_$", "__func___", "__PRETTY_FUNCTION___"};
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) {
    return name.starts_with(prefix);
  });
}

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_COMPILER_DATA_H_
