// Loads, runs and unloads many distinct modules. The process's memory,
// descriptors and mappings must stay flat.
//
//   many_modules --platform=cuda --modules=100000

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/conformance/kernels/small.h"
#include "stream_executor/conformance/kernels/stateful.h"
#include "stream_executor/tests/stress/model.h"

ABSL_FLAG(std::string, platform, "host", "As SelectExecutor takes it");
ABSL_FLAG(int, modules, 4000, "Loaded after the caches have filled");

namespace stream_executor::inline v1::stress {
namespace {

// Enough to fill the table's list of unreferenced modules.
constexpr int kModulesToWarmUp = 1000;

struct Footprint {
  int64_t resident_kib = 0;
  int64_t heap_kib = 0;
  int64_t descriptors = 0;
  int64_t mappings = 0;
};

Footprint Measure(StreamExecutor& executor, int loaded) {
  Must(executor.SynchronizeAllActivity());
  malloc_trim(0);
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  std::ifstream maps("/proc/self/maps");
  const Footprint now = {
      .resident_kib = pages * getpagesize() / 1024,
      .heap_kib = static_cast<int64_t>(mallinfo2().uordblks / 1024),
      .descriptors = std::distance(
          std::filesystem::directory_iterator("/proc/self/fd"), {}),
      .mappings = std::count(std::istreambuf_iterator<char>(maps), {}, '\n')};
  std::printf("%7d modules: %" PRId64 " KiB resident, %" PRId64
              " KiB of heap, %" PRId64 " descriptors, %" PRId64 " mappings\n",
              loaded, now.resident_kib, now.heap_kib, now.descriptors,
              now.mappings);
  std::fflush(stdout);
  return now;
}

const ImageSpec& ChosenImage(StreamExecutor& executor,
                             const MultiModuleLoaderSpec& spec) {
  const ScopedModuleHandle module(&executor, Must(executor.LoadModule(spec)));
  return spec.images()[Must(executor.GetModuleInfo(module.get())).image_index];
}

void Run() {
  StreamExecutor& executor =
      *Must(SelectExecutor(absl::GetFlag(FLAGS_platform)));
  const bool has_globals =
      executor.GetDeviceDescription().capabilities.module_globals;
  const ImageSpec& stateless =
      ChosenImage(executor, conformance::SmallKernels());
  const ImageSpec& stateful =
      has_globals ? ChosenImage(executor, conformance::StatefulKernels())
                  : stateless;
  const std::unique_ptr<Stream> stream = Must(executor.CreateStream());
  const ScopedDeviceMemory<int> out(&executor,
                                    Must(executor.Allocate(sizeof(int))));

  int loaded = 0;
  const auto load = [&](int count) {
    for (const int end = loaded + count; loaded < end; ++loaded) {
      const bool with_state = has_globals && loaded % 2 == 1;
      const ImageSpec& image = with_state ? stateful : stateless;
      // A comment in text, and padding after a binary.
      const MultiModuleLoaderSpec spec =
          MultiModuleLoaderSpec().AddImageInMemory(
              image.format,
              absl::StrCat(image.bytes.view(), "\n// ", loaded, "\n"));
      const ModuleHandle module = Must(executor.LoadModule(spec));
      Must(stream->Launch(
          {}, *Must(executor.GetKernel(module, with_state ? "bump" : "answer")),
          *out));
      Must(executor.UnloadModule(module));
      int result = 0;
      Must(stream->MemcpyD2H(*out, &result, sizeof(result)));
      Must(stream->BlockHostUntilDone());
      Expect(result == (with_state ? 6 : 2), "a module gave another's result");
    }
    return Measure(executor, loaded);
  };

  const Footprint before = load(kModulesToWarmUp);
  Footprint after;
  for (int i = 0; i < 4; ++i) after = load(absl::GetFlag(FLAGS_modules) / 4);
  Expect(executor.GetModuleStatistics().driver_loads >=
             static_cast<uint64_t>(loaded),
         "the modules weren't distinct");
  Expect(after.resident_kib <= before.resident_kib + 4096,
         "resident memory grew");
  Expect(after.heap_kib <= before.heap_kib + 256, "the heap grew");
  Expect(after.descriptors <= before.descriptors + 2, "descriptors leaked");
  Expect(after.mappings <= before.mappings + 32, "mappings leaked");
  std::puts("passed");
}

}  // namespace
}  // namespace stream_executor::inline v1::stress

int main(int argc, char** argv) {
  absl::ParseCommandLine(argc, argv);
  stream_executor::stress::Run();
}
