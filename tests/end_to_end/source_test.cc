// One source file and one plan, on the platform that TESTED_PLATFORM names.

#include <cstdlib>

#include "stream_executor/tests/end_to_end/fixture.h"

namespace stream_executor::inline v1::tools {
namespace {

class Source : public CommandTest {
 protected:
  Source() { environment_["STREAMEXEC_PLATFORM"] = platform_; }

  const char* const named_ = std::getenv("TESTED_PLATFORM");
  const std::string platform_ = named_ != nullptr ? named_ : "host";
};

TEST_F(Source, RunsWithNoBuildStepAndASecondRunCompilesNothing) {
  const Outcome first = Streamexec({"run", "plan.json", "--json"});
  ASSERT_TRUE(Exits(first, 0));
  EXPECT_EQ(first.At("/platform"), platform_);
  EXPECT_EQ(first.At("/checks/1/ok"), "true");
  EXPECT_EQ(first.At("/compiles"), "1");
  const Outcome second =
      Streamexec({"run", "plan.json", "--json", "--in-order"});
  EXPECT_TRUE(Exits(second, 0));
  EXPECT_EQ(second.At("/compiles"), "0");
  EXPECT_EQ(second.At("/cache_hits"), "1");

  // With this option, 3 goes to 4, and the walk is shorter.
  Edit("plan.json", R"("kernels.cc")",
       R"("kernels.cc", "options": ["-DODD_FACTOR=1"])");
  EXPECT_TRUE(Exits(Streamexec({"run", "plan.json"}), 1,
                    "state[1]: got 4, expected 8"));
}

TEST_F(Source, ACompileErrorShowsTheUsersFileAndLine) {
  Edit("kernels.cc", "#ifndef",
       "int broken(void) { return undeclared; }\n#ifndef");
  const Outcome outcome = Streamexec({"run", "plan.json"});
  EXPECT_TRUE(Exits(outcome, 2, "undeclared"));
  if (!Has(outcome.err, "kernels.cc(3)")) {  // As NVRTC writes it.
    EXPECT_TRUE(Has(outcome.err, "kernels.cc:3"));
  }
}

TEST_F(Source, CompareFindsADifferencePlantedInOneStep) {
  if (platform_ == "host") GTEST_SKIP() << "the host is the reference";
  const std::string platforms = "--platforms=host," + platform_;
  // The host runs the module that the build made, from the source as it was.
  Edit("plan.json", R"("source")", R"("host": "kernels.so", "source")");
  Edit("kernels.cc", "state[0] /= 2;",
       "state[0] = state[0] == 16 ? 2 : state[0] / 2;");
  Edit("kernels.cc", "a * x[SE_INDEX_X];",
       "a * x[SE_INDEX_X] + (SE_INDEX_X == 5 ? 0x1p-19f : 0);");

  const Outcome loose = Streamexec({"compare", "plan.json", platforms});
  EXPECT_TRUE(Exits(loose, 1,
                    "at steps[4].steps[0].else[0], kernel 'halve', in turn 5"));
  EXPECT_TRUE(
      Has(loose.out, "state[0]: " + platform_ + ":0 has 2, host:0 has 8"));

  const Outcome exact = Streamexec(
      {"compare", "plan.json", platforms, "--rtol=0", "--atol=0", "--json"});
  EXPECT_EQ(exact.At("/difference/step"), "steps[1]");
  EXPECT_EQ(exact.At("/difference/buffer"), "y");
  EXPECT_EQ(exact.At("/difference/first/index"), "[1,1]");
  EXPECT_EQ(exact.At("/difference/first/ulps"), "2");

  WriteArray<int32_t>("start.npy", "int32", {8, 0, 0, 0});
  EXPECT_TRUE(
      Exits(Streamexec({"compare", "plan.json", platforms}), 0, "agree"));
}

}  // namespace
}  // namespace stream_executor::inline v1::tools
