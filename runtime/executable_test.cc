// What the conformance suite can't see: the heap, and values on their own.

#include "stream_executor/runtime/executable.h"

#include <cstdlib>
#include <new>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "stream_executor/conformance/kernels/stateless.h"

namespace {
thread_local size_t heap_allocations = 0;
}  // namespace

void* operator new(size_t size) {
  ++heap_allocations;
  if (void* memory = std::malloc(size == 0 ? 1 : size)) return memory;
  throw std::bad_alloc();
}
void* operator new(size_t size, const std::nothrow_t&) noexcept {
  ++heap_allocations;
  return std::malloc(size == 0 ? 1 : size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace stream_executor {
namespace {

class Idle : public Thunk {
 public:
  Idle() : Thunk(kCustom, "idle") {}
  Uses uses() const override { return {}; }
  absl::Status ExecuteOnStream(const ExecuteParams&) override {
    return absl::OkStatus();
  }
};

// Every kind of thunk and argument, over buffers x, y and flag.
std::unique_ptr<Executable> Everything(const ExecutableOptions& options) {
  ExecutableSpec spec;
  const ModuleId module = spec.AddModule("", conformance::StatelessKernels());
  const BufferAllocation x = spec.AddAllocation("x", 64);
  const BufferAllocation y = spec.AddAllocation("y", 64);
  const BufferAllocation flag = spec.AddAllocation("flag", 4);
  const Scalar n = spec.AddScalar("n", 0);
  const ComputedArgument large = {
      .size = 3600, .scalars = {n}, .compute = [](auto&, auto) {
        return absl::OkStatus();
      }};
  std::vector<KernelArgument> many(19, n);
  many[0] = Write(y);
  ThunkSequence body;
  body.Add(KernelThunk(module, "affine", {}, {Write(flag), 1, -1}));

  spec.thunks.Add(FillThunk(BufferAllocation::Slice(x).At(n, 24, 8), 1.5));
  spec.thunks.Add(CopyThunk(x, y));
  spec.thunks.Add(Idle());
  spec.thunks.Add(KernelThunk(module, "large_struct", {}, {large, Write(x)}));
  spec.thunks.Add(KernelThunk(module, "many_arguments", {}, many));
  spec.thunks.Add(KernelThunk(module, "set", {}, {Write(flag), n}));
  spec.thunks.Add(WhileThunk(flag, std::move(body)));
  return Executable::Create(std::move(spec), options).value();
}

TEST(Executable, AllocatesNothingAfterAStreamsFirstRun) {
  StreamExecutor& executor = *SelectExecutor("host").value();
  const auto executable = Everything({});
  const BufferAllocations buffers[] = {
      executable->AllocateBuffers(executor).value(),
      executable->AllocateBuffers(executor).value()};
  const auto stream = executor.CreateStream().value();
  RunScalars scalars;
  for (int run = 0; run < 200; ++run) {
    const size_t before = heap_allocations;
    scalars.Set({0}, run % 3);
    ASSERT_TRUE(
        executable->Run(*stream, buffers[run % 2], {.scalars = &scalars}).ok());
    ASSERT_EQ(heap_allocations != before, run == 0) << "in run " << run;
    ASSERT_TRUE(stream->BlockHostUntilDone().ok());
  }
}

TEST(Executable, DropsTheCommandBuffersOfDestroyedStreams) {
  StreamExecutor& executor = *SelectExecutor("host").value();
  const auto executable = Everything({});
  const BufferAllocations buffers =
      executable->AllocateBuffers(executor).value();
  const auto references_after_a_run = [&] {
    EXPECT_TRUE(
        executable->Run(*executor.CreateStream().value(), buffers).ok());
    return executor.GetModuleStatistics().references;
  };
  const uint64_t references = references_after_a_run();
  for (int i = 0; i < 3; ++i) EXPECT_EQ(references_after_a_run(), references);
  EXPECT_EQ(executable->GetStatistics().runs, 4);
}

TEST(Executable, IsRefusedInAHostCallback) {
  StreamExecutor& executor = *SelectExecutor("host").value();
  const auto executable = Everything({.in_order = true});
  const BufferAllocations buffers =
      executable->AllocateBuffers(executor).value();
  const auto stream = executor.CreateStream().value();
  ASSERT_TRUE(stream
                  ->DoHostCallbackWithStatus(
                      [&] { return executable->Run(*stream, buffers); })
                  .ok());
  // This run holds the stream's lock while it waits to read its flag.
  EXPECT_TRUE(executable->Run(*stream, buffers).ok());
  EXPECT_TRUE(absl::IsFailedPrecondition(stream->BlockHostUntilDone()));
}

TEST(Executable, RefusesBodiesThatNestTooDeeply) {
  for (const int depth : {100, 101}) {
    ExecutableSpec spec;
    const BufferAllocation flag = spec.AddAllocation("flag", 4);
    for (int i = 0; i < depth; ++i) {
      ConditionalThunk branch(flag, std::exchange(spec.thunks, {}));
      spec.thunks.Add(std::move(branch));
    }
    EXPECT_EQ(Executable::Create(std::move(spec)).ok(), depth == 100);
  }
}

std::string Converted(ScalarValue to, const ScalarValue& from) {
  return to.ConvertFrom(from).ok() ? to.ToString() : "refused";
}

TEST(ScalarValue, ConvertsOnlyWhatFits) {
  EXPECT_EQ(Converted(int8_t{}, -128), "i8 -128");
  EXPECT_EQ(Converted(int8_t{}, -129), "refused");
  EXPECT_EQ(Converted(int8_t{}, uint8_t{128}), "refused");
  EXPECT_EQ(Converted(int64_t{}, int8_t{-1}), "i64 -1");
  EXPECT_EQ(Converted(int64_t{}, UINT64_MAX / 2), "i64 9223372036854775807");
  EXPECT_EQ(Converted(int64_t{}, UINT64_MAX / 2 + 1), "refused");
  EXPECT_EQ(Converted(uint64_t{}, -1), "refused");
  EXPECT_EQ(Converted(0, 1.0), "refused");
  EXPECT_EQ(Converted(0.0f, -3), "f32 -3");
  EXPECT_EQ(Converted(0.0, 0.5f), "f64 0.5");
  EXPECT_EQ(Converted(ScalarValue::FromBytes("ab", 2), uint16_t{0x1ff}),
            "hex ff01");
  EXPECT_EQ(Converted(ScalarValue::FromBytes("ab", 2), 0), "refused");
}

TEST(DependencyGraph, KeepsLabelsAsTextInGraphviz) {
  Idle thunk;
  thunk.set_label("a\"];\\N &lt;\n");
  const DependencyGraph graph = {.nodes = {{.thunk = &thunk}}};
  EXPECT_NE(graph.ToGraphviz().find(R"(label="a\"];\\N &amp;lt;\n")"),
            std::string::npos);
}

}  // namespace
}  // namespace stream_executor
