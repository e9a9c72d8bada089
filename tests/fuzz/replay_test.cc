// Gives each parser its seeds and past findings, whole and damaged, with no
// fuzzing engine.

#include <fstream>
#include <random>

#include "gtest/gtest.h"
#include "stream_executor/platform/base/read_file.h"
#include "stream_executor/tests/fuzz/source_target.h"
#include "stream_executor/tests/fuzz/targets.h"

namespace stream_executor::inline v1::fuzz {
namespace {

std::string Read(const std::string& file) {
  return internal::ReadFile(file, 1 << 20).value();
}

// From memory of just its size, so that a sanitizer sees a read past the end.
bool Parse(const Target& target, std::string_view input) {
  const std::vector<char> exact(input.begin(), input.end());
  return target.parse({exact.data(), exact.size()});
}

TEST(Replay, EveryParserTakesAllItsSamplesButThoseListed) {
  for (const Target& target : Targets()) {
    std::vector<std::string> refused;
    for (const std::string_view pattern : target.samples) {
      const std::vector<std::string> files = FilesLike(pattern);
      EXPECT_FALSE(files.empty()) << pattern;
      for (const std::string& file : files) {
        if (!Parse(target, Read(file))) refused.push_back(file);
      }
    }
    EXPECT_EQ(refused, FilesLike(target.refused_samples)) << target.name;
  }
}

TEST(Replay, EveryParserSurvivesItsFindingsAndRefusesSomeDamage) {
  std::mt19937 random(1);
  for (const Target& target : Targets()) {
    int refused = 0;
    for (const std::string& file : target.SeedFiles()) {
      const std::string seed = Read(file);
      const bool taken = Parse(target, seed);
      for (int i = 0; i < 40 && !seed.empty(); ++i) {
        std::string damaged = seed;
        damaged[random() % seed.size()] = static_cast<char>(random());
        if (i == 1) damaged[0] = '\0';
        if (i % 4 == 0) damaged.resize(random() % seed.size());
        refused += !Parse(target, damaged) && taken ? 1 : 0;
      }
    }
    EXPECT_GT(refused, 0) << target.name;
  }
}

// An include of a file with a zero byte is refused, if it is followed.
TEST(Replay, SourceReadsNoFileOutsideItsFolder) {
  const std::string not_text("a\0b", 3);
  ASSERT_FALSE(Source("#include \"a.h\"\f" + not_text));
  const std::string outside = testing::TempDir() + "/outside.h";
  ASSERT_TRUE((std::ofstream(outside) << not_text).flush());
  for (const std::string& name :
       {'"' + outside + '"', '<' + outside + '>', "\\\n<\\\r\n" + outside + '>',
        std::string("\"../outside.h\""), std::string("<../../outside.h>"),
        std::string("<.\\\n./.\\\n.\\\n/outside.h>")})
    EXPECT_TRUE(Source("#include " + name)) << name;
}

}  // namespace
}  // namespace stream_executor::inline v1::fuzz
