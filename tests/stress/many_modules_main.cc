// Loads, runs and unloads many distinct modules. The process's memory,
// descriptors and mappings must stay flat.
//
//   many_modules --platform=cuda --modules=100000
//
// Where each module has to be compiled, --threads, --sources and --duration
// keep the time down.

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "stream_executor/conformance/kernels/small.h"
#include "stream_executor/conformance/kernels/stateful.h"
#include "stream_executor/tests/stress/model.h"

ABSL_FLAG(std::string, platform, "host", "As SelectExecutor takes it");
ABSL_FLAG(std::string, format, "",
          "Of the images, such as ptx. By default the device's choice");
ABSL_FLAG(int, modules, 4000, "Loaded after the caches have filled");
ABSL_FLAG(int, warm_up, 1000,
          "Loaded first, to fill the table's and the driver's caches");
ABSL_FLAG(int, threads, 1, "That load modules");
ABSL_FLAG(int, sources, 0,
          "If set, the images repeat after this many, and come from the disk "
          "cache. Give more than the table keeps");
ABSL_FLAG(absl::Duration, duration, absl::InfiniteDuration(),
          "Ends the loading early. The warm-up doesn't count");

namespace stream_executor::inline v1::stress {
namespace {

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
  const std::string format = absl::GetFlag(FLAGS_format);
  if (!format.empty()) {
    const auto image =
        std::ranges::find(spec.images(), format, &ImageSpec::format);
    Expect(image != spec.images().end(), "the kernels lack that format");
    return *image;
  }
  const ScopedModuleHandle module(&executor, Must(executor.LoadModule(spec)));
  return spec.images()[Must(executor.GetModuleInfo(module.get())).image_index];
}

// What one thread works with.
struct Loader {
  void LoadAndRun(const ImageSpec& image, bool with_state, int number) const {
    StreamExecutor& executor = *stream->parent();
    // A comment in text, and padding after a binary.
    const MultiModuleLoaderSpec spec = MultiModuleLoaderSpec().AddImageInMemory(
        image.format, absl::StrCat(image.bytes.view(), "\n// ", number, "\n"));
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

  std::unique_ptr<Stream> stream;
  ScopedDeviceMemory<int> out;
};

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
  const int sources = absl::GetFlag(FLAGS_sources);
  std::vector<Loader> loaders;
  while (std::ssize(loaders) < std::max(absl::GetFlag(FLAGS_threads), 1)) {
    loaders.push_back({Must(executor.CreateStream()),
                       ScopedDeviceMemory<int>(
                           &executor, Must(executor.Allocate(sizeof(int))))});
  }

  std::atomic<int> loaded = 0;
  const auto load = [&](int count, absl::Duration duration) {
    const absl::Time deadline = absl::Now() + duration;
    std::atomic<int> left = count;
    const auto work = [&](const Loader& loader) {
      while (absl::Now() < deadline && left-- > 0) {
        const int number = sources > 0 ? loaded++ % sources : loaded++;
        const bool with_state = has_globals && number % 2 == 1;
        loader.LoadAndRun(with_state ? stateful : stateless, with_state,
                          number);
      }
    };
    {
      std::vector<std::jthread> threads;
      for (const Loader& loader : loaders)
        threads.emplace_back(work, std::cref(loader));
    }
    return Measure(executor, loaded);
  };

  const Footprint before =
      load(absl::GetFlag(FLAGS_warm_up), absl::InfiniteDuration());
  Footprint after;
  for (int i = 0; i < 4; ++i)
    after = load(absl::GetFlag(FLAGS_modules) / 4,
                 absl::GetFlag(FLAGS_duration) / 4);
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
  // Left to adjust this itself, glibc keeps megabytes of free memory for each
  // thread, out of malloc_trim's reach.
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
  stream_executor::stress::Run();
}
