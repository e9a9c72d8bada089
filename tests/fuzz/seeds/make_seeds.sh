#!/usr/bin/env bash
# Makes the binary seeds in this folder, for formats that the other tests keep no sample of.
set -euo pipefail
cd "$(dirname "$0")"
PATH=$(../../../bazel/setup/fetch clang)/bin:$PATH

clang-22 -x hip --cuda-device-only -nogpuinc -nogpulib -O2 --offload-arch=gfx90a \
  --gpu-bundle-output --offload-compress - -o compressed.bundle \
  <../../../platform/images/testdata/sample.hip
clang-22 -x cl -cl-std=CL2.0 --target=spirv64 -fintegrated-objemitter -O1 -c - -o kernels.spv <<'KERNELS'
typedef struct { char a; double b[2]; float3 c; } Mixed;
global int total;
kernel void add(global int* out, local int* scratch, Mixed mixed, short n) {
  *out = total += mixed.a + scratch[n];
}
KERNELS
printf '\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0' >none.change
printf 'stateless\nglobal total\nkernel a v4:2: p8:1:float32\noffsets b p8:1: l0:0:\nunknown c\n\0binary' >all.layout

# Host code with two fatbins in it.
cat ../../../platform/images/testdata/zstd.fatbin{,} >two.object
objcopy -I binary -O elf64-x86-64 --rename-section .data=.nv_fatbin two.object
