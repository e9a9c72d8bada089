#include "stream_executor/platform/backend/plugin_loader.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/backends/plugin/boundary.h"
#include "stream_executor/backends/plugin/plugin_platform.h"
#include "stream_executor/platform/base/shared_library.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/elf.h"

namespace stream_executor::inline v1::plugin {
namespace {

namespace fs = std::filesystem;

void Accumulate(absl::Status& all, const absl::Status& next) {
  if (next.ok()) return;
  all = all.ok() ? next
                 : absl::Status(all.code(), absl::StrCat(all.message(), "\n",
                                                         next.message()));
}

absl::Status Describe(const fs::path& path, const absl::Status& status) {
  if (status.ok()) return status;
  return absl::Status(status.code(),
                      absl::StrCat("can't load the plugin '", path.string(),
                                   "': ", status.message()));
}

absl::Status Unreadable(std::error_code error) {
  return absl::Status(error == std::errc::no_such_file_or_directory
                          ? absl::StatusCode::kNotFound
                          : absl::StatusCode::kInvalidArgument,
                      error.message());
}

// dlopen raises SIGBUS on a file that is cut short.
absl::Status CheckIsWhole(const fs::path& file) {
  std::error_code error;
  const bool is_regular = fs::is_regular_file(file, error);
  const uintmax_t size = is_regular ? fs::file_size(file, error) : 0;
  if (error) return Unreadable(error);
  if (size == 0) return absl::InvalidArgumentError("it isn't a shared library");
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return Unreadable({errno, std::generic_category()});
  const absl::Cleanup close_file = [&] { close(descriptor); };
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return Unreadable({errno, std::generic_category()});
  const absl::Cleanup unmap = [&] { munmap(data, size); };
  const std::string_view bytes(static_cast<const char*>(data), size);
  if (!images::IsElf(bytes))
    return absl::InvalidArgumentError("it isn't a shared library");
  // A plugin may be larger than any image.
  const absl::Status status = images::ReadElf(bytes).status();
  return absl::IsInvalidArgument(status) ? status : absl::OkStatus();
}

absl::Status LoadFile(const fs::path& file, AddPlatform add) {
  SE_RETURN_IF_ERROR(CheckIsWhole(file));
  // dlopen would search for a name that has no slash. The library stays, even
  // if it is refused, since its initialisers may have started threads.
  void* library = internal::OpenLibrary("." / file);
  if (library == nullptr) return absl::InvalidArgumentError(dlerror());
  const auto init = reinterpret_cast<decltype(&se_plugin_init)>(
      dlsym(library, SE_PLUGIN_SYMBOL));
  if (init == nullptr) {
    return absl::InvalidArgumentError(
        "it isn't a streamexec plugin: it doesn't export " SE_PLUGIN_SYMBOL);
  }

  ABSL_CONST_INIT static absl::Mutex mutex(absl::kConstInit);
  static auto& added = *new std::set<void*>;
  const absl::MutexLock lock(&mutex);
  if (added.contains(library)) return absl::OkStatus();
  SE_ASSIGN_OR_RETURN(auto platform, AdaptPlugin(init(&Library())));
  SE_RETURN_IF_ERROR(add(std::move(platform)));
  added.insert(library);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<fs::path>> ListFolder(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().extension() == ".so") files.push_back(entry->path());
  }
  if (error) return Unreadable(error);
  if (files.empty()) return absl::NotFoundError("the folder has no .so file");
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace

absl::Status LoadPlugins(std::string_view path, AddPlatform add) {
  if (path.empty() || path.find('\0') != std::string_view::npos)
    return absl::InvalidArgumentError("a plugin's path is empty or has a NUL");
  std::error_code unknown;
  if (!fs::is_directory(path, unknown))
    return Describe(path, LoadFile(path, add));
  const absl::StatusOr<std::vector<fs::path>> files = ListFolder(path);
  if (!files.ok()) return Describe(path, files.status());
  absl::Status status;
  for (const fs::path& file : *files)
    Accumulate(status, Describe(file, LoadFile(file, add)));
  return status;
}

absl::Status LoadPluginList(std::string_view list, AddPlatform add) {
  absl::Status status;
  for (std::string_view path :
       absl::StrSplit(list, ':', absl::SkipWhitespace()))
    Accumulate(status, LoadPlugins(path, add));
  return status;
}

}  // namespace stream_executor::inline v1::plugin
