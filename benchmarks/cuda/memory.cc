// Allocations and copies.

#include <cstdint>
#include <numeric>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stream_executor/benchmarks/cuda/bare_driver.h"
#include "stream_executor/benchmarks/cuda/sections.h"
#include "stream_executor/benchmarks/measure/measure.h"

namespace stream_executor::inline v1::measure {

void MeasureAllocation(StreamExecutor& executor) {
  constexpr uint64_t kBytes = 4 << 20;
  constexpr size_t kBatch = 1000;
  const auto stream = Must(executor.CreateStream());
  const ScopedDeviceMemory<char> scratch(&executor, Must(executor.Allocate(4)));
  const BareStream bare_stream;
  const auto [ours, bare] = Interleave(
      {.rounds = 101},
      [&] {
        Must(stream->MemZero(*scratch));  // Work that isn't known to be done.
        return SecondsEach(kBatch, [&] {
          Must(stream->Deallocate(Must(stream->Allocate(kBytes))));
        });
      },
      [&] {
        CU(cuMemsetD8Async, scratch->address(), 0, 4, bare_stream.get());
        return SecondsEach(kBatch, [&] {
          CUdeviceptr address = 0;
          CU(cuMemAllocAsync, &address, kBytes, bare_stream.get());
          CU(cuMemFreeAsync, address, bare_stream.get());
        });
      });
  bare_stream.Wait();
  Report({.work = "Allocate and free 4 MiB on a stream",
          .ours = ours,
          .beside = "cuMemAllocAsync and cuMemFreeAsync",
          .baseline = bare,
          .times_faster = 5});
}

void MeasureCopies(StreamExecutor& executor) {
  constexpr uint64_t kBytes = 512 << 20;
  const auto stream = Must(executor.CreateStream());
  const ScopedDeviceMemory<char> device(&executor,
                                        Must(executor.Allocate(kBytes)));
  const HostMemory pinned = Must(executor.AllocateHostMemory(kBytes));
  std::vector<uint64_t> source(kBytes / sizeof(uint64_t));
  std::vector<uint64_t> destination(source.size());
  std::iota(source.begin(), source.end(), 1);
  Must(stream->MemcpyH2D(source.data(), *device, kBytes));
  Must(stream->MemcpyD2H(*device, destination.data(), kBytes));
  Must(stream->BlockHostUntilDone());
  if (source != destination) Must(absl::InternalError("a copy lost bytes"));

  const auto wait = [&] { Must(stream->BlockHostUntilDone()); };
  const auto bare_wait = [] { CU(cuStreamSynchronize, nullptr); };
  for (const bool is_pinned : {false, true}) {
    const void* from = is_pinned ? pinned.data() : source.data();
    void* to = is_pinned ? pinned.data() : destination.data();
    const auto [up, bare_up, down, bare_down] = Interleave(
        {.rounds = 9},
        [&] {
          return SecondsEach(
              1, [&] { Must(stream->MemcpyH2D(from, *device, kBytes)); }, wait);
        },
        [&] {
          return SecondsEach(
              1, [&] { CU(cuMemcpyHtoD, device->address(), from, kBytes); },
              bare_wait);
        },
        [&] {
          return SecondsEach(
              1, [&] { Must(stream->MemcpyD2H(*device, to, kBytes)); }, wait);
        },
        [&] {
          return SecondsEach(
              1, [&] { CU(cuMemcpyDtoH, to, device->address(), kBytes); });
        });
    const char* kind = is_pinned ? "pinned" : "pageable";
    Report({.work = absl::StrCat("512 MiB from ", kind, " memory"),
            .ours = up,
            .beside = "cuMemcpyHtoD",
            .baseline = bare_up,
            .times_faster = is_pinned ? 0.98 : 5});
    Report({.work = absl::StrCat("512 MiB to ", kind, " memory"),
            .ours = down,
            .beside = "cuMemcpyDtoH",
            .baseline = bare_down,
            .times_faster = is_pinned ? 0.98 : 2.5});
  }
}

}  // namespace stream_executor::inline v1::measure
