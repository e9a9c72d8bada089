// Compilers' plans through an Executable, beside the same launches on the bare
// driver. A sample is 20 runs and one wait.

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stream_executor/benchmarks/cuda/bare_plan.h"
#include "stream_executor/benchmarks/cuda/sections.h"
#include "stream_executor/benchmarks/measure/measure.h"
#include "stream_executor/tools/plan/loaded_plan.h"

namespace stream_executor::inline v1::measure {
namespace {

using tools::LoadedPlan;
using tools::Plan;

Plan GivenPlan(std::string_view name) {
  return Must(plans::ReadPlan(absl::StrCat("tests/plans/", name)));
}

double Time(LoadedPlan& plan) {
  return SecondsEach(
      kRunsInSample, [&] { Must(plan.Run()); }, [&] { Must(plan.Wait()); });
}

// Every second run is on `other`.
double TimeInTurn(LoadedPlan& plan, const BufferAllocations& other) {
  size_t run = 0;
  return SecondsEach(
      kRunsInSample,
      [&] {
        Must(plan.executable().Run(plan.stream(),
                                   ++run % 2 == 0 ? plan.buffers() : other));
      },
      [&] { Must(plan.Wait()); });
}

void MustBeRight(LoadedPlan& plan) {
  for (const LoadedPlan::Check& check : Must(plan.CheckExpectations())) {
    if (check.difference.differing != 0)
      Must(absl::InternalError("a plan gave a wrong result"));
  }
}

void MeasureUpdates(StreamExecutor& executor, std::string_view name) {
  const Plan plan = GivenPlan(name);
  LoadedPlan loaded = Must(LoadedPlan::Load(plan, executor));
  const LoadedPlan other = Must(LoadedPlan::Load(plan, executor));
  const BarePlan bare_plan(plan, loaded.buffers(), BareWay::kByDependency);
  const BarePlan bare_other(plan, other.buffers(), BareWay::kByDependency);
  const auto time_run = [&](const BufferAllocations& buffers) {
    const double seconds = SecondsEach(
        1, [&] { Must(loaded.executable().Run(loaded.stream(), buffers)); });
    Must(loaded.Wait());
    return seconds;
  };
  const auto [ours, bare] = Interleave(
      {.rounds = 101},
      [&] {
        return (time_run(other.buffers()) + time_run(loaded.buffers())) / 2;
      },
      [&] {
        return (bare_plan.TimeUpdates(bare_other) +
                bare_plan.TimeUpdates(bare_plan)) /
               2;
      });
  Report({.work = "The host's time for such a run",
          .ours = ours,
          .beside = "updating each node of the same graph on the bare driver",
          .baseline = bare});
}

void MeasureReplay(StreamExecutor& executor, std::string_view name,
                   double at_most, std::optional<double> at_most_with_overlap) {
  const Plan plan = GivenPlan(name);
  LoadedPlan plain = Must(LoadedPlan::Load(plan, executor));
  LoadedPlan overlapped =
      Must(LoadedPlan::Load(plan, executor, {.overlap = true}));
  LoadedPlan doubled =
      Must(LoadedPlan::Load(plan, executor, {.recordings_per_stream = 2}));
  const LoadedPlan other = Must(LoadedPlan::Load(plan, executor));
  const BarePlan bare_plan(plan, other.buffers());
  BufferAllocations other_ends = other.buffers();
  for (const BufferAllocation& allocation : plain.executable().allocations()) {
    if (!plan.buffers[allocation.index()].type)  // Scratch memory has no type.
      other_ends.Bind(allocation,
                      plain.buffers().GetDeviceAddress(allocation.index()));
  }
  const auto [ours, with_overlap, rebound, all_rebound, in_turn, bare] =
      Interleave(
          {.rounds = 41}, [&] { return Time(plain); },
          [&] { return Time(overlapped); },
          [&] { return TimeInTurn(plain, other_ends); },
          [&] { return TimeInTurn(plain, other.buffers()); },
          [&] { return TimeInTurn(doubled, other.buffers()); },
          [&] { return bare_plan.TimeGraph(); });
  MustBeRight(plain);
  MustBeRight(doubled);
  MustBeRight(overlapped);
  const std::string beside = "a bare graph in program order";
  Report({.work = absl::StrCat(name, ", replayed"),
          .ours = ours,
          .beside = beside,
          .baseline = bare,
          .at_most = at_most});
  Report({.work = absl::StrCat(name, " with overlap"),
          .ours = with_overlap,
          .beside = beside,
          .baseline = bare,
          .at_most = at_most_with_overlap});
  Report({.work = absl::StrCat(name, " with other inputs and outputs each run"),
          .ours = rebound,
          .beside = "the same buffers",
          .baseline = ours,
          .at_most = 1.15});
  Report({.work = absl::StrCat(name, " with other scratch memory too"),
          .ours = all_rebound,
          .beside = "the same buffers",
          .baseline = ours,
          .at_most = 1.15});
  Report({.work = "The same with two recordings",
          .ours = in_turn,
          .beside = "the same buffers",
          .baseline = ours,
          .at_most = 1.15});
}

// Puts each temporary in the slot that was freed last, as XLA does by default,
// and declares it with Overwrite. Each fills a slot.
Plan WithBufferReuse(Plan plan, bool in_scratch) {
  const auto temp =
      std::ranges::find(plan.buffers, "temp", &Plan::Buffer::name);
  const BufferAllocation slots(temp - plan.buffers.begin(), temp->size);
  temp->scratch = in_scratch;
  std::map<uint64_t, uint64_t> moved;  // Offsets of the values that are live.
  std::vector<uint64_t> freed;
  uint64_t top = 0;
  for (Plan::Step& step : plan.steps) {
    std::vector<uint64_t> read;
    for (Plan::Argument& argument :
         std::get<Plan::Launch>(step.action).arguments) {
      BufferUse& use = std::get<BufferUse>(argument);
      if (use.slice.index() != slots.index()) continue;
      const uint64_t offset = use.slice.offset();
      if (use.access == MemoryAccess::kRead) {
        read.push_back(moved.at(offset));
      } else {
        if (freed.empty())
          freed.push_back(std::exchange(top, top + use.slice.size()));
        moved[offset] = freed.back();
        freed.pop_back();
        use.overwrites = true;
      }
      use.slice = {slots, moved.at(offset), use.slice.size()};
    }
    freed.insert(freed.end(), read.begin(), read.end());
  }
  return plan;
}

void MeasureReuse(StreamExecutor& executor) {
  const Plan given = GivenPlan("xla_ensemble");
  const Plan plan = WithBufferReuse(given, /*in_scratch=*/true);
  const Plan bound = WithBufferReuse(given, /*in_scratch=*/false);
  LoadedPlan callers = Must(LoadedPlan::Load(bound, executor));
  LoadedPlan moved = Must(LoadedPlan::Load(plan, executor));
  LoadedPlan tight =
      Must(LoadedPlan::Load(plan, executor, {.extra_memory = 0}));
  const LoadedPlan other = Must(LoadedPlan::Load(given, executor));
  const BarePlan bare_plan(given, other.buffers());
  const auto [ours, in_callers, no_extra, bare] = Interleave(
      {.rounds = 41}, [&] { return Time(moved); },
      [&] { return Time(callers); }, [&] { return Time(tight); },
      [&] { return bare_plan.TimeGraph(); });
  MustBeRight(moved);
  MustBeRight(callers);
  MustBeRight(tight);
  Report({.work = "xla_ensemble with buffer reuse, declared with overwrite",
          .ours = ours,
          .beside = "a bare graph in program order",
          .baseline = bare,
          .at_most = 0.25});
  Report({.work = "The same in a caller's buffer, not scratch",
          .ours = in_callers,
          .beside = "a bare graph in program order",
          .baseline = bare,
          .at_most = 0.25});
  Report({.work = "In scratch with no extra memory",
          .ours = no_extra,
          .beside = "a bare graph in program order",
          .baseline = bare});
}

// A kernel that is loaded already, as a library would launch it.
class LibraryCall final : public Thunk {
 public:
  explicit LibraryCall(KernelThunk launch)
      : Thunk(kCustom, ""), launch_(std::move(launch)) {}

  Uses uses() const override {
    Uses uses = launch_.uses();
    uses.modules.clear();
    uses.capturable = true;
    uses.workspace_bytes = 4 << 20;
    return uses;
  }
  absl::Status Initialize(const InitializeParams& params) override {
    return launch_.Initialize(params);
  }
  absl::Status ExecuteOnStream(const ExecuteParams& params) override {
    return launch_.ExecuteOnStream(params);
  }

 private:
  KernelThunk launch_;
};

// Every second kernel of the plan is a captured call, with a workspace.
std::unique_ptr<Executable> WithLibraryCalls(const Plan& plan,
                                             const LoadedPlan& library,
                                             const ExecutableOptions& options) {
  ExecutableSpec spec;
  for (const Plan::Module& module : plan.modules)
    spec.AddModule(module.name, module.spec);
  for (const Plan::Buffer& buffer : plan.buffers)
    spec.AddAllocation(buffer.name, buffer.size);
  for (const Plan::Step& step : plan.steps) {
    const auto& launch = std::get<Plan::Launch>(step.action);
    std::vector<KernelArgument> arguments;
    for (const Plan::Argument& argument : launch.arguments)
      arguments.emplace_back(std::get<BufferUse>(argument));
    if (spec.thunks.size() % 2 == 0) {
      const auto& own = static_cast<const KernelThunk&>(
          library.executable().thunks()[spec.thunks.size()]);
      spec.thunks.Add(LibraryCall(
          {*own.kernel(*library.stream().parent()), launch.dims, arguments}));
    } else {
      spec.thunks.Add(
          KernelThunk(launch.module, launch.kernel, launch.dims, arguments));
    }
  }
  return Must(Executable::Create(std::move(spec), options));
}

void MeasureLibraryCalls(StreamExecutor& executor, std::string_view name) {
  const Plan plan = GivenPlan(name);
  LoadedPlan loaded = Must(LoadedPlan::Load(plan, executor));
  const auto plain = WithLibraryCalls(plan, loaded, {});
  const auto overlapped = WithLibraryCalls(plan, loaded, {.overlap = true});
  const auto time = [&](Executable& executable) {
    return SecondsEach(
        kRunsInSample,
        [&] { Must(executable.Run(loaded.stream(), loaded.buffers())); },
        [&] { Must(loaded.Wait()); });
  };
  time(*overlapped);
  MustBeRight(loaded);
  const auto [ours, with_overlap, kernels] = Interleave(
      {.rounds = 41}, [&] { return time(*plain); },
      [&] { return time(*overlapped); }, [&] { return Time(loaded); });
  Report(
      {.work = absl::StrCat(name, " with half its kernels as captured calls"),
       .ours = ours,
       .beside = "kernel thunks",
       .baseline = kernels,
       .at_most = 1.03});
  Report({.work = "The same with overlap",
          .ours = with_overlap,
          .beside = "kernel thunks",
          .baseline = kernels,
          .at_most = 1.03});
}

void MeasureTuning(StreamExecutor& executor,
                   const std::filesystem::path& folder) {
  const Plan plan = Must(plans::ReadPlan(folder));
  LoadedPlan plain = Must(LoadedPlan::Load(plan, executor));
  LoadedPlan overlapped =
      Must(LoadedPlan::Load(plan, executor, {.overlap = true}));
  LoadedPlan tuned = Must(LoadedPlan::Load(plan, executor, {.tune = true}));
  // All run on the same buffers.
  BufferAllocations buffers;
  for (const BufferAllocation& allocation : plain.executable().allocations()) {
    if (plain.executable().KindOf(allocation) == BufferKind::kBound)
      buffers.Bind(allocation,
                   plain.buffers().GetDeviceAddress(allocation.index()));
  }
  const auto time = [&](LoadedPlan& loaded) {
    return SecondsEach(
        kRunsInSample,
        [&] { Must(loaded.executable().Run(plain.stream(), buffers)); },
        [&] { Must(plain.Wait()); });
  };
  do {
    time(tuned);
  } while (!Must(tuned.executable().GetTuning(executor)).done);
  MustBeRight(plain);
  const auto bare = [&](BareWay way) {
    return [graph = std::make_shared<BarePlan>(plan, plain.buffers(), way)] {
      return graph->TimeGraph();
    };
  };
  const auto times = Interleave(
      {.rounds = plan.steps.size() < 10 ? size_t{201} : 7},
      bare(BareWay::kInOrder), bare(BareWay::kByDependency),
      bare(BareWay::kEarly), bare(BareWay::kLate), bare(BareWay::kSunk),
      [&] { return time(tuned); }, [&] { return time(overlapped); },
      [&] { return Time(plain); });
  constexpr std::array kColumns = {"in order", "by dependency", "early overlap",
                                   "late overlap", "sunk overlap"};
  const auto* best =
      std::min_element(times.begin(), times.begin() + kColumns.size());
  const double ours = times[5];
  const double with_overlap = times[6];
  const double by_dependency = times[7];
  Report({.work =
              absl::StrCat(folder.filename().string(), ", tuned to run ",
                           Must(tuned.executable().GetTuning(executor)).chosen),
          .ours = ours,
          .beside = absl::StrCat("the best bare graph: ",
                                 kColumns[best - times.begin()]),
          .baseline = *best,
          .at_most = 1.03});
  Report({.work = "The same with overlap, not tuned",
          .ours = with_overlap,
          .beside = "no overlap",
          .baseline = by_dependency,
          .at_most = 1.03});
}

}  // namespace

void MeasureScratch(StreamExecutor& executor) {
  MeasureReuse(executor);
  MeasureLibraryCalls(executor, "xla_heat");
  MeasureLibraryCalls(executor, "xla_ensemble");
}

void MeasureTuning(StreamExecutor& executor) {
  std::vector<std::filesystem::path> folders;
  for (const auto& entry : std::filesystem::directory_iterator("tests/plans")) {
    if (entry.is_directory()) folders.push_back(entry.path());
  }
  std::ranges::sort(folders);
  for (const auto& folder : folders) MeasureTuning(executor, folder);
}

void MeasureReplays(StreamExecutor& executor) {
  MeasureReplay(executor, "xla_heat", 1.03, 0.72);
  MeasureReplay(executor, "xla_ensemble", 0.25, std::nullopt);
  MeasureUpdates(executor, "xla_ensemble");
}

void MeasureShortPlans(StreamExecutor& executor) {
  for (const size_t kernels : {1, 2, 3}) {
    Plan plan = GivenPlan("xla_heat");
    plan.steps.erase(plan.steps.begin() + kernels, plan.steps.end());
    LoadedPlan loaded = Must(LoadedPlan::Load(plan, executor));
    const BarePlan bare_plan(plan, loaded.buffers());
    const LoadedPlan other = Must(LoadedPlan::Load(plan, executor));
    const auto [ours, rebound, launches, graph] = Interleave(
        {.rounds = 501}, [&] { return Time(loaded); },
        [&] { return TimeInTurn(loaded, other.buffers()); },
        [&] { return bare_plan.TimeLaunches(); },
        [&] { return bare_plan.TimeGraph(); });
    Report({.work = absl::StrCat("A plan of ", kernels,
                                 kernels == 1 ? " kernel" : " kernels"),
            .ours = ours,
            .beside = launches < graph ? "bare launches, which beat a graph"
                                       : "a bare graph, which beats launches",
            .baseline = std::min(launches, graph),
            .at_most = 1.05});
    Report({.work = "The same with other buffers each run",
            .ours = rebound,
            .beside = "bare launches",
            .baseline = launches});
  }
}

}  // namespace stream_executor::inline v1::measure
