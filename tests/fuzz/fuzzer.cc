// libFuzzer's entry points. It leaves flags that start with two dashes to us:
//
//   fuzzer --target=NAME [LIBFUZZER_ARGUMENT...]
//   fuzzer --seeds     prints a line "NAME FILE" for each seed of each target

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "stream_executor/tests/fuzz/targets.h"

namespace {

using stream_executor::fuzz::Target;
using stream_executor::fuzz::Targets;

const Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::string_view flag = *argc > 1 ? (*argv)[1] : "";
  for (const Target& target : Targets()) {
    if (flag == absl::StrCat("--target=", target.name)) chosen = &target;
    if (flag != "--seeds") continue;
    for (const std::string& file : target.SeedFiles())
      std::puts(absl::StrCat(target.name, " ", file).c_str());
  }
  if (flag == "--seeds") std::exit(0);
  if (chosen != nullptr) return 0;
  std::fputs("the first argument must be --seeds, or --target=NAME\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen->parse({reinterpret_cast<const char*>(data), size});
  return 0;
}
