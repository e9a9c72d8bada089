#include "stream_executor/backends/gpu/source_module.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/module_spec.h"
#include "stream_executor/platform/source/options.h"

namespace stream_executor::inline v1::gpu {
namespace {

struct Compiled {
  std::unique_ptr<internal::ModuleInterface> module;
  // Of each template, by its name as it was asked for.
  absl::flat_hash_map<std::string, std::string> mangled_names;
  bool may_use_state = true;
};

absl::StatusOr<Compiled> CompileAndLoad(const internal::Image& image,
                                        const SourceSteps& steps) {
  Compiled result;
  SE_RETURN_IF_ERROR(
      steps.compile(image, [&](std::string_view output) -> absl::Status {
        const auto take_line = [&] {
          const size_t end = output.find('\n');
          return std::exchange(output, output.substr(end + 1)).substr(0, end);
        };
        for (const std::string& name : image.templates)
          result.mangled_names[name] = take_line();
        if (!image.templates.empty())
          result.may_use_state = take_line() != kUsesNoState;
        SE_ASSIGN_OR_RETURN(result.module, steps.load(output, image));
        return absl::OkStatus();
      }));
  return result;
}

class SourceModule final : public internal::ModuleInterface {
 public:
  SourceModule(const internal::Image& image, SourceSteps steps, Compiled first)
      : format_(image.format),
        path_(image.path),
        options_(image.compiler_options.begin(), image.compiler_options.end()),
        image_(image),
        steps_(std::move(steps)),
        first_(std::move(first)),
        contents_(first_.module->contents()) {
    image_.format = format_;
    image_.path = path_;
    image_.compiler_options = options_;
    image_.templates = {};
    contents_.instantiates_templates = true;
  }

  const Contents& contents() const override { return contents_; }

  absl::StatusOr<std::unique_ptr<internal::KernelInterface>> GetKernel(
      const std::string& name) override {
    // No mangled name has a bracket.
    if (name.find('<') == name.npos) return first_.module->GetKernel(name);
    if (const auto known = first_.mangled_names.find(name);
        known != first_.mangled_names.end())
      return first_.module->GetKernel(known->second);

    internal::Image image = image_;
    image.templates = {&name, 1};
    SE_ASSIGN_OR_RETURN(Compiled again, CompileAndLoad(image, steps_));
    if (again.may_use_state && again.module->contents().stateful) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the module uses globals, which a later compile can't share. Give it "
          "the compiler option '",
          internal::kInstantiateOption, name, "'"));
    }
    absl::MutexLock lock(&mutex_);
    return later_.emplace_back(std::move(again.module))
        ->GetKernel(again.mangled_names[name]);
  }

  absl::StatusOr<DeviceMemoryBase> GetGlobal(const std::string& name) override {
    return first_.module->GetGlobal(name);
  }

 private:
  const std::string format_;
  const std::string path_;
  const std::vector<std::string> options_;
  internal::Image image_;
  const SourceSteps steps_;
  const Compiled first_;
  Contents contents_;
  absl::Mutex mutex_;
  std::vector<std::unique_ptr<ModuleInterface>> later_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

Loaded LoadSource(const internal::Image& image, SourceSteps steps) {
  SE_ASSIGN_OR_RETURN(Compiled first, CompileAndLoad(image, steps));
  // A portable kernel is never a template.
  if (image.format == image_format::kSource) return std::move(first.module);
  return std::make_unique<SourceModule>(image, std::move(steps),
                                        std::move(first));
}

}  // namespace stream_executor::inline v1::gpu
