#include "stream_executor/backends/cuda/cuda_toolkit.h"

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/environment.h"
#include "stream_executor/platform/base/read_file.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::cuda {
namespace {

using Paths = std::vector<std::string>;

// A driver runs the code of no later major release than its own.
Paths NewestFirst(const CudaApi& api, std::string_view stem) {
  Paths names;
  for (int major = api.version / 1000; major >= 12; --major)
    names.push_back(absl::StrCat(stem, ".so.", major));
  return names;
}

Paths FoldersOfNvrtc(const internal::SharedLibrary& nvrtc) {
  return nvrtc.FoldersOf("nvrtcGetErrorString");
}

// Those of the places that exist, each once.
Paths Existing(const Paths& folders, absl::Span<const std::string> places) {
  Paths found;
  for (const std::string& folder : folders) {
    for (const std::string& place : places) {
      std::error_code missing;
      const std::string path =
          std::filesystem::canonical(absl::StrCat(folder, "/", place), missing);
      if (!missing && std::ranges::count(found, path) == 0)
        found.push_back(path);
    }
  }
  return found;
}

// Looks beside NVRTC first. Up to CUDA 12, each wheel has a folder of its own.
Paths FindLibrary(const CudaApi& api, std::string_view wheel,
                  const std::string& name) {
  Paths folders;
  if (const auto nvrtc = OpenNvrtcLibrary(api); nvrtc.ok())
    folders = FoldersOfNvrtc(*nvrtc);
  if (const std::string_view home = internal::EnvironmentVariable("CUDA_HOME");
      !home.empty()) {
    folders.push_back(absl::StrCat(home, "/lib64"));
    folders.push_back(absl::StrCat(home, "/lib"));
  }
  folders.emplace_back("/usr/local/cuda/lib64");
  return Existing(folders,
                  {name, absl::StrCat("../../", wheel, "/lib/", name)});
}

}  // namespace

absl::StatusOr<internal::SharedLibrary> OpenNvrtcLibrary(const CudaApi& api) {
  return internal::SharedLibrary::Open(NewestFirst(api, "libnvrtc"),
                                       "STREAMEXEC_NVRTC_LIBRARY");
}

absl::StatusOr<internal::SharedLibrary> OpenNvJitLinkLibrary(
    const CudaApi& api) {
  Paths names;
  for (const std::string& name : NewestFirst(api, "libnvJitLink")) {
    names.push_back(name);
    for (std::string& path : FindLibrary(api, "nvjitlink", name))
      names.push_back(std::move(path));
  }
  return internal::SharedLibrary::Open(names, "STREAMEXEC_NVJITLINK_LIBRARY");
}

Paths IncludeFoldersOf(const internal::SharedLibrary& nvrtc) {
  Paths folders = Existing(
      FoldersOfNvrtc(nvrtc),
      {"../include", "../../cuda_runtime/include", "../../cuda_nvcc/include",
       "../../cuda_cccl/include", "../../include"});
  std::erase_if(folders, [](const std::string& folder) {
    return Existing({folder}, {"cuda_fp16.h", "crt/host_defines.h", "nv/target",
                               "cccl/cuda"})
        .empty();
  });
  for (std::string& folder : Existing(folders, {"cccl"}))
    folders.push_back(std::move(folder));
  return folders;
}

absl::StatusOr<std::string> ReadDeviceRuntime(const CudaApi& api) {
  const Paths paths = FindLibrary(api, "cuda_runtime", "libcudadevrt.a");
  if (!paths.empty())
    return internal::ReadFile(paths[0], images::kMaxImageBytes);
  return absl::FailedPreconditionError(
      "the code calls CUDA's device runtime, and libcudadevrt.a isn't beside "
      "NVRTC, in CUDA_HOME or in /usr/local/cuda. Install cuda-cudart-dev, or "
      "list the library as a cuda_link unit");
}

}  // namespace stream_executor::inline v1::cuda
