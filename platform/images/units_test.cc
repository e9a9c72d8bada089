#include "stream_executor/platform/images/units.h"

#include <string>

#include "gtest/gtest.h"
#include "stream_executor/platform/images/formats.h"
#include "stream_executor/platform/images/test_samples.h"
#include "stream_executor/tests/support/host_object.h"

namespace stream_executor::inline v1::images {
namespace {

using Views = std::vector<std::string_view>;

TEST(Units, FindsEachFatbinOfARowOrOfHostCode) {
  const std::string first = Sample("plain.fatbin");
  const std::string second = Sample("zstd.fatbin");
  const std::string row = first + std::string(13, '\0') + second + "\n";
  for (const std::string& file : {row, HostObjectWith(".nv_fatbin", row),
                                  HostObjectWith("__nv_relfatbin", row)}) {
    EXPECT_EQ(FindFatbins(file).value().units, (Views{first, second}));
    const Format& format = *DetectFormat(file, "").value();
    EXPECT_EQ(format.name, "fatbin");
    const std::vector<PartInfo> parts = format.read(file).value();
    ASSERT_EQ(parts.size(), 6);
    EXPECT_EQ(parts[3].note, "compressed with zstd; unit 2 of 2");
  }
  EXPECT_FALSE(FindFatbins(HostObjectWith(".nv_fatbin", row))->unlinked);
  EXPECT_TRUE(FindFatbins(HostObjectWith("__nv_relfatbin", row))->unlinked);
}

TEST(Units, FindsEachBundleOfHostCode) {
  const std::string bundle = Sample("plain.bundle");
  const std::string file = HostObjectWith(
      ".hip_fatbin", bundle + std::string(4000, '\0') + bundle + '\0');
  EXPECT_EQ(FindAmdUnits(file).value().units, (Views{bundle, bundle}));
  EXPECT_EQ(DetectFormat(file, "").value()->name, "hsaco");
}

TEST(Units, RefusalsNameTheCause) {
  const std::string fatbin = Sample("plain.fatbin");
  EXPECT_TRUE(
      Fails(FindFatbins(fatbin + fatbin.substr(0, 99)).status(), "truncated"));
  EXPECT_TRUE(Fails(FindFatbins("!<arch>\n").status(), "static library"));
  const std::string plain = HostObjectWith(".text", "code");
  EXPECT_TRUE(Fails(FindFatbins(plain).status(), ".nv_fatbin"));
  EXPECT_TRUE(Fails(FindAmdUnits(plain).status(), ".hip_fatbin"));
  EXPECT_EQ(DetectFormat(plain, "").value()->name, "host");
}

}  // namespace
}  // namespace stream_executor::inline v1::images
