// Stands in front of NVRTC. When that has compiled a portable kernel, the same
// text is compiled for the host, and the stand-in driver gets it as the twin.

#include <dlfcn.h>
#include <nvrtc.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "stream_executor/tests/stand_in_cuda/controls.h"
#include "stream_executor/tests/twins/compile.h"

#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name))

namespace stream_executor::inline v1::stand_in_cuda {
namespace {

// A later program at the same address replaces the entry.
std::string& SourceOf(nvrtcProgram program) {
  static std::mutex mutex;
  static auto* const sources = new std::map<nvrtcProgram, std::string>;
  const std::lock_guard lock(mutex);
  return (*sources)[program];
}

// The cubin, or the PTX without its NUL.
std::string OutputOf(nvrtcProgram program) {
  size_t size = 0;
  nvrtcGetCUBINSize(program, &size);
  const bool is_cubin = size != 0;
  if (!is_cubin) nvrtcGetPTXSize(program, &size);
  std::string output(size, '\0');
  (is_cubin ? nvrtcGetCUBIN : nvrtcGetPTX)(program, output.data());
  return is_cubin ? output : output.substr(0, output.find('\0'));
}

}  // namespace

// STAND_IN_NVRTC_MAJOR has it pose as another release.
extern "C" nvrtcResult nvrtcVersion(int* major, int* minor) {
  const nvrtcResult result = REAL(nvrtcVersion)(major, minor);
  if (const char* pose = std::getenv("STAND_IN_NVRTC_MAJOR"))
    *major = std::atoi(pose);
  return result;
}

extern "C" nvrtcResult nvrtcCreateProgram(nvrtcProgram* program,
                                          const char* source, const char* name,
                                          int count, const char* const* headers,
                                          const char* const* names) {
  const nvrtcResult result =
      REAL(nvrtcCreateProgram)(program, source, name, count, headers, names);
  if (result == NVRTC_SUCCESS) SourceOf(*program) = source;
  return result;
}

extern "C" nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count,
                                           const char* const* options) {
  const nvrtcResult result = REAL(nvrtcCompileProgram)(program, count, options);
  if (result != NVRTC_SUCCESS) return result;
  const absl::Status status = twins::CompileTwin(
      SourceOf(program), absl::MakeSpan(options, count),
      [&](std::string_view twin) {
        const std::string image = OutputOf(program);
        Driver().AddTwin(image.data(), image.size(), twin.data(), twin.size());
        return absl::OkStatus();
      });
  if (status.ok()) return result;
  std::fprintf(stderr, "no host twin: %s\n", status.ToString().c_str());
  return NVRTC_ERROR_INTERNAL_ERROR;
}

}  // namespace stream_executor::inline v1::stand_in_cuda
