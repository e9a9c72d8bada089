#include "stream_executor/benchmarks/measure/measure.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "stream_executor/platform/layers/trace/quoted.h"

namespace stream_executor::inline v1::measure {
namespace {

// A member of a JSON object, other than the first.
std::string Member(std::string_view key, std::string_view text) {
  return absl::StrCat(",\"", key, "\":", internal::layers::Quoted(text).json());
}

std::string Member(std::string_view key, std::optional<double> number) {
  if (!number) return "";
  return absl::StrCat(
      ",\"", key, "\":",
      std::isfinite(*number) ? absl::StrFormat("%.15g", *number) : "null");
}

void Print(std::string_view work, std::string_view members) {
  std::cout << "{\"work\":" << internal::layers::Quoted(work).json() << members
            << "}" << std::endl;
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
  std::string members =
      Member("ours", result.ours) + Member("unit", result.unit);
  if (result.peer) {
    members += Member("beside", result.beside) + Member("peer", result.peer) +
               Member("ratio", result.ours / *result.peer);
  }
  Print(result.work, members + Member("at_most", result.at_most) +
                         Member("times_faster", result.times_faster) +
                         Member("limit", result.limit));
}

void Skip(std::string_view work, std::string_view reason) {
  Print(work, Member("skipped", reason));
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
