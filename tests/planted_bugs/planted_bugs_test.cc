// Tests the suite itself: it must fail on a backend that has a bug.

#include <sys/resource.h>

#include <cstdlib>
#include <string>

#include "gtest/gtest.h"
#include "stream_executor/conformance/conformance.h"
#include "stream_executor/tests/planted_bugs/buggy_backend.h"

namespace stream_executor::inline v1::conformance {
namespace {

// Through these the suite's child processes learn which run they are part of.
constexpr char kBugVariable[] = "PLANTED_BUG";
constexpr char kFilterVariable[] = "PLANTED_BUG_FILTER";

Report RunFromEnvironment() {
  const auto bug = static_cast<Bug>(std::atoi(std::getenv(kBugVariable)));
  return RunSuite(
             *HostWith(bug),
             {.filter = std::getenv(kFilterVariable),
              .timeout = absl::Seconds(bug == Bug::kLaunchBlocks ? 2 : 120),
              .use_child_processes = true})
      .value();
}

Report RunWith(Bug bug, const std::string& filter) {
  setenv(kBugVariable, std::to_string(static_cast<int>(bug)).c_str(), 1);
  setenv(kFilterVariable, filter.c_str(), 1);
  return RunFromEnvironment();
}

struct Planted {
  const char* name;
  Bug bug;
  const char* caught_by;
};

#define PLANTED(bug, caught_by) \
  Planted { #bug, Bug::k##bug, caught_by }
constexpr Planted kPlanted[] = {
    PLANTED(EarlyUnload, "lifetime.KernelOutlivesUnloadOfItsModule"),
    PLANTED(SharedGlobals, "sharing.PrivateInstanceIsSharedWithNoLoad"),
    PLANTED(StaleCode, "source.NewTextOfEqualSizeAtOneAddressIsCompiledAgain"),
    PLANTED(CompiledSourceRefused, "source.OptionsArePartOfItsIdentity"),
    PLANTED(ShortSymbol, "symbol.HasItsSizeAndInitialValue"),
    PLANTED(ArgumentsReadLate, "arguments.AreCopiedAtTheCall"),
    PLANTED(SliceOffsetIgnored, "arguments.PassesASliceAsItsOwnAddress"),
    PLANTED(WideScalarTruncated, "arguments.PassesInt64"),
    PLANTED(GridAxesSwapped, "launch.OfThreeDimensions"),
    PLANTED(LargeGridCut, "launch.RunsEachOfManyBlocksOnce"),
    PLANTED(LaunchBlocks, "stream.QueuesWithoutWaitingForEarlierWork"),
    PLANTED(MisalignedAllocation, "memory.HasTheSizeAskedForAndIsAlignedTo256"),
    PLANTED(ShortCopy, "copy.OnTheDeviceAtOddOffsetsTouchesNothingElse"),
    PLANTED(DownloadOverruns, "copy.ToTheHostAtOddOffsetsTouchesNothingElse"),
    PLANTED(UploadReadsAtTheCall, "copy.ReadsPinnedMemoryInStreamOrder"),
    PLANTED(PairFilledAsBytes, "fill.OfPairsOfBytes"),
    PLANTED(DroppedEventWait, "event.HoldsBackEveryStreamThatWaitsForIt"),
    PLANTED(EventKeepsFirstRecording, "event.StandsForItsLatestRecording"),
    PLANTED(PollAlwaysComplete, "event.PollsAsPendingAndThenAsComplete"),
    PLANTED(CallbackHoldsNothingBack, "copy.WritesPinnedMemoryInStreamOrder"),
    PLANTED(TimerReadsZero, "timer.CoversTheWorkBetweenStartAndStop"),
    PLANTED(DroppedUpdate, "update.GivesACopyNewEndsAndANewSize"),
    PLANTED(LoopRunsOnce, "loop.RepeatsUntilItsFlagIsZero"),
    PLANTED(ElseNeverRuns, "branch.ReadsItsFlagOnEachSubmission"),
    PLANTED(FaultSwallowed, "fault.EndsALoopThatWouldNeverEnd"),
    PLANTED(CapabilityOverstated, "capability.Occupancy"),
};

class PlantedBugTest : public testing::TestWithParam<Planted> {};

TEST_P(PlantedBugTest, FailsTheCaseThatIsMeantToCatchIt) {
  const Report report = RunWith(GetParam().bug, GetParam().caught_by);
  ASSERT_FALSE(report.cases.empty());
  EXPECT_EQ(report.cases[0].name, GetParam().caught_by) << FormatTable(report);
  EXPECT_EQ(report.cases[0].outcome, Outcome::kFailed) << FormatTable(report);
}

INSTANTIATE_TEST_SUITE_P(, PlantedBugTest, testing::ValuesIn(kPlanted),
                         [](const auto& test) { return test.param.name; });

TEST(SuiteTest, ThoseCasesPassThroughTheSameLayerWithNoBug) {
  std::string filter;
  for (const Planted& planted : kPlanted)
    filter += planted.caught_by + std::string(",");
  const Report report = RunWith(Bug::kNone, filter);
  EXPECT_EQ(report.count(Outcome::kPassed), std::size(kPlanted))
      << FormatTable(report);
}

TEST(SuiteTest, CrashCostsOneCase) {
  const Report report = RunWith(
      Bug::kEarlyUnload, "lifetime.KernelOutlives,stream.RunsLaunchesInOrder");
  ASSERT_EQ(report.cases.size(), 2) << FormatTable(report);
  EXPECT_NE(report.cases[0].message.find("signal"), std::string::npos)
      << FormatTable(report);
  EXPECT_EQ(report.cases[1].outcome, Outcome::kPassed);
}

TEST(SuiteTest, FilterSelectsAndLeavesOut) {
  using Names = std::vector<std::string>;
  EXPECT_EQ(CaseNames("fill.OfWords"), Names{"fill.OfWords"});
  EXPECT_EQ(CaseNames("fill.Of*s, -*Bytes"), Names{"fill.OfWords"});
  EXPECT_EQ(CaseNames("*").size(),
            CaseNames().size() + CaseNames("large.*").size());
  EXPECT_GE(CaseNames().size(), 250);
}

TEST(SuiteTest, BadOptionsAreErrors) {
  const auto host = HostWith(Bug::kNone);
  EXPECT_TRUE(absl::IsInvalidArgument(
      RunSuite(*host, {.filter = "no such case"}).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(
      RunSuite(*host, {.kernel_folder = testing::TempDir()}).status()));
  EXPECT_TRUE(absl::IsNotFound(RunSuite(*host, {.ordinal = 1}).status()));
}

TEST(SuiteTest, ReportsKeepADevicesTextAsText) {
  const Report report = {.platform = "p",
                         .device = "\"<a>\xff",
                         .cases = {{.name = "a.B",
                                    .outcome = Outcome::kFailed,
                                    .message = "]]></failure>&\x01\"\n"}}};
  const std::string xml = FormatJUnit(report);
  EXPECT_EQ(xml.find("</failure>"), xml.rfind("</failure>")) << xml;
  EXPECT_EQ(xml.find_first_of("\x01\xff"), std::string::npos) << xml;
  EXPECT_EQ(ToJson(report).ToIndentedText(), R"({
  "platform": "p",
  "ordinal": 0,
  "device": "\"<a>)"
                                             "\uFFFD"
                                             R"(",
  "ok": false,
  "passed": 0,
  "failed": 1,
  "skipped": 0,
  "cases": [
    {
      "name": "a.B",
      "outcome": "failed",
      "message": "]]></failure>&\u0001\"\n",
      "seconds": 0.0
    }
  ]
}
)");
  EXPECT_TRUE(FormatTable(report).ends_with("0 passed, 1 failed, 0 skipped\n"));
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance

int main(int argc, char** argv) {
  namespace conformance = stream_executor::conformance;
  const rlimit no_core_files = {};
  setrlimit(RLIMIT_CORE, &no_core_files);
  if (std::getenv(conformance::kBugVariable) != nullptr)
    conformance::RunFromEnvironment();
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
