#include "stream_executor/platform/module_spec.h"

#include <atomic>

namespace stream_executor::inline v1::internal {
namespace {

uint64_t NewSpecId() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

void LoaderSpecData::Append(ImageSpec image) {
  images_.push_back(std::move(image));
  id_ = NewSpecId();
}

void LoaderSpecData::AppendCompilerOption(std::string option) {
  compiler_options_.push_back(std::move(option));
  id_ = NewSpecId();
}

}  // namespace stream_executor::inline v1::internal
