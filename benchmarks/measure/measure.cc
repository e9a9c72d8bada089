#include "stream_executor/benchmarks/measure/measure.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "stream_executor/platform/base/json.h"

namespace stream_executor::inline v1::measure {
namespace {

void Print(const internal::Json& line) {
  std::cout << line.ToText() << std::endl;
}

}  // namespace

void Fail(const absl::Status& error, std::source_location where) {
  std::cerr << where.file_name() << ":" << where.line() << ": "
            << error.message() << "\n";
  std::_Exit(1);
}

double Median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[samples.size() / 2] + samples[(samples.size() - 1) / 2]) / 2;
}

std::vector<double> Medians(
    const Schedule& schedule,
    std::initializer_list<absl::FunctionRef<double()>> contenders) {
  const size_t count = contenders.size();
  std::vector<std::vector<double>> samples(count);
  for (size_t round = schedule.warm_up ? 0 : 1; round <= schedule.rounds;
       ++round) {
    for (size_t turn = 0; turn < count; ++turn) {
      const size_t i = (round + turn) % count;
      std::this_thread::sleep_for(schedule.pause);
      const double sample = contenders.begin()[i]();
      if (round > 0) samples[i].push_back(sample);
    }
  }
  std::vector<double> medians;
  for (auto& own : samples) medians.push_back(Median(std::move(own)));
  return medians;
}

void Report(const Result& result) {
  internal::Json line = {
      {"work", result.work}, {"ours", result.ours}, {"unit", result.unit}};
  if (result.baseline) {
    line.Set("beside", result.beside);
    line.Set("baseline", *result.baseline);
    line.Set("ratio", result.ours / *result.baseline);
  }
  if (result.at_most) line.Set("at_most", *result.at_most);
  if (result.times_faster) line.Set("times_faster", *result.times_faster);
  if (result.limit) line.Set("limit", *result.limit);
  Print(line);
}

void Skip(std::string_view work, std::string_view reason) {
  Print({{"work", work}, {"skipped", reason}});
}

int RunSections(int argc, char** argv,
                std::initializer_list<Section> sections) {
  std::vector<const Section*> chosen;
  for (int i = 1; i < argc; ++i) {
    chosen.push_back(std::ranges::find(sections, argv[i], &Section::name));
    if (chosen.back() != sections.end()) continue;
    std::cerr << "there is no section '" << argv[i] << "'; there are:";
    for (const Section& section : sections) std::cerr << " " << section.name;
    std::cerr << "\n";
    return 2;
  }
  if (chosen.empty()) {
    for (const Section& section : sections) chosen.push_back(&section);
  }
  for (const Section* section : chosen) section->run();
  return 0;
}

}  // namespace stream_executor::inline v1::measure
