// Decodes a sequence of 256 tokens, and then eight more at once, each on a
// thread and a stream of its own, through one Executable. Every logit is
// checked against plain C++. It runs on the best device, or on the one named:
// `decoder cuda`.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <thread>
#include <vector>

#include "stream_executor/examples/decoder/decoder.h"
#include "stream_executor/examples/decoder/reference.h"
#include "stream_executor/examples/or_exit.h"

namespace examples {
namespace {

// The logits have a standard deviation of about 1.
constexpr double kTolerance = 1e-4;
constexpr int kThreads = 8;

// Returns the largest error of any logit.
double Decode(const Model& model, const Decoder& decoder,
              se::StreamExecutor& executor, uint32_t seed, int steps) {
  std::mt19937 random(seed);
  std::vector<int> tokens(steps);
  for (int& token : tokens)
    token = static_cast<int>(random() % model.shape.vocabulary);

  const auto stream = OrExit(executor.CreateStream());
  const auto buffers = OrExit(decoder.executable->AllocateBuffers(executor));
  const auto logits = buffers.GetDeviceAddress(decoder.logits.index());
  const se::HostMemory all =
      OrExit(executor.AllocateHostMemory(steps * logits.size()));
  se::RunScalars scalars;
  for (int position = 0; position < steps; ++position) {
    decoder.SetStep(tokens[position], position, scalars);
    OrExit(decoder.executable->Run(*stream, buffers, {.scalars = &scalars}));
    OrExit(stream->MemcpyD2H(
        logits,
        all.span<char>().subspan(position * logits.size(), logits.size())));
  }
  const std::vector<double> expected = ReferenceLogits(model, tokens);
  OrExit(stream->BlockHostUntilDone());

  double worst = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double error = std::abs(all.span<float>()[i] - expected[i]);
    worst = std::max(worst, std::isnan(error) ? INFINITY : error);
  }
  return worst;
}

bool Run(se::StreamExecutor& executor) {
  const auto cublas = Cublas::Open(executor);
  if (!cublas.ok() && !absl::IsUnavailable(cublas.status()))
    OrExit(cublas.status());
  std::printf("%s: products by %s%s\n", executor.name().c_str(),
              cublas.ok() ? "cuBLAS" : "a portable kernel, since ",
              std::string(cublas.status().message()).c_str());
  const Model model(Shape{}, /*seed=*/1);
  const Decoder decoder =
      OrExit(MakeDecoder(model, cublas.ok() ? cublas->get() : nullptr));

  const int steps = model.shape.positions;
  const double alone = Decode(model, decoder, executor, /*seed=*/0, steps);
  const se::ExecutableStatistics statistics =
      decoder.executable->GetStatistics();
  std::printf(
      "%d steps: largest error %.1e, of %.0e allowed; %ju graphs built, "
      "%ju nodes updated\n",
      steps, alone, kTolerance, statistics.instantiations,
      statistics.node_updates);

  std::vector<double> errors(kThreads);
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < kThreads; ++i) {
      threads.emplace_back([&, i] {
        errors[i] =
            Decode(model, decoder, executor, /*seed=*/1 + i, steps / 4 + i);
      });
    }
  }
  const double together = std::ranges::max(errors);
  std::printf("%d threads: largest error %.1e\n", kThreads, together);
  return alone <= kTolerance && together <= kTolerance;
}

}  // namespace
}  // namespace examples

int main(int argc, char** argv) {
  auto* executor =
      OrExit(stream_executor::SelectExecutor(argc > 1 ? argv[1] : ""));
  return examples::Run(*executor) ? 0 : 1;
}
