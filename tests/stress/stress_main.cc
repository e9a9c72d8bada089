// Many threads make random calls on one executor, and are checked against a
// model of its counts and contents.
//
//   stress --platform=cuda --duration=2m --seed=7
//
// The seed fixes each thread's choices, but not how the threads interleave.

#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <deque>
#include <string>
#include <thread>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/time/clock.h"
#include "stream_executor/tests/stress/worker.h"

ABSL_FLAG(std::string, platform, "host", "As SelectExecutor takes it");
ABSL_FLAG(absl::Duration, duration, absl::Seconds(3),
          "At least one round runs");
ABSL_FLAG(uint32_t, seed, 1, "Of the threads' choices");
ABSL_FLAG(uint32_t, threads, 8, "That make calls");
ABSL_FLAG(uint32_t, steps, 300, "Of each thread, between checks of the counts");

namespace stream_executor::inline v1::stress {
namespace {

// A round that takes longer has hung, and SIGALRM ends the process.
constexpr unsigned kSecondsForARound = 240;

void Run() {
  const uint32_t seed = absl::GetFlag(FLAGS_seed);
  const uint32_t steps = absl::GetFlag(FLAGS_steps);
  const StreamExecutor& chosen =
      *Must(SelectExecutor(absl::GetFlag(FLAGS_platform)));
  const std::unique_ptr<StreamExecutor> executor =
      Must(chosen.GetPlatform()->CreateExecutor(
          chosen.device_ordinal(), Must(ExecutorOptions::FromEnvironment())));
  std::printf("%s (%s), seed %u\n", executor->name().c_str(),
              executor->GetDeviceDescription().name.c_str(), seed);
  std::fflush(stdout);

  Model model(*executor);
  std::deque<Worker> workers;
  for (uint32_t i = 0; i < absl::GetFlag(FLAGS_threads); ++i)
    workers.emplace_back(model, seed, i);

  const absl::Time start = absl::Now();
  uint64_t rounds = 0;
  do {
    alarm(kSecondsForARound);
    model.BeginRound();
    std::vector<std::thread> threads;
    for (Worker& worker : workers) {
      threads.emplace_back([&] {
        for (uint32_t i = 0; i < steps; ++i) worker.TakeRandomStep();
      });
    }
    for (std::thread& thread : threads) thread.join();
    uint64_t references = 0;
    for (const Worker& worker : workers) references += worker.references();
    model.EndRound(references);
    ++rounds;
  } while (absl::Now() - start < absl::GetFlag(FLAGS_duration));

  for (Worker& worker : workers) worker.Finish();
  model.EndRound(0);
  std::printf("passed: %" PRIu64
              " steps on %zu threads in %.0f s, with %" PRIu64
              " driver loads\n",
              rounds * steps * workers.size(), workers.size(),
              absl::ToDoubleSeconds(absl::Now() - start),
              executor->GetModuleStatistics().driver_loads);
}

}  // namespace
}  // namespace stream_executor::inline v1::stress

int main(int argc, char** argv) {
  absl::ParseCommandLine(argc, argv);
  stream_executor::stress::Run();
}
