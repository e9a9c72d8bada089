#include "stream_executor/platform/plugin_registry.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/base/call_once.h"
#include "absl/log/globals.h"
#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/backend/plugin_loader.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/base/environment.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/read_file.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/base/suggestions.h"
#include "stream_executor/platform/images/bundle.h"
#include "stream_executor/platform/images/image_info.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1 {
namespace {

struct Entry {
  std::string_view text;
  std::string_view name;
  int ordinal = 0;
};

absl::StatusOr<std::vector<Entry>> ParseList(std::string_view list) {
  std::vector<Entry> entries;
  for (const std::string_view text : absl::StrSplit(list, ',')) {
    const size_t colon = text.find(':');
    Entry entry = {absl::StripAsciiWhitespace(text),
                   absl::StripAsciiWhitespace(text.substr(0, colon))};
    if (entry.name.empty() ||
        (colon != std::string_view::npos &&
         (!absl::SimpleAtoi(text.substr(colon + 1), &entry.ordinal) ||
          entry.ordinal < 0))) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", entry.text, "' in the list of platforms '", list,
                       "' isn't NAME or NAME:ORDINAL"));
    }
    entries.push_back(entry);
  }
  return entries;
}

// Gathers why devices were passed over.
class Search {
 public:
  // The executor, or an error that ends the search. Nothing if the search
  // should go on to the next device.
  std::optional<absl::StatusOr<StreamExecutor*>> Try(Platform& platform,
                                                     int ordinal) {
    absl::StatusOr<StreamExecutor*> executor =
        platform.ExecutorForDevice(ordinal);
    // Bad options would be bad for the next device too.
    if (executor.ok() || absl::IsInvalidArgument(executor.status()))
      return executor;
    PassOver(absl::StrCat(platform.Name(), ":", ordinal), executor.status());
    return std::nullopt;
  }

  void PassOver(std::string_view what, const absl::Status& status) {
    reasons_.push_back(absl::StrCat(what, ": ", status.message()));
    VLOG(1) << "passing over " << reasons_.back();
  }

  absl::Status Failure(absl::StatusCode code) const {
    if (reasons_.empty())
      return absl::Status(code,
                          "no backend is linked in, and no plugin loaded");
    return absl::Status(code,
                        reasons_.size() == 1
                            ? reasons_[0]
                            : absl::StrCat("no device can be used:\n  ",
                                           absl::StrJoin(reasons_, "\n  ")));
  }

 private:
  std::vector<std::string> reasons_;
};

// Tries GPUs and the host in the platforms' order of preference. Other devices,
// such as OpenCL's CPUs, come only after all of those.
absl::StatusOr<StreamExecutor*> SelectBest() {
  Search search;
  std::vector<std::pair<Platform*, int>> others;
  for (Platform* platform : PluginRegistry::Global().AllPlatforms()) {
    const absl::StatusOr<int> count = platform->VisibleDeviceCount();
    if (!count.ok()) search.PassOver(platform->Name(), count.status());
    for (int ordinal = 0; ordinal < count.value_or(0); ++ordinal) {
      const auto device = platform->DescribeDevice(ordinal);
      if (!device.ok()) {
        search.PassOver(platform->Name(), device.status());
      } else if (device->kind != DeviceKind::kGpu &&
                 device->kind != DeviceKind::kHost) {
        others.emplace_back(platform, ordinal);
      } else if (auto result = search.Try(*platform, ordinal)) {
        return *std::move(result);
      }
    }
  }
  for (const auto& [platform, ordinal] : others) {
    if (auto result = search.Try(*platform, ordinal)) return *std::move(result);
  }
  return search.Failure(absl::StatusCode::kUnavailable);
}

using Modules = absl::Span<const MultiModuleLoaderSpec>;

bool HasFormat(const ImageSpec& image,
               absl::Span<const std::string_view> formats) {
  const auto is_wanted = [&](std::string_view format) {
    return std::ranges::find(formats, format) != formats.end();
  };
  if (image.format != image_format::kAny || formats.empty())
    return is_wanted(image.format);
  const std::string file =
      image.path
          ? internal::ReadFile(*image.path, images::kMaxImageBytes).value_or("")
          : "";
  const auto unpacked = images::Unpack(image.path ? file : image.bytes.view(),
                                       image.path.value_or(""));
  return unpacked.ok() &&
         std::ranges::any_of(unpacked->images, [&](const auto& part) {
           return is_wanted(part.format);
         });
}

bool EachHasImage(Modules modules, absl::Span<const std::string_view> formats) {
  return std::ranges::all_of(modules, [&](const MultiModuleLoaderSpec& module) {
    return std::ranges::any_of(module.images(), [&](const ImageSpec& image) {
      return HasFormat(image, formats);
    });
  });
}

bool LoadsEach(StreamExecutor& executor, Modules modules) {
  return std::ranges::all_of(modules, [&](const MultiModuleLoaderSpec& module) {
    const absl::StatusOr<ModuleHandle> handle = executor.LoadModule(module);
    if (handle.ok()) return executor.UnloadModule(*handle).ok();
    VLOG(1) << "passing over " << executor.name() << ": "
            << handle.status().message();
    return false;
  });
}

// `usual` is SelectExecutor's choice, which passes over a platform such as
// Vulkan that takes only its own formats. This gives a device of such a
// platform instead if it loads all `modules`, and either `usual` lacks an image
// for one of them, or it is a GPU and `usual` isn't.
StreamExecutor* BestFor(Modules modules, StreamExecutor* usual) {
  const bool usual_suits =
      EachHasImage(modules, usual->implementation().image_formats());
  if (usual_suits && usual->GetDeviceDescription().kind == DeviceKind::kGpu)
    return usual;
  // If no device loads the modules, prefer one that takes their formats, since
  // its error will say what is wrong with them.
  StreamExecutor* last_resort = usual;
  for (Platform* platform : PluginRegistry::Global().AllPlatforms()) {
    if (!EachHasImage(modules, platform->implementation().own_formats()))
      continue;
    const int count = platform->VisibleDeviceCount().value_or(0);
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      const auto device = platform->DescribeDevice(ordinal);
      if (!device.ok() || (usual_suits && device->kind != DeviceKind::kGpu))
        continue;
      StreamExecutor* executor =
          platform->ExecutorForDevice(ordinal).value_or(nullptr);
      if (executor == nullptr) continue;
      if (LoadsEach(*executor, modules)) return executor;
      if (!usual_suits && last_resort == usual) last_resort = executor;
    }
  }
  return last_resort;
}

std::string_view ListOrVariable(std::string_view list) {
  list = absl::StripAsciiWhitespace(list).empty()
             ? internal::EnvironmentVariable("STREAMEXEC_PLATFORM")
             : list;
  return absl::StripAsciiWhitespace(list).empty() ? "" : list;
}

}  // namespace

struct PluginRegistry::Platforms {
  absl::Mutex mutex;
  // The most preferred first.
  std::vector<std::unique_ptr<Platform>> all ABSL_GUARDED_BY(mutex);

  absl::once_flag read_environment;
  absl::Status environment;  // How loading STREAMEXEC_PLUGINS went.
};

PluginRegistry::PluginRegistry() : platforms_(std::make_unique<Platforms>()) {}
PluginRegistry::~PluginRegistry() = default;

PluginRegistry& PluginRegistry::Global() {
  static auto* registry = new PluginRegistry;
  return *registry;
}

absl::Status PluginRegistry::Register(
    std::unique_ptr<internal::PlatformInterface> backend) {
  if (backend == nullptr)
    return absl::InvalidArgumentError("the platform to register is null");
  const std::string& name = backend->name();
  if (name.empty() || !std::ranges::all_of(name, [](char c) {
        return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_' ||
               c == '-' || c == '.';
      })) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", name,
        "' can't name a platform: use lower-case letters, digits, _, - and ."));
  }
  absl::MutexLock lock(&platforms_->mutex);
  auto& all = platforms_->all;
  if (std::ranges::find(all, name, &Platform::Name) != all.end()) {
    return absl::AlreadyExistsError(
        absl::StrCat("there is a platform named '", name, "' already"));
  }
  const auto place = std::ranges::find_if(all, [&](const auto& platform) {
    return platform->implementation().priority() < backend->priority();
  });
  all.insert(place, std::make_unique<Platform>(std::move(backend)));
  return absl::OkStatus();
}

absl::Status PluginRegistry::LoadPlugin(FilePath path) {
  return plugin::LoadPlugins(
      path.view(), [&](auto backend) { return Register(std::move(backend)); });
}

absl::StatusOr<Platform*> PluginRegistry::PlatformWithName(
    std::string_view name) const {
  const std::string wanted =
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(name));
  std::vector<std::string_view> names;
  for (Platform* platform : AllPlatforms()) {
    if (platform->Name() == wanted) return platform;
    names.push_back(platform->Name());
  }
  const std::vector<std::string_view> near =
      internal::NearestNames(wanted, names, 1);
  return absl::NotFoundError(absl::StrCat(
      "there is no platform '", wanted, "'",
      near.empty() ? "" : absl::StrCat(" (did you mean '", near[0], "'?)"),
      "; this program has ",
      names.empty() ? "none" : absl::StrJoin(names, ", "),
      platforms_->environment.ok() ? "" : "; in STREAMEXEC_PLUGINS, ",
      platforms_->environment.message()));
}

std::vector<Platform*> PluginRegistry::AllPlatforms() const {
  absl::call_once(platforms_->read_environment, [&] {
    if (internal::Settings::FromEnvironment().verbose)
      absl::SetGlobalVLogLevel(1);
    platforms_->environment = plugin::LoadPluginList(
        internal::EnvironmentVariable("STREAMEXEC_PLUGINS"),
        [](auto backend) { return Global().Register(std::move(backend)); });
    LOG_IF(WARNING, !platforms_->environment.ok())
        << "in STREAMEXEC_PLUGINS, " << platforms_->environment.message();
  });
  absl::MutexLock lock(&platforms_->mutex);
  std::vector<Platform*> all;
  for (const auto& platform : platforms_->all) all.push_back(platform.get());
  return all;
}

absl::StatusOr<StreamExecutor*> SelectExecutor(std::string_view list) {
  SE_RETURN_IF_ERROR(internal::ProcessState::CheckNotForked());
  list = ListOrVariable(list);
  if (list.empty()) return SelectBest();

  SE_ASSIGN_OR_RETURN(const std::vector<Entry> entries, ParseList(list));
  Search search;
  absl::StatusCode code = absl::StatusCode::kNotFound;
  for (const Entry& entry : entries) {
    const auto platform = PluginRegistry::Global().PlatformWithName(entry.name);
    if (!platform.ok()) {
      search.PassOver(entry.text, platform.status());
      continue;
    }
    code = absl::StatusCode::kUnavailable;
    if (auto result = search.Try(**platform, entry.ordinal))
      return *std::move(result);
  }
  return search.Failure(code);
}

absl::StatusOr<StreamExecutor*> SelectExecutorFor(Modules modules,
                                                  std::string_view list) {
  SE_ASSIGN_OR_RETURN(StreamExecutor * usual, SelectExecutor(list));
  if (modules.empty() || !ListOrVariable(list).empty()) return usual;
  return BestFor(modules, usual);
}

}  // namespace stream_executor::inline v1
