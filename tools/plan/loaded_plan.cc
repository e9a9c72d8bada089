#include "stream_executor/tools/plan/loaded_plan.h"

#include <utility>
#include <variant>

#include "absl/container/flat_hash_set.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/tools/plan/argument_types.h"
#include "stream_executor/tools/with_context.h"

namespace stream_executor::inline v1::tools {
namespace {

ThunkSequence MakeThunks(const std::vector<Plan::Step>& steps);

std::unique_ptr<Thunk> MakeThunk(const Plan::Launch& launch) {
  std::vector<KernelArgument> arguments;
  arguments.reserve(launch.arguments.size());
  for (const Plan::Argument& argument : launch.arguments) {
    std::visit([&](const auto& value) { arguments.emplace_back(value); },
               argument);
  }
  auto thunk = std::make_unique<KernelThunk>(launch.module, launch.kernel,
                                             launch.dims, std::move(arguments));
  thunk->SetScalarDimensions(launch.scalar_dims);
  return thunk;
}

std::unique_ptr<Thunk> MakeThunk(const Plan::Copy& copy) {
  return std::make_unique<CopyThunk>(copy.source, copy.destination);
}

std::unique_ptr<Thunk> MakeThunk(const Plan::Fill& fill) {
  return std::make_unique<FillThunk>(fill.destination, fill.pattern);
}

std::unique_ptr<Thunk> MakeThunk(const Plan::Control& control) {
  if (control.repeats)
    return std::make_unique<WhileThunk>(control.flag, MakeThunks(control.body));
  return std::make_unique<ConditionalThunk>(
      control.flag, MakeThunks(control.body), MakeThunks(control.else_body));
}

std::string_view Title(const Plan::Step& step) {
  if (const auto* launch = std::get_if<Plan::Launch>(&step.action))
    return launch->kernel;
  if (const auto* control = std::get_if<Plan::Control>(&step.action))
    return control->repeats ? "while" : "if";
  return std::holds_alternative<Plan::Copy>(step.action) ? "copy" : "fill";
}

ThunkSequence MakeThunks(const std::vector<Plan::Step>& steps) {
  ThunkSequence thunks;
  for (const Plan::Step& step : steps) {
    std::unique_ptr<Thunk> thunk = std::visit(
        [](const auto& action) { return MakeThunk(action); }, step.action);
    thunk->set_label(absl::StrCat(step.place, " (", Title(step), ")"));
    thunks.Add(std::move(thunk));
  }
  return thunks;
}

// `thunks` were made of `steps`.
absl::Status CheckLaunches(const Plan& plan,
                           const std::vector<Plan::Step>& steps,
                           const ThunkSequence& thunks,
                           StreamExecutor& executor,
                           absl::flat_hash_set<const Kernel*>& warned) {
  for (size_t i = 0; i < steps.size(); ++i) {
    if (const auto* launch = std::get_if<Plan::Launch>(&steps[i].action)) {
      const Kernel* kernel =
          static_cast<const KernelThunk&>(thunks[i]).kernel(executor);
      const absl::StatusOr<std::string> warning =
          CheckArgumentTypes(plan, *launch, *kernel);
      SE_RETURN_IF_ERROR(WithContext(steps[i].place, warning.status()));
      LOG_IF(WARNING, !warning->empty() && warned.insert(kernel).second)
          << steps[i].place << ": " << *warning;
    } else if (const auto* control =
                   std::get_if<Plan::Control>(&steps[i].action)) {
      const auto& thunk = static_cast<const internal::ControlThunk&>(thunks[i]);
      SE_RETURN_IF_ERROR(
          CheckLaunches(plan, control->body, thunk.body(), executor, warned));
      SE_RETURN_IF_ERROR(CheckLaunches(plan, control->else_body,
                                       thunk.else_body(), executor, warned));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> MakeExecutable(
    const Plan& plan, const ExecutableOptions& options) {
  ExecutableSpec spec;
  for (const Plan::Module& module : plan.modules)
    spec.AddModule(module.name, module.spec);
  for (const Plan::Buffer& buffer : plan.buffers) {
    if (buffer.symbol) {
      SymbolSpec symbol = *buffer.symbol;
      symbol.contents = buffer.initial;
      spec.AddSymbol(buffer.name, std::move(symbol));
    } else {
      spec.AddAllocation(buffer.name, buffer.size);
    }
  }
  for (const Plan::NamedScalar& scalar : plan.scalars)
    spec.AddScalar(scalar.name, scalar.value);
  spec.thunks = MakeThunks(plan.steps);
  return Executable::Create(std::move(spec), options);
}

absl::StatusOr<LoadedPlan> LoadedPlan::Load(const Plan& plan,
                                            StreamExecutor& executor,
                                            const ExecutableOptions& options) {
  LoadedPlan loaded(plan);
  SE_ASSIGN_OR_RETURN(loaded.executable_, MakeExecutable(plan, options));
  SE_ASSIGN_OR_RETURN(loaded.buffers_,
                      loaded.executable_->AllocateBuffers(executor));
  absl::flat_hash_set<const Kernel*> warned;
  SE_RETURN_IF_ERROR(CheckLaunches(
      plan, plan.steps, loaded.executable_->thunks(), executor, warned));
  SE_ASSIGN_OR_RETURN(loaded.stream_, executor.CreateStream());
  for (size_t i = 0; i < plan.buffers.size(); ++i)
    SE_RETURN_IF_ERROR(loaded.SetFirstContents(i));
  SE_RETURN_IF_ERROR(loaded.Wait());
  return loaded;
}

absl::StatusOr<DeviceMemoryBase> LoadedPlan::Memory(size_t index) const {
  const Plan::Buffer& buffer = plan_->buffers[index];
  const DeviceMemoryBase memory = buffers_.GetDeviceAddress(index);
  if (!buffer.symbol) return memory.ByteSlice(0, buffer.size);
  if (buffer.size == BufferAllocation::kRest || buffer.size == memory.size())
    return memory;
  return absl::InvalidArgumentError(absl::StrCat(
      "buffers.", buffer.name, ": it is declared with ", buffer.size,
      " bytes, but symbol '", buffer.symbol->symbol, "' has ", memory.size()));
}

absl::Status LoadedPlan::SetFirstContents(size_t index) {
  const Plan::Buffer& buffer = plan_->buffers[index];
  SE_ASSIGN_OR_RETURN(const DeviceMemoryBase memory, Memory(index));
  if (buffer.symbol) return absl::OkStatus();
  if (!buffer.initial) return stream_->MemZero(memory);
  return stream_->MemcpyH2D(buffer.initial->data(), memory, buffer.size);
}

absl::StatusOr<std::string> LoadedPlan::ReadBytes(
    const DeviceMemoryBase& memory) {
  std::string bytes(memory.size(), '\0');
  SE_RETURN_IF_ERROR(stream_->MemcpyD2H(memory, bytes.data(), bytes.size()));
  SE_RETURN_IF_ERROR(Wait());
  return bytes;
}

absl::StatusOr<Array> LoadedPlan::ReadBuffer(size_t index) {
  SE_ASSIGN_OR_RETURN(const DeviceMemoryBase memory, Memory(index));
  SE_ASSIGN_OR_RETURN(std::string bytes, ReadBytes(memory));
  return Array{
      plan_->buffers[index].type.value_or(ArrayType{kUint8, {memory.size()}}),
      std::move(bytes)};
}

absl::StatusOr<std::vector<LoadedPlan::Check>> LoadedPlan::CheckExpectations() {
  std::vector<Check> checks;
  for (size_t i = 0; i < plan_->buffers.size(); ++i) {
    const Plan::Buffer& buffer = plan_->buffers[i];
    if (!buffer.expected) continue;
    SE_ASSIGN_OR_RETURN(const Array result, ReadBuffer(i));
    checks.push_back({i, Compare(result.type.dtype, result.bytes,
                                 *buffer.expected, buffer.tolerance)});
  }
  return checks;
}

}  // namespace stream_executor::inline v1::tools
