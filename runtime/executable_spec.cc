#include "stream_executor/runtime/executable_spec.h"

#include <algorithm>
#include <utility>

namespace stream_executor::inline v1 {
namespace {

bool Borrows(const ImageSpec& image) {
  return !image.path && !image.bytes.is_owned();
}

MultiModuleLoaderSpec Owning(const MultiModuleLoaderSpec& spec) {
  if (std::ranges::none_of(spec.images(), Borrows)) return spec;
  MultiModuleLoaderSpec copy;
  for (const ImageSpec& image : spec.images()) {
    if (image.path) {
      copy.AddImageOnDisk(image.format, *image.path);
    } else if (Borrows(image)) {
      copy.AddImageInMemory(image.format, std::string(image.bytes.view()));
    } else {
      copy.AddImageInMemory(image.format, image.bytes);
    }
  }
  for (const std::string& option : spec.compiler_options())
    copy.AddCompilerOption(option);
  return copy;
}

}  // namespace

ModuleId ExecutableSpec::AddModule(std::string name,
                                   const MultiModuleLoaderSpec& spec) {
  module_names_.push_back(std::move(name));
  modules_.push_back(Owning(spec));
  return {static_cast<uint32_t>(modules_.size() - 1)};
}

BufferAllocation ExecutableSpec::AddAllocation(std::string name,
                                               uint64_t size) {
  owned_.emplace_back();
  return allocations_.emplace_back(
      static_cast<BufferAllocation::Index>(allocations_.size()), size,
      std::move(name));
}

BufferAllocation ExecutableSpec::AddConstant(std::string name,
                                             std::string contents) {
  BufferAllocation allocation = AddAllocation(std::move(name), contents.size());
  owned_.back() =
      Owned{.spec = {.contents = std::move(contents), .constant = true}};
  return allocation;
}

BufferAllocation ExecutableSpec::AddSymbol(std::string name,
                                           SymbolSpec symbol) {
  BufferAllocation allocation =
      AddAllocation(std::move(name), BufferAllocation::kRest);
  owned_.back() = Owned{.spec = std::move(symbol), .is_symbol = true};
  return allocation;
}

Scalar ExecutableSpec::AddScalar(std::string name, ScalarValue default_value) {
  scalar_names_.push_back(std::move(name));
  scalar_defaults_.push_back(std::move(default_value));
  return {static_cast<uint32_t>(scalar_names_.size() - 1)};
}

}  // namespace stream_executor::inline v1
