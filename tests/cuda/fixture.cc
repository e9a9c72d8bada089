#include "stream_executor/tests/cuda/fixture.h"

#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "stream_executor/tests/cuda/portable.h"

namespace stream_executor::inline v1::cuda {

testing::AssertionResult Fails(const absl::Status& status,
                               absl::StatusCode code,
                               std::initializer_list<std::string_view> words) {
  bool matches = status.code() == code;
  for (const std::string_view word : words)
    matches = matches && status.message().find(word) != std::string_view::npos;
  return testing::AssertionResult(matches) << status.ToString();
}

void RunAndExit(absl::FunctionRef<void()> body) {
  try {
    body();
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  // The parent shows only the standard error.
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int i = 0; i < result.total_part_count(); ++i) {
    const testing::TestPartResult& part = result.GetTestPartResult(i);
    std::fprintf(stderr, "line %d: %s\n", part.line_number(), part.message());
  }
  std::exit(result.Failed() ? EXIT_FAILURE : EXIT_SUCCESS);
}

Platform& Cuda() {
  return *Must(PluginRegistry::Global().PlatformWithName("cuda"));
}

std::string Ptx(std::string_view version, std::string_view target,
                std::string_view name, std::string_view body) {
  return absl::StrCat(".version ", version, "\n.target ", target,
                      "\n.address_size 64\n.visible .entry ", name, "()\n{\n",
                      body, "\nret;\n}\n");
}

LaunchDimensions Over(uint64_t count) {
  const uint64_t threads = count % 64 == 0 ? 64 : 1;
  return {.threads = ThreadDim(threads), .blocks = BlockDim(count / threads)};
}

Rig::Rig(int ordinal)
    : executor(Must(Cuda().CreateExecutor(ordinal))),
      stream(Must(executor->CreateStream())),
      native(*Must(OpenCudaDriver()),
             static_cast<CUcontext>(Must(executor->native_handle()))) {}

Rig::~Rig() = default;

Ints Rig::Upload(const Values& values) {
  const Ints memory = *memory_.emplace_back(
      executor.get(), Must(executor->AllocateArray<int>(values.size())));
  Must(stream->MemcpyH2D(absl::MakeConstSpan(values), memory));
  Must(stream->BlockHostUntilDone());
  return memory;
}

Kernel& Rig::GetKernel(std::string_view name) {
  return GetKernel(PortableKernels(), name);
}

Kernel& Rig::GetKernel(const MultiModuleLoaderSpec& spec,
                       std::string_view name) {
  const ScopedModuleHandle module(executor.get(),
                                  Must(executor->LoadModule(spec)));
  return *kernels_.emplace_back(Must(executor->GetKernel(module.get(), name)));
}

Values Rig::Read(const DeviceMemoryBase& memory) {
  Values values(memory.size() / sizeof(int));
  Must(stream->MemcpyD2H(memory, absl::MakeSpan(values)));
  Must(stream->BlockHostUntilDone());
  return values;
}

absl::StatusOr<std::string> Rig::Chosen(const MultiModuleLoaderSpec& spec) {
  const absl::StatusOr<ModuleHandle> handle = executor->LoadModule(spec);
  if (!handle.ok()) return handle.status();
  const ScopedModuleHandle module(executor.get(), *handle);
  return Must(executor->GetModuleInfo(*handle)).chosen;
}

namespace {

KernelThunk Affine(ModuleId module, const BufferAllocation& x, int a, int b) {
  return KernelThunk(module, "affine", kOneThread, {Write(x), a, b});
}

}  // namespace

std::unique_ptr<Executable> TwoChains(const ExecutableOptions& options) {
  ExecutableSpec spec;
  const ModuleId module = spec.AddModule("portable", PortableKernels());
  const BufferAllocation x = spec.AddAllocation("x", sizeof(int));
  const BufferAllocation y = spec.AddAllocation("y", sizeof(int));
  spec.thunks.Add(Affine(module, x, 2, 1));
  spec.thunks.Add(Affine(module, y, 2, 1));
  spec.thunks.Add(Affine(module, x, 3, 2));
  spec.thunks.Add(Affine(module, y, 5, 4));
  return Must(Executable::Create(std::move(spec), options));
}

std::unique_ptr<Executable> LoopThenBranch() {
  ExecutableSpec spec;
  const ModuleId module = spec.AddModule("portable", PortableKernels());
  const BufferAllocation turns = spec.AddAllocation("turns", sizeof(int));
  const BufferAllocation x = spec.AddAllocation("x", sizeof(int));
  const BufferAllocation choice = spec.AddAllocation("choice", sizeof(int));
  ThunkSequence turn;
  turn.Add(Affine(module, turns, 1, -1));
  turn.Add(Affine(module, x, 2, 0));
  spec.thunks.Add(WhileThunk(turns, std::move(turn)));
  ThunkSequence if_set;
  if_set.Add(Affine(module, x, 1, 1));
  ThunkSequence otherwise;
  otherwise.Add(Affine(module, x, 1, 100));
  spec.thunks.Add(
      ConditionalThunk(choice, std::move(if_set), std::move(otherwise)));
  return Must(Executable::Create(std::move(spec)));
}

}  // namespace stream_executor::inline v1::cuda
