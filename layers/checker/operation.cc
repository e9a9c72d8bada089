#include "stream_executor/layers/checker/operation.h"

#include <array>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "stream_executor/layers/wrappers/layer.h"

namespace stream_executor::inline v1::internal::layers {

std::string_view Verb(Use::Kind kind) {
  constexpr std::array kVerbs = {"reads", "writes", "allocates", "frees"};
  return kVerbs[kind];
}

Operation Operation::Launch(const KernelInterface& kernel, KernelArgs args) {
  Operation launch = {
      absl::StrCat("kernel '", LayerKernel::SourceName(kernel), "'")};
  for (size_t i = 0; i < args.size(); ++i) {
    const KernelArgType type = args.type(i);
    if (type.is_memory() && !args.memory(i).is_null() &&
        args.memory(i).size() != 0) {
      launch.uses.push_back({.range = Range::Of(args.memory(i)),
                             .kind = type.kind == KernelArgType::kReadMemory
                                         ? Use::kRead
                                         : Use::kWrite,
                             .argument = static_cast<int>(i)});
    } else if (const size_t count = type.size / sizeof(uintptr_t); count > 0) {
      launch.words.resize(launch.words.size() + count);
      std::memcpy(&launch.words[launch.words.size() - count], args.values()[i],
                  count * sizeof(uintptr_t));
    }
  }
  return launch;
}

Operation Operation::Copy(Use source, Use destination) {
  source.kind = Use::kRead;
  destination.kind = Use::kWrite;
  return {source.on_host        ? "a copy to the device"
          : destination.on_host ? "a copy to the host"
                                : "a copy",
          {source, destination}};
}

Operation Operation::Copy(const DeviceMemoryBase& source,
                          const DeviceMemoryBase& destination) {
  return Copy(Use{Range::Of(source)}, Use{Range::Of(destination)});
}

Operation Operation::Fill(const DeviceMemoryBase& memory) {
  return {"a fill", {Use{Range::Of(memory), Use::kWrite}}};
}

absl::Status Finding(std::string_view kind, std::string_view details) {
  return absl::AbortedError(absl::StrCat(kind, ": ", details));
}

}  // namespace stream_executor::inline v1::internal::layers
