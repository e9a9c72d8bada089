// Code in several units, and code that must be linked, on the stand-in driver
// and on a GPU.

#include "stream_executor/tests/cuda/fixture.h"
#include "stream_executor/tests/cuda/native_images.h"
#include "stream_executor/tests/support/host_object.h"

namespace stream_executor::inline v1::cuda {
namespace {

class Units : public CudaTest {
 protected:
  void SetUp() override {
    if (executor->GetDeviceDescription().target != "sm_90")
      GTEST_SKIP() << "the cubins are for sm_90";
  }

  static MultiModuleLoaderSpec Linked(
      std::initializer_list<std::string_view> units) {
    MultiModuleLoaderSpec spec;
    for (const std::string_view unit : units)
      spec.AddImageInMemory(image_format::kCudaLink, unit);
    return spec;
  }

  Values RunOnFour(const MultiModuleLoaderSpec& spec, std::string_view kernel) {
    const Ints x = Upload({4});
    Must(stream->Launch(kOneThread, GetKernel(spec, kernel), x));
    return Read(x);
  }
};

TEST_F(Units, OfALibraryAreOneModule) {
  // What nvcc's own link step adds has no code.
  const std::string empty("\x50\xed\x55\xba\x01\0\x10\0\0\0\0\0\0\0\0\0", 16);
  MultiModuleLoaderSpec alone;
  alone.AddCudaFatbinInMemory(Lz4Fatbin());
  MultiModuleLoaderSpec library;
  library.AddCudaFatbinInMemory(
      HostObjectWith(".nv_fatbin", empty + std::string(Lz4Fatbin())));
  EXPECT_EQ(Must(Chosen(library)), "cubin sm_90, with 1 of 2 units");
  const ScopedModuleHandle module(executor.get(),
                                  Must(executor->LoadModule(alone)));
  const std::vector<std::string> names =
      Must(executor->GetModuleInfo(module.get())).kernels;
  ASSERT_FALSE(names.empty());
  for (const std::string& name : names)
    EXPECT_EQ(GetKernel(library, name).name(), name);
}

TEST_F(Units, AreLinked) {
  if (OnStandIn()) GTEST_SKIP() << "the stand-in links only one unit";
  EXPECT_EQ(RunOnFour(Linked({CallerCubin(), CalleePtx()}), "call"),
            Values{12});
  EXPECT_FAILS(Chosen(Linked({CallerCubin()})).status(), kInvalidArgument,
               "triple");
  EXPECT_FAILS(
      Chosen(MultiModuleLoaderSpec().AddCudaCubinInMemory(CallerCubin()))
          .status(),
      kInvalidArgument, "triple");
}

TEST_F(Units, MayBeLtoIr) {
  if (OnStandIn()) GTEST_SKIP() << "the stand-in runs no linked code";
  EXPECT_EQ(RunOnFour(Linked({CallerCubin(), CalleeLto()}), "call"),
            Values{12});
}

TEST_F(Units, GetTheDeviceRuntime) {
  if (OnStandIn()) GTEST_SKIP() << "the stand-in links only one unit";
  EXPECT_EQ(
      RunOnFour(MultiModuleLoaderSpec().AddCudaCubinInMemory(DynamicCubin()),
                "parent"),
      Values{5});
  EXPECT_EQ(RunOnFour(MultiModuleLoaderSpec().AddCudaPtxInMemory(DynamicPtx()),
                      "parent"),
            Values{5});
}

TEST_F(Units, ARelocatableCubinGoesThroughTheLinker) {
  if (!OnStandIn()) GTEST_SKIP() << "a real linker finds a symbol missing";
  EXPECT_EQ(
      GetKernel(MultiModuleLoaderSpec().AddCudaCubinInMemory(CallerCubin()),
                "call")
          .demangled_name(),
      "call(int*)");
}

TEST_F(Units, ThatCannotBeLinkedAreNamed) {
  EXPECT_FAILS(Chosen(Linked({CallerCubin(), PortableCubin()})).status(),
               kInvalidArgument, "unit 2", "-rdc=true");
  EXPECT_FAILS(Chosen(Linked({CallerCubin(), "int f();"})).status(),
               kInvalidArgument, "unit 2 isn't a cubin");
}

TEST(UnitsInNewProcess, LtoWithoutNvJitLinkSaysWhatToInstall) {
  IN_NEW_PROCESS({
    setenv("STREAMEXEC_NVJITLINK_LIBRARY", "/no/such/libnvJitLink.so", 1);
    setenv("STREAMEXEC_CACHE_DIR", "off", 1);
    EXPECT_FAILS(
        Rig()
            .Chosen(MultiModuleLoaderSpec().AddCudaFatbinInMemory(CalleeLto()))
            .status(),
        kFailedPrecondition, "LTO IR");
  });
}

TEST_F(Units, PtxMayHaveAccentsInItsComments) {
  const std::string ptx =
      "// Zo\u00e9\n" + Ptx("7.0", "sm_70") + ".file 1 \"\u00e9.cu\"\n";
  EXPECT_EQ(
      GetKernel(MultiModuleLoaderSpec().AddCudaPtxInMemory(ptx), "k").name(),
      "k");
}

}  // namespace
}  // namespace stream_executor::inline v1::cuda
