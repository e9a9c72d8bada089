// To prepare is to make the spec and the Executable, and to queue the first
// run, which loads, analyses, records and instantiates.

#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <new>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/benchmarks/measure/measure.h"
#include "stream_executor/benchmarks/runtime/kernels.h"
#include "stream_executor/benchmarks/runtime/sections.h"
#include "stream_executor/runtime/executable.h"

namespace {

// The heap's growth since the counting began.
std::atomic<bool> is_counting = false;
std::atomic<int64_t> live_bytes = 0;
std::atomic<int64_t> peak_bytes = 0;

void Count(void* memory, int sign) {
  if (!is_counting.load(std::memory_order_relaxed)) return;
  const int64_t live = live_bytes +=
      sign * static_cast<int64_t>(malloc_usable_size(memory));
  if (live > peak_bytes) peak_bytes = live;
}

}  // namespace

void* operator new(size_t size) {
  void* memory = std::malloc(size == 0 ? 1 : size);
  if (memory == nullptr) throw std::bad_alloc();
  Count(memory, 1);
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  Count(memory, -1);
  std::free(memory);
}
void operator delete(void* memory, size_t) noexcept { operator delete(memory); }

namespace stream_executor::inline v1::measure {
namespace {

constexpr uint64_t kFew = 10'000;
constexpr uint64_t kMany = 100'000;

enum class Shape : uint8_t { kChain, kWritersThenReaders };

ExecutableSpec MakeSpec(Shape shape, uint64_t thunks) {
  ExecutableSpec spec;
  const ModuleId module = spec.AddModule("kernels", RuntimeKernels());
  const BufferAllocation x =
      spec.AddAllocation("x", (thunks + 1) * sizeof(int));
  const BufferAllocation y = spec.AddAllocation("y", thunks * sizeof(int));
  const BufferAllocation start = spec.AddAllocation("start", sizeof(int));
  const auto item = [](const BufferAllocation& ints, uint64_t i) {
    return BufferAllocation::Slice(ints, i * sizeof(int), sizeof(int));
  };
  const auto add = [&](const BufferAllocation::Slice& in,
                       const BufferAllocation::Slice& out) {
    spec.thunks.Add(
        KernelThunk(module, "successor", {}, {Read(in), Write(out)}));
  };
  for (uint64_t i = 0; i < thunks; ++i) {
    if (shape == Shape::kChain) {
      add(item(x, i), item(x, i + 1));
    } else if (i < thunks / 2) {
      add(start, item(x, i));
    } else {
      add(x, item(y, i));
    }
  }
  return spec;
}

double SecondsToPrepare(Stream& stream, Shape shape, uint64_t thunks) {
  std::unique_ptr<Executable> executable;
  const double seconds = SecondsEach(1, [&] {
    executable = Must(Executable::Create(MakeSpec(shape, thunks)));
    Must(executable->Run(stream,
                         Must(executable->AllocateBuffers(*stream.parent()))));
  });
  executable.reset();
  Must(stream.parent()->SynchronizeAllActivity());
  return seconds;
}

double PeakBytesToPrepare(Stream& stream, Shape shape, uint64_t thunks) {
  live_bytes = peak_bytes = 0;
  is_counting = true;
  SecondsToPrepare(stream, shape, thunks);
  is_counting = false;
  return static_cast<double>(peak_bytes);
}

}  // namespace

void MeasurePreparing(StreamExecutor& executor) {
  const auto stream = Must(executor.CreateStream());
  for (const auto& entry : {std::pair(Shape::kChain, "in a chain"),
                            {Shape::kWritersThenReaders,
                             "half writing slices and half reading all"}}) {
    const Shape shape = entry.first;
    const std::string what = absl::StrCat(" to prepare 100,000 thunks on ",
                                          executor.name(), ", ", entry.second);
    SecondsToPrepare(*stream, shape, kFew);  // Loads the module.
    const auto [many, few] = Interleave(
        {.rounds = 3, .warm_up = false},
        [&] { return SecondsToPrepare(*stream, shape, kMany); },
        [&] { return SecondsToPrepare(*stream, shape, kFew); });
    Report({.work = "Time" + what,
            .ours = many,
            .beside = "10,000",
            .baseline = few,
            .at_most = 25});
    Report({.work = "Peak C++ heap" + what,
            .ours = PeakBytesToPrepare(*stream, shape, kMany),
            .beside = "10,000",
            .baseline = PeakBytesToPrepare(*stream, shape, kFew),
            .unit = "bytes",
            .at_most = 12});
  }
}

}  // namespace stream_executor::inline v1::measure
