#include "stream_executor/runtime/internal/ways.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "stream_executor/platform/internal/access.h"
#include "stream_executor/platform/source/options.h"
#include "stream_executor/runtime/kernel_thunk.h"

namespace stream_executor::inline v1::internal {
namespace {

using StepKernels = std::vector<std::shared_ptr<const Kernel>>;

constexpr std::string_view kNoOverlap;  // As a form.

bool CanOverlap(const LoadedProgram& loaded) {
  return loaded.executor().GetDeviceDescription().capabilities.kernel_overlap;
}

std::string_view UsualForm(const LoadedProgram& loaded,
                           const ExecutableOptions& options) {
  return options.overlap && CanOverlap(loaded) ? kOverlapForms[0] : kNoOverlap;
}

const Kernel* LaunchedBy(const Step& step, const LoadedProgram& loaded) {
  if (step.command == nullptr || step.thunk->kind() != Thunk::kKernel)
    return nullptr;
  return static_cast<const KernelThunk*>(step.thunk)->kernel(loaded.executor());
}

bool HasEdges(const StepGraph& graph) {
  return !graph.order.edges.empty() ||
         std::ranges::any_of(graph.bodies, HasEdges);
}

bool IsChain(const StepGraph& graph) {
  for (uint32_t i = 1; i < graph.order.nodes.size(); ++i) {
    const auto edges = graph.order.EdgesInto(i);
    if (edges.empty() || edges.back().from != i - 1) return false;
  }
  return std::ranges::all_of(graph.bodies, IsChain);
}

void AppendEdges(const StepGraph& graph, std::string& text) {
  for (const TaskOrder::Edge& edge : graph.order.edges)
    absl::StrAppend(&text, edge.from, " ");
  for (const StepGraph& body : graph.bodies) AppendEdges(body, text);
}

// Loads the program's kernels in other forms.
class FormLoader {
 public:
  explicit FormLoader(const LoadedProgram& loaded)
      : loaded_(loaded), executor_(loaded.executor()) {
    for (uint32_t i = 0; i < loaded.modules().size(); ++i) {
      // Only interchangeable modules can be loaded again. A second load of a
      // stateful one would have separate globals.
      const auto module =
          Access::State(executor_).FindModule(loaded.modules()[i]);
      if (module.ok() && (*module)->interchangeable()) modules_.push_back(i);
    }
  }

  // Empty if the form would change no kernel.
  StepKernels Load(std::string_view form) const {
    std::vector<MultiModuleLoaderSpec> specs;
    for (const uint32_t index : modules_) {
      specs.push_back(loaded_.program().modules()[index].spec);
      if (!form.empty() && form != kOverlapForms[0])
        specs.back().AddCompilerOption(absl::StrCat(kOverlapOption, form));
    }
    const auto handles =
        executor_.LoadModules(specs, {.overlap = !form.empty()});
    std::map<uint32_t, ScopedModuleHandle> others;  // By module.
    for (size_t i = 0; i < handles.size(); ++i) {
      if (!handles[i].ok()) continue;
      ScopedModuleHandle module(&executor_, *handles[i]);
      const auto info = executor_.GetModuleInfo(module.get());
      // Overlap rewrites PTX, so it would leave a cubin's kernels unchanged.
      if (info.ok() && !info->stateful &&
          (form.empty() || !info->chosen.starts_with("cubin")))
        others.emplace(modules_[i], std::move(module));
    }
    return KernelsIn(others);
  }

 private:
  StepKernels KernelsIn(
      const std::map<uint32_t, ScopedModuleHandle>& modules) const {
    std::map<const Kernel*, std::shared_ptr<const Kernel>> known;
    StepKernels kernels;
    for (const Step& step : loaded_.program().steps()) {
      std::shared_ptr<const Kernel>& kernel = kernels.emplace_back();
      const Kernel* own = LaunchedBy(step, loaded_);
      if (own == nullptr) continue;
      const auto module = modules.find(step.uses.modules[0].index);
      if (module == modules.end()) continue;
      const auto [entry, is_new] = known.try_emplace(own);
      if (is_new) {
        entry->second = executor_.GetKernel(module->second.get(), own->name())
                            .value_or(nullptr);
      }
      kernel = entry->second;
    }
    return known.empty() ? StepKernels() : kernels;
  }

  const LoadedProgram& loaded_;
  StreamExecutor& executor_;
  std::vector<uint32_t> modules_;
};

}  // namespace

std::shared_ptr<const Way> DefaultWay(const LoadedProgram& loaded,
                                      const Layout& layout,
                                      const ExecutableOptions& options) {
  if (options.in_order) return std::make_shared<Way>("plain launches");
  return std::make_shared<Way>(
      WayMaker::Recipe{.form = UsualForm(loaded, options)}.name(),
      std::make_shared<std::vector<Segment>>(PlanSegments(loaded, layout)));
}

std::string WayMaker::Recipe::name() const {
  return absl::StrCat(is_chain ? "in order" : "by dependency",
                      form.empty() ? "" : absl::StrCat(", ", form, " overlap"));
}

WayMaker::WayMaker(const LoadedProgram& loaded, const Way& usual,
                   const ExecutableOptions& options)
    : loaded_(loaded),
      segments_(usual.segments),
      usual_form_(UsualForm(loaded, options)) {}

std::vector<WayMaker::Recipe> WayMaker::ListOthers() const {
  const bool branches =
      !std::ranges::all_of(*segments_, IsChain, &Segment::graph);
  std::vector<std::string_view> forms = {kNoOverlap};
  if (CanOverlap(loaded_) &&
      (branches || std::ranges::any_of(*segments_, HasEdges, &Segment::graph)))
    forms.insert(forms.end(), std::begin(kOverlapForms),
                 std::end(kOverlapForms));
  // In an eager form, waiting kernels can fill the device. A collective that
  // waits for another stream's would then keep that one from starting.
  if (std::ranges::any_of(loaded_.program().steps(), [](const Step& step) {
        return step.thunk->kind() == Thunk::kCollective;
      }))
    std::erase(forms, "eager");
  std::vector<Recipe> recipes;
  for (const std::string_view form : forms) {
    if (form != usual_form_) recipes.push_back({.form = form});
    if (branches && (form == kNoOverlap || form == kOverlapForms[0]))
      recipes.push_back({.is_chain = true, .form = form});
  }
  return recipes;
}

std::shared_ptr<const Way> WayMaker::Make(const Recipe& recipe) {
  const auto [kernels, is_new] = kernels_.try_emplace(recipe.form);
  if (recipe.form != usual_form_) {
    if (is_new) kernels->second = FormLoader(loaded_).Load(recipe.form);
    if (kernels->second.empty()) return nullptr;
  }
  return std::make_shared<Way>(
      recipe.name(),
      recipe.is_chain
          ? std::make_shared<std::vector<Segment>>(InProgramOrder(*segments_))
          : segments_,
      kernels->second);
}

ContentHash TuningKey(const LoadedProgram& loaded, const Way& usual) {
  const DeviceDescription& device = loaded.executor().GetDeviceDescription();
  std::string text =
      absl::StrCat(device.core_count, " ", absl::StrJoin(kOverlapForms, " "));
  for (uint32_t i = 0; i < loaded.modules().size(); ++i) {
    const auto module =
        Access::State(loaded.executor()).FindModule(loaded.modules()[i]);
    if (module.ok()) text += ContentHash::Of({*(*module)->bytes()}).ToHex();
    const MultiModuleLoaderSpec& spec = loaded.program().modules()[i].spec;
    absl::StrAppend(&text, spec.images().size(),
                    absl::StrJoin(spec.compiler_options(), " "));
  }
  for (const Step& step : loaded.program().steps()) {
    absl::StrAppend(&text, "\n", static_cast<int>(step.thunk->kind()), " ",
                    step.end, " ",
                    step.is_user_thunk() ? step.thunk->label() : "");
    if (const Kernel* kernel = LaunchedBy(step, loaded)) {
      const LaunchDimensions& dims =
          static_cast<const KernelThunk*>(step.thunk)->launch_dimensions();
      absl::StrAppend(&text, kernel->name(), " ", dims.blocks.count(), " ",
                      dims.threads.count(), " ", dims.shared_bytes);
    }
    for (const BufferUse& use : step.uses.buffers)
      absl::StrAppend(&text, " ", use.slice.size());
  }
  for (const Segment& segment : *usual.segments)
    AppendEdges(segment.graph, text);
  return ContentHash::Of({"tuning", loaded.executor().GetPlatform()->Name(),
                          device.name, device.target, device.driver_version,
                          usual.name, text});
}

}  // namespace stream_executor::inline v1::internal
