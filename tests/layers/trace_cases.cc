// Runs programs under the trace, and reads the file back.

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "stream_executor/layers/wrappers/forwarding.h"
#include "stream_executor/platform/base/disk_cache.h"
#include "stream_executor/platform/base/read_file.h"
#include "stream_executor/platform/source/compile.h"
#include "stream_executor/tests/layers/fixture.h"
#include "stream_executor/tests/layers/kernels.h"
#include "stream_executor/tests/support/strict_json.h"

namespace stream_executor::inline v1::layers_test {
namespace {

using strict_json::TextOf;
using Names = std::vector<std::string>;

struct Slice {
  std::string name;
  double start;
  double end;
  std::map<std::string, std::string> args;
};

// A parsed trace. Reading it checks that the slices of each row nest.
struct Parsed {
  explicit Parsed(const std::string& path) {
    std::map<int, std::string> row_names;
    const strict_json::Document all =
        strict_json::Parse(Must(internal::ReadFile(path, UINT64_MAX)));
    for (const strict_json::Value& event : all["traceEvents"].GetArray()) {
      const std::string phase = TextOf(event["ph"]),
                        name = TextOf(event["name"]);
      if (phase == "M") {
        (name == "process_name" ? groups.emplace_back()
                                : row_names[event["tid"].GetInt()]) =
            TextOf(event["args"]["name"]);
        continue;
      }
      const double time = event["ts"].GetDouble();
      if (phase == "C") {
        counters[name].push_back(event["args"]["bytes"].GetUint64());
        continue;
      }
      const std::string& row = row_names.at(event["tid"].GetInt());
      if (phase == "X") {
        Slice& slice = rows[row].emplace_back(
            Slice{name, time, time + event["dur"].GetDouble(), {}});
        for (const auto& [key, value] : event["args"].GetObject())
          slice.args[TextOf(key)] = TextOf(value);
      } else {
        arrows[event["id"].GetInt()].emplace_back(row, time);
      }
    }
    for (auto& [row, slices] : rows) {
      std::ranges::stable_sort(slices, {}, &Slice::start);
      for (size_t i = 1; i < slices.size(); ++i) {
        EXPECT_TRUE(slices[i].start >= slices[i - 1].end - 1e-4 ||
                    slices[i].end <= slices[i - 1].end)
            << row << ": " << slices[i].name;
      }
    }
  }

  Names On(const std::string& row) const {
    Names names;
    for (const Slice& slice : rows.at(row)) names.push_back(slice.name);
    return names;
  }

  std::vector<Slice> Named(const std::string& name) const {
    std::vector<Slice> found;
    for (const auto& [row, slices] : rows) {
      for (const Slice& slice : slices) {
        if (slice.name == name) found.push_back(slice);
      }
    }
    return found;
  }

  Names groups;
  std::map<std::string, std::vector<Slice>> rows;
  std::map<std::string, std::vector<uint64_t>> counters;
  std::map<int, std::vector<std::pair<std::string, double>>> arrows;
};

class Trace : public testing::Test {
 protected:
  Trace() { std::filesystem::remove(path_); }

  const std::string path_ =
      testing::TempDir() +
      testing::UnitTest::GetInstance()->current_test_info()->name() + ".json";
  const ExecutorOptions options_ = {.trace_file = path_};
};

TEST_F(Trace, ShowsEachStreamsWorkAndAnArrowForAWait) {
  std::string a, b;
  {
    Rig rig(options_);
    a = NameOf(*rig.a);
    b = NameOf(*rig.b);
    const Ints x = rig.Zeros(), y = rig.Unwritten();
    Gate gate(*rig.b);
    Must(rig.Increment(*rig.b, x, x));
    Must(rig.a->WaitFor(*rig.b));
    Must(rig.a->MemcpyD2D(x, y));
    gate.Open();
    EXPECT_EQ(rig.Read(y), Values(kCount, 1));
  }
  const Parsed trace(path_);
  ASSERT_EQ(trace.On(a),
            (Names{"fill", "wait", "copy on device", "copy to host"}));
  ASSERT_EQ(trace.On(b), (Names{"host callback", "increment"}));
  const Slice &kernel = trace.rows.at(b)[1], &wait = trace.rows.at(a)[1];
  EXPECT_EQ(kernel.args.at("block"), absl::StrCat("[", kCount, ",1,1]"));
  EXPECT_EQ(trace.rows.at(a)[2].args.at("bytes"), absl::StrCat(4 * kCount));
  EXPECT_GE(trace.rows.at(a)[2].start, kernel.end);

  const Slice launch = trace.Named("Launch").at(0);
  EXPECT_EQ(launch.args.at("work"), "increment");
  EXPECT_GE(kernel.start, launch.start);

  ASSERT_EQ(trace.arrows.size(), 1);
  const auto& ends = trace.arrows.begin()->second;
  ASSERT_EQ(ends.size(), 2);
  EXPECT_EQ(ends[0].first, b);
  EXPECT_TRUE(kernel.start < ends[0].second && ends[0].second < kernel.end);
  EXPECT_EQ(ends[1].first, a);
  EXPECT_TRUE(wait.start < ends[1].second && ends[1].second < wait.end);
  EXPECT_LT(ends[0].second, ends[1].second);
}

TEST_F(Trace, GivesWorkTheTimeThatItTookOnTheDevice) {
  {
    Rig rig(options_);
    Must(rig.a->DoHostCallback([] { absl::SleepFor(absl::Milliseconds(20)); }));
  }
  const Slice callback = Parsed(path_).Named("host callback").at(0);
  EXPECT_GE(callback.end - callback.start, 19'000);
}

TEST_F(Trace, ShowsEachCommandOfACommandBufferAndNoneOfTheCheckers) {
  std::string b;
  {
    Rig rig({.check = true, .trace_file = path_});
    b = NameOf(*rig.b);
    const Ints x = rig.Zeros();
    const auto commands = Must(rig.executor->CreateCommandBuffer());
    Must(commands->AddLaunch(kAllThreads, *rig.increment, PackKernelArgs(x, x),
                             {Must(commands->AddFill(x, {}))}));
    Must(commands->Finalize());
    for (int i = 0; i < 2; ++i) Must(commands->Submit(*rig.b));
  }
  EXPECT_EQ(Parsed(path_).On(b),
            (Names{"fill", "increment", "fill", "increment"}));
}

TEST_F(Trace, CountsTheMemoryInUse) {
  {
    const auto executor = NewExecutor(options_);
    const DeviceMemoryBase first = Must(executor->Allocate(100));
    const DeviceMemoryBase second = Must(executor->Allocate(20));
    Must(executor->Deallocate(first));
    Must(executor->Deallocate(second));
  }
  const Parsed trace(path_);
  EXPECT_EQ(trace.counters.at("memory in use"),
            (std::vector<uint64_t>{100, 120, 20, 0}));
  EXPECT_GE(trace.counters.at("memory reserved").front(), 120);
  EXPECT_EQ(trace.counters.at("memory reserved").back(), 0);
}

constexpr std::string_view kOddName = "a\"},{\"b\\\n\t</script>\xC3\xA9\xFF";

struct OddKernel : internal::ForwardingKernel {
  using ForwardingKernel::ForwardingKernel;
  const std::string& name() const override { return odd; }
  const std::string odd{kOddName};
};

// Each load goes through the disk cache, as a compile does.
struct CompilingExecutor : internal::ExecutorWith<OddKernel> {
  using ExecutorWith::ExecutorWith;

  absl::StatusOr<std::unique_ptr<internal::ModuleInterface>> LoadImage(
      const internal::Image& image, size_t part) override {
    Must(internal::CompileThroughCache(
        image, {"a test's compiler"}, [] { return "code"; },
        [](std::string_view) { return absl::OkStatus(); }));
    return ExecutorWith::LoadImage(image, part);
  }
};

TEST_F(Trace, ShowsCompilesAndCacheHitsAndKeepsNamesAsText) {
  const std::string cache = path_ + ".cache";
  std::filesystem::remove_all(cache);
  setenv("STREAMEXEC_CACHE_DIR", cache.c_str(), 1);
  const auto before = internal::DiskCache::GetStatistics();
  Platform platform(internal::MakeLayer<CompilingExecutor>(
      Must(SelectExecutor())->GetPlatform()->implementation(), "\"odd\""));
  for (int i = 0; i < 2; ++i) {
    const auto executor = Must(platform.CreateExecutor(0, options_));
    Must(executor->LoadModule(Kernels()));
    const auto kernel = Must(executor->GetKernel(
        Must(executor->LoadModule(Kernels())), "count_down"));
    Must(Must(executor->CreateStream())
             ->Launch(kOneThread, *kernel, Must(executor->Allocate(4))));
  }
  const Parsed trace(path_);
  EXPECT_TRUE(trace.groups.at(0).starts_with("\"odd\":0, "));
  EXPECT_EQ(trace.Named("load module").size(), 2);
  // The layer makes one of each, and a backend that compiles makes more.
  const auto after = internal::DiskCache::GetStatistics();
  ASSERT_TRUE(after.compiles > before.compiles && after.hits > before.hits);
  EXPECT_EQ(trace.Named("compile").size(), after.compiles - before.compiles);
  EXPECT_EQ(trace.Named("disk cache hit").size(), after.hits - before.hits);
  EXPECT_EQ(trace.Named("module cache hit").size(), 2);
  const std::string repaired =
      std::string(kOddName.substr(0, kOddName.size() - 1)) + "\uFFFD";
  EXPECT_EQ(trace.Named(repaired).size(), 2);
}

TEST_F(Trace, ExecutorsShareAFileUnderAnyOfItsNames) {
  std::ofstream(path_) << std::string(1 << 20, 'x');
  {
    Rig first(options_);
    Rig second({.trace_file = testing::TempDir() + "./" +
                              std::filesystem::path(path_).filename().c_str()});
    const Ints x = first.Zeros();
    for (int i = 0; i < 1000; ++i) Must(first.Increment(*first.a, x, x));
    Must(second.a->WaitFor(*first.a));
    EXPECT_FALSE(Parsed(path_).groups.empty()) << "it is whole while it grows";
  }
  const Parsed trace(path_);
  EXPECT_EQ(trace.groups.size(), 2);
  EXPECT_EQ(trace.Named("increment").size(), 1000);
  EXPECT_EQ(trace.arrows.size(), 1);
}

TEST_F(Trace, IsCompleteAtExitWithWorkInFlight) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    setenv("STREAMEXEC_TRACE", path_.c_str(), 1);
    StreamExecutor* executor = Must(SelectExecutor());
    const auto stream = Must(executor->CreateStream());
    const DeviceMemoryBase memory = Must(executor->Allocate(4));
    Must(
        stream->DoHostCallback([] { absl::SleepFor(absl::Milliseconds(50)); }));
    Must(stream->MemZero(memory));
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(Parsed(path_).Named("fill").size(), 1);
}

TEST_F(Trace, APathThatCannotBeWrittenIsRefused) {
  mkfifo(path_.c_str(), 0600);
  Platform* platform = Must(SelectExecutor())->GetPlatform();
  for (const std::string& path :
       {path_, testing::TempDir(), testing::TempDir() + "no/such/folder"}) {
    const absl::Status status =
        platform->CreateExecutor(0, {.trace_file = path}).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    EXPECT_NE(status.message().find(path), std::string::npos) << status;
  }
}

}  // namespace
}  // namespace stream_executor::inline v1::layers_test
