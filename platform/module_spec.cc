#include "stream_executor/platform/module_spec.h"

#include "stream_executor/platform/base/unique_id.h"

namespace stream_executor::inline v1::internal {

void LoaderSpecData::Append(ImageSpec image) {
  images_.push_back(std::move(image));
  id_ = NewId<LoaderSpecData>();
}

void LoaderSpecData::AppendCompilerOption(std::string option) {
  compiler_options_.push_back(std::move(option));
  id_ = NewId<LoaderSpecData>();
}

}  // namespace stream_executor::inline v1::internal
