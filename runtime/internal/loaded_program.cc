#include "stream_executor/runtime/internal/loaded_program.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/symbol_names.h"
#include "stream_executor/platform/internal/access.h"
#include "stream_executor/platform/source/options.h"
#include "stream_executor/runtime/internal/contents.h"
#include "stream_executor/runtime/internal/errors.h"
#include "stream_executor/runtime/internal/kernel_cache.h"
#include "stream_executor/runtime/kernel_thunk.h"

namespace stream_executor::inline v1::internal {

LoadedProgram::LoadedProgram(std::shared_ptr<const Program> program,
                             StreamExecutor& executor)
    : program_(std::move(program)),
      executor_(executor),
      owned_(program_->allocations().size()) {}

absl::StatusOr<std::shared_ptr<const LoadedProgram>> LoadedProgram::Load(
    std::shared_ptr<const Program> program, StreamExecutor& executor,
    bool overlap) {
  std::shared_ptr<LoadedProgram> loaded(
      new LoadedProgram(std::move(program), executor));
  const LoadOptions options = {.private_instance = true, .overlap = overlap};
  SE_RETURN_IF_ERROR(loaded->LoadModules(options));
  SE_RETURN_IF_ERROR(loaded->InstantiateTemplates(options));
  for (uint32_t i = 0; i < loaded->owned_.size(); ++i) {
    const BufferKind kind = loaded->program_->Declared(i).kind;
    if (kind != BufferKind::kConstant && kind != BufferKind::kSymbol) continue;
    SE_RETURN_IF_ERROR(WithContext(loaded->program_->DescribeAllocation(i),
                                   loaded->PlaceOwned(i)));
    SE_RETURN_IF_ERROR(
        loaded->program_->CheckSlicesOf(i, loaded->owned_[i].size()));
  }
  SE_RETURN_IF_ERROR(loaded->WriteContents());
  SE_RETURN_IF_ERROR(loaded->FindMutableModules());
  SE_RETURN_IF_ERROR(loaded->InitializeThunks());
  return loaded;
}

// A run with overlap needs its modules loaded with that option. A stateless
// module can be loaded again for that, but a stateful one would get separate
// globals.
bool LoadedProgram::Adopts(const DeclaredModule& module,
                           const LoadOptions& options) const {
  return module.executor == &executor_ &&
         !(options.overlap &&
           executor_.GetDeviceDescription().capabilities.kernel_overlap &&
           (*module.loaded)->interchangeable());
}

absl::Status LoadedProgram::LoadModules(const LoadOptions& options) {
  std::vector<MultiModuleLoaderSpec> specs;
  for (const DeclaredModule& module : program_->modules()) {
    if (!Adopts(module, options)) specs.push_back(module.spec);
  }
  const std::vector<absl::StatusOr<ModuleHandle>> handles =
      executor_.LoadModules(specs, options);
  auto next = handles.begin();
  absl::Status status;
  for (const DeclaredModule& module : program_->modules()) {
    if (Adopts(module, options)) {
      modules_.emplace_back(module.loaded->id(), &Access::State(executor_));
      continue;
    }
    status.Update(
        WithContext(program_->DescribeModule(modules_.size()), next->status()));
    modules_.push_back(next++->value_or(ModuleHandle()));
    own_loads_.emplace_back(&executor_, modules_.back());
  }
  return status;
}

// Loads a source module again, with all the template kernels that the thunks
// name. They then cost one compile, and share the module's globals.
absl::Status LoadedProgram::InstantiateTemplates(const LoadOptions& options) {
  std::map<uint32_t, std::set<std::string>> templates;  // By module.
  for (const Step& step : program_->steps()) {
    const auto* launch = dynamic_cast<const KernelThunk*>(step.command);
    if (launch != nullptr && absl::StrContains(launch->kernel_name(), '<'))
      templates[step.uses.modules[0].index].insert(launch->kernel_name());
  }
  for (auto& [index, names] : templates) {
    if (Adopts(program_->modules()[index], options)) continue;
    SE_ASSIGN_OR_RETURN(const ModuleInfo info,
                        executor_.GetModuleInfo(modules_[index]));
    if (info.format != image_format::kCudaSource &&
        info.format != image_format::kHipSource)
      continue;
    const images::SymbolIndex listed(info.kernels, "kernel");
    std::erase_if(names, [&](const std::string& name) {
      return !absl::IsNotFound(listed.Find(name).status());
    });
    if (names.empty()) continue;
    MultiModuleLoaderSpec spec = program_->modules()[index].spec;
    for (const std::string& name : names)
      spec.AddCompilerOption(absl::StrCat(kInstantiateOption, name));
    const absl::StatusOr<ModuleHandle> again =
        executor_.LoadModule(spec, options);
    SE_RETURN_IF_ERROR(
        WithContext(program_->DescribeModule(index), again.status()));
    *std::ranges::find(own_loads_, modules_[index], &ScopedModuleHandle::get) =
        ScopedModuleHandle(&executor_, *again);
    modules_[index] = *again;
  }
  return absl::OkStatus();
}

absl::Status LoadedProgram::PlaceOwned(uint32_t allocation) {
  DeviceMemoryBase& memory = owned_[allocation];
  const SymbolSpec* symbol = program_->Symbol(allocation);
  if (symbol == nullptr) {
    SE_ASSIGN_OR_RETURN(
        memory, executor_.Allocate(program_->allocations()[allocation].size()));
    constants_.emplace_back(&executor_, memory);
    return absl::OkStatus();
  }
  SE_ASSIGN_OR_RETURN(
      memory, executor_.GetUntypedSymbol(symbol->symbol,
                                         modules_[symbol->module.index]));
  if (!symbol->contents || symbol->contents->size() == memory.size())
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("symbol '", symbol->symbol, "' has ", memory.size(),
                   " bytes, but its contents have ", symbol->contents->size()));
}

absl::Status LoadedProgram::WriteContents() {
  std::unique_ptr<Stream> stream;
  for (uint32_t i = 0; i < owned_.size(); ++i) {
    if (owned_[i].is_null()) continue;
    if (stream == nullptr) {
      SE_ASSIGN_OR_RETURN(stream, executor_.CreateStream());
    }
    const std::optional<std::string>& contents =
        program_->Declared(i).symbol.contents;
    SE_RETURN_IF_ERROR(WithContext(
        program_->DescribeAllocation(i),
        contents
            ? stream->MemcpyH2D(contents->data(), owned_[i], owned_[i].size())
            : WriteFirstContents(program_->Declared(i).info, owned_[i],
                                 *stream)));
  }
  return stream == nullptr ? absl::OkStatus() : stream->BlockHostUntilDone();
}

absl::Status LoadedProgram::FindMutableModules() {
  // By address, since a global has a mangled name and a source name.
  std::set<uintptr_t> constants;
  for (uint32_t i = 0; i < owned_.size(); ++i) {
    const SymbolSpec* symbol = program_->Symbol(i);
    if (symbol == nullptr) continue;
    if (symbol->constant) constants.insert(owned_[i].address());
    writes_globals_ |= program_->UsageOf(i).written;
  }
  for (const ModuleHandle module : modules_) {
    SE_ASSIGN_OR_RETURN(const ModuleInfo info, executor_.GetModuleInfo(module));
    const auto is_constant = [&](const std::string& name) {
      const auto memory = executor_.GetUntypedSymbol(name, module);
      return memory.ok() && constants.contains(memory->address());
    };
    // A stateful module that lists no globals has state that we can't see.
    is_mutable_.push_back(info.stateful &&
                          (info.globals.empty() ||
                           !std::ranges::all_of(info.globals, is_constant)));
  }
  for (const Step& step : program_->steps()) {
    for (const ModuleId module : step.uses.modules)
      writes_globals_ |= IsMutable(module);
  }
  return absl::OkStatus();
}

absl::Status LoadedProgram::InitializeThunks() {
  KernelCache kernels(modules_.size());
  return program_->thunks().Initialize(
      {.executor = &executor_, .modules = modules_, .kernel_cache = &kernels});
}

}  // namespace stream_executor::inline v1::internal
