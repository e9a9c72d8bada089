// DLPack tensors, on the stand-in driver and on a GPU.

#include "stream_executor/platform/dlpack.h"
#include "stream_executor/tests/cuda/fixture.h"

namespace stream_executor::inline v1::cuda {
namespace {

class DLPack : public CudaTest {
 protected:
  const Ints memory = Upload({1, 2, 3, 4, 5, 6});
  const DLPackPtr<> managed = Must(ToDLPack(*executor, memory, {2, 1, 3}));
  DLTensor& tensor = managed->dl_tensor;
};

TEST_F(DLPack, ATensorDescribesItsMemoryAndComesBackTheSame) {
  EXPECT_EQ(tensor.device.device_type, kDLCUDA);
  EXPECT_EQ(tensor.dtype.code, kDLInt);
  EXPECT_EQ(tensor.dtype.bits, 32);
  EXPECT_EQ(std::vector(tensor.strides, tensor.strides + tensor.ndim),
            (std::vector<int64_t>{3, 3, 1}));
  EXPECT_EQ(Must(FromDLPack<int>(*executor, tensor)), memory);
}

TEST_F(DLPack, ATensorKeepsItsOwnerUntilItIsDeleted) {
  const auto owner = std::make_shared<int>();
  auto versioned =
      Must(ToDLPack<DLManagedTensorVersioned>(*executor, memory, {6}, owner));
  EXPECT_EQ(versioned->version.major, 1);
  EXPECT_EQ(owner.use_count(), 2);
  versioned.reset();
  EXPECT_EQ(owner.use_count(), 1);
}

TEST_F(DLPack, TakesWhatProducersReallyGive) {
  tensor.strides[1] = 99;  // It means nothing for a size of 1.
  tensor.shape[0] = 1;
  tensor.byte_offset = 3 * sizeof(int);
  EXPECT_EQ(Read(Must(FromDLPack(*executor, tensor))), (Values{4, 5, 6}));
  tensor.strides = nullptr;
  EXPECT_EQ(Read(Must(FromDLPack(*executor, tensor))), (Values{4, 5, 6}));
  tensor.shape[2] = 0;
  EXPECT_EQ(Must(FromDLPack(*executor, tensor)).size(), 0);
  tensor.ndim = 0;
  EXPECT_EQ(Read(Must(FromDLPack(*executor, tensor))), Values{4});
}

TEST_F(DLPack, AWrongTensorIsRefusedWithItsCause) {
  const auto import = [&] { return FromDLPack(*executor, tensor).status(); };
  EXPECT_FAILS(FromDLPack<float>(*executor, tensor).status(), kInvalidArgument,
               "code 0", "code 2");
  tensor.strides[0] = 4;
  EXPECT_FAILS(import(), kInvalidArgument, "dimension 0", "contiguous");
  tensor.shape[1] = INT64_MAX;
  EXPECT_FAILS(import(), kInvalidArgument, "too large");
  tensor.shape[1] = -1;
  EXPECT_FAILS(import(), kInvalidArgument, "negative");
  tensor.dtype.bits = 4;
  EXPECT_FAILS(import(), kInvalidArgument, "whole bytes");
  tensor.device.device_id = 1;
  EXPECT_FAILS(import(), kInvalidArgument, "(2, 1)", "cuda:0");
}

TEST_F(DLPack, WrongMemoryIsRefusedWithItsCause) {
  EXPECT_FAILS(ToDLPack(*executor, memory, {2, 2}).status(), kInvalidArgument,
               "16 bytes", "24");
  EXPECT_FAILS(ToDLPack(*Rig().executor, memory, {6}).status(),
               kInvalidArgument, "isn't that of");
}

TEST_F(DLPack, ConstMemoryIsMarkedReadOnly) {
  const auto flags = [&](const auto& elements) {
    return Must(ToDLPack<DLManagedTensorVersioned>(*executor, elements, {6}))
        ->flags;
  };
  EXPECT_EQ(flags(memory), 0);
  EXPECT_EQ(flags(DeviceMemory<const int>(memory)),
            DLPACK_FLAG_BITMASK_READ_ONLY);
}

TEST_F(DLPack, PinnedMemoryServesItsDeviceAndTheHost) {
  const HostMemory pinned = Must(executor->AllocateHostMemory(memory.size()));
  tensor.data = pinned.data();
  tensor.device = {kDLCUDAHost, 0};
  EXPECT_EQ(Must(FromDLPack(*executor, tensor)).opaque(), pinned.data());
  EXPECT_EQ(Must(FromDLPack(*Must(SelectExecutor("host")), tensor)).opaque(),
            pinned.data());
  tensor.device = {kDLROCMHost, 0};
  EXPECT_FAILS(FromDLPack(*executor, tensor).status(), kInvalidArgument,
               "DLPack device");
}

}  // namespace
}  // namespace stream_executor::inline v1::cuda
