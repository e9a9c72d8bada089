// Measures Executable on the best device, or on STREAMEXEC_PLATFORM's.

#include "stream_executor/benchmarks/measure/measure.h"
#include "stream_executor/benchmarks/runtime/sections.h"

int main(int argc, char** argv) {
  namespace measure = stream_executor::measure;
  auto& executor = *measure::Must(stream_executor::SelectExecutor());
  return measure::RunSections(
      argc, argv,
      {{"prepare", [&] { measure::MeasurePreparing(executor); }},
       {"decoder", [&] { measure::MeasureDecoder(executor); }}});
}
