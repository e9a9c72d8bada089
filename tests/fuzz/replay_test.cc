// Gives each parser its seeds and past findings, whole and damaged, with no
// fuzzing engine.

#include <random>

#include "gtest/gtest.h"
#include "stream_executor/platform/backend/read_file.h"
#include "stream_executor/tests/fuzz/targets.h"

namespace stream_executor::inline v1::fuzz {
namespace {

// From memory of just its size, so that a sanitizer sees a read past the end.
bool Parse(const Target& target, std::string_view input) {
  const std::vector<char> exact(input.begin(), input.end());
  return target.parse({exact.data(), exact.size()});
}

TEST(Replay, EveryParserTakesSomeSeedsAndRefusesSomeDamage) {
  std::mt19937 random(1);
  for (const Target& target : Targets()) {
    int taken = 0;
    int refused = 0;
    for (const std::string& file : target.SeedFiles()) {
      const std::string seed = internal::ReadFile(file, 1 << 20).value();
      taken += Parse(target, seed) ? 1 : 0;
      for (int i = 0; i < 40 && !seed.empty(); ++i) {
        std::string damaged = seed;
        damaged[random() % seed.size()] = static_cast<char>(random());
        if (i % 4 == 0) damaged.resize(random() % seed.size());
        refused += Parse(target, damaged) ? 0 : 1;
      }
    }
    EXPECT_GT(taken, 0) << target.name;
    EXPECT_GT(refused, 0) << target.name;
  }
}

}  // namespace
}  // namespace stream_executor::inline v1::fuzz
