#include "stream_executor/backends/gpu/joined_module.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/symbol_names.h"

namespace stream_executor::inline v1::gpu {
namespace {

using internal::ModuleInterface;

class JoinedModule final : public ModuleInterface {
 public:
  explicit JoinedModule(std::vector<Unit> units)
      : units_(std::move(units)), modules_(units_.size()) {
    contents_.stateful = false;
    for (size_t i = 0; i < units_.size(); ++i) {
      const Contents& unit = units_[i].contents;
      contents_.stateful |= unit.stateful;
      List(unit.kernels, i, contents_.kernels);
      List(unit.globals, i, contents_.globals);
    }
  }

  const Contents& contents() const override { return contents_; }

  absl::StatusOr<std::unique_ptr<internal::KernelInterface>> GetKernel(
      const std::string& name) override {
    // Each unit that uses a template has an equal copy of it.
    const bool is_template = images::Demangle(name).starts_with("void ");
    SE_ASSIGN_OR_RETURN(ModuleInterface * module, Owner(name, is_template));
    return module->GetKernel(name);
  }

  absl::StatusOr<DeviceMemoryBase> GetGlobal(const std::string& name) override {
    SE_ASSIGN_OR_RETURN(ModuleInterface * module, Owner(name, false));
    return module->GetGlobal(name);
  }

 private:
  void List(const std::vector<std::string>& names, size_t unit,
            std::vector<std::string>& all) {
    for (const std::string& name : names) {
      std::vector<size_t>& owners = owners_[name];
      if (owners.empty()) all.push_back(name);
      owners.push_back(unit);
    }
  }

  absl::StatusOr<ModuleInterface*> Owner(const std::string& name,
                                         bool any_will_do) {
    const std::vector<size_t>& owners = owners_.at(name);
    if (owners.size() > 1 && !any_will_do) {
      return absl::InvalidArgumentError(absl::StrCat(
          "'", images::Demangle(name), "' is ambiguous: ", owners.size(),
          " of the file's units define it. Load the object file that has the "
          "right one"));
    }
    absl::MutexLock lock(&mutex_);
    std::unique_ptr<ModuleInterface>& module = modules_[owners[0]];
    if (module == nullptr) {
      SE_ASSIGN_OR_RETURN(module, units_[owners[0]].load());
    }
    return module.get();
  }

  const std::vector<Unit> units_;
  Contents contents_;
  absl::flat_hash_map<std::string_view, std::vector<size_t>> owners_;
  absl::Mutex mutex_;
  std::vector<std::unique_ptr<ModuleInterface>> modules_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<size_t> BestPart(const ImageParts& parts) {
  std::optional<size_t> best;
  std::set<std::string_view> misfits;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!parts[i].misfit.empty()) {
      misfits.insert(parts[i].misfit);
    } else if (!best || parts[i].rank < parts[*best].rank) {
      best = i;
    }
  }
  if (best) return *best;
  return absl::FailedPreconditionError(
      misfits.empty() ? "it holds no code" : absl::StrJoin(misfits, "; "));
}

absl::StatusOr<internal::ImagePart> MatchUnits(
    absl::Span<const std::string_view> units,
    absl::FunctionRef<absl::StatusOr<ImageParts>(std::string_view)> match) {
  ImageParts all;
  size_t fitting = 0;
  for (const std::string_view unit : units) {
    SE_ASSIGN_OR_RETURN(const ImageParts parts, match(unit));
    if (BestPart(parts).ok()) ++fitting;
    all.insert(all.end(), parts.begin(), parts.end());
  }
  const absl::StatusOr<size_t> best = BestPart(all);
  if (!best.ok()) {
    return internal::ImagePart{
        .description = absl::StrCat(units.size(), " units"),
        .misfit = std::string(best.status().message())};
  }
  absl::StrAppend(&all[*best].description, ", with ", fitting, " of ",
                  units.size(), " units");
  return all[*best];
}

std::unique_ptr<ModuleInterface> JoinModules(std::vector<Unit> units) {
  return std::make_unique<JoinedModule>(std::move(units));
}

}  // namespace stream_executor::inline v1::gpu
