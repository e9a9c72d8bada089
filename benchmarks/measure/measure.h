// What every benchmark uses: interleaved samples, and one line of JSON for each
// result, which benchmarks/run.py turns into a table.
//
//   const auto [ours, bare] = Interleave({.rounds = 101},
//       [&] { return SecondsEach(200, [&] { Must(stream->Launch(...)); }); },
//       [&] { return SecondsEach(200, [&] { cuLaunchKernel(...); }); });
//   Report({.work = "One launch", .ours = ours, .beside = "cuLaunchKernel",
//           .baseline = bare, .at_most = 1.03});

#ifndef STREAM_EXECUTOR_BENCHMARKS_MEASURE_MEASURE_H_
#define STREAM_EXECUTOR_BENCHMARKS_MEASURE_MEASURE_H_

#include <array>
#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace stream_executor::inline v1::measure {

[[noreturn]] void Fail(const absl::Status& error, std::source_location where);

// Ends the program after an error.
inline void Must(const absl::Status& status,
                 std::source_location where = std::source_location::current()) {
  if (!status.ok()) Fail(status, where);
}
template <typename T>
T Must(absl::StatusOr<T> result,
       std::source_location where = std::source_location::current()) {
  if (!result.ok()) Fail(result.status(), where);
  return *std::move(result);
}

// Calls `body` `count` times and then `finish`, all on the clock.
template <typename Body, typename Finish = void (*)()>
double SecondsEach(size_t count, Body body, Finish finish = [] {}) {
  const auto start = std::chrono::steady_clock::now();
  for (size_t i = 0; i < count; ++i) body();
  finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
             .count() /
         static_cast<double>(count);
}

double Median(std::vector<double> samples);

struct Schedule {
  size_t rounds = 21;
  bool warm_up = true;  // With one more round, which is thrown away.
  // Before each sample, so that the last contender's threads stop spinning.
  std::chrono::milliseconds pause = {};
};

// The median of each contender's samples. They take turns, and a different one
// starts each round.
std::vector<double> Medians(
    const Schedule& schedule,
    std::initializer_list<absl::FunctionRef<double()>> contenders);

template <typename... Contenders>
std::array<double, sizeof...(Contenders)> Interleave(const Schedule& schedule,
                                                     Contenders... contenders) {
  const std::vector<double> medians = Medians(schedule, {contenders...});
  std::array<double, sizeof...(Contenders)> result = {};
  for (size_t i = 0; i < result.size(); ++i) result[i] = medians[i];
  return result;
}

// Less is better in every unit.
struct Result {
  std::string work = {};
  double ours = 0;
  std::string beside = {};
  std::optional<double> baseline = {};
  std::string unit = "s";  // Or "bytes", or the name of what is counted.
  // The target, if any. These bound, in turn, ours / baseline, baseline / ours,
  // and ours itself.
  std::optional<double> at_most = {};
  std::optional<double> times_faster = {};
  std::optional<double> limit = {};
};
void Report(const Result& result);
void Skip(std::string_view work, std::string_view reason);

// Runs the sections that the command line names, or all.
struct Section {
  std::string_view name;
  absl::FunctionRef<void()> run;
};
int RunSections(int argc, char** argv, std::initializer_list<Section> sections);

}  // namespace stream_executor::inline v1::measure

#endif  // STREAM_EXECUTOR_BENCHMARKS_MEASURE_MEASURE_H_
