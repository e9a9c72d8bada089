#!/bin/bash
# Makes the binary samples in this folder. They were made with CUDA 13.0 and Clang 14.
set -euo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

for name in sample stateless; do
  nvcc -arch=sm_90 -ptx "$name.cu" -o "$name.ptx"
  ptxas -arch=sm_90a "$name.ptx" -o "$name.sm_90a.cubin"
done
ptxas -arch=sm_100f stateless.ptx -o "$scratch/sm_100f.cubin"
ptxas -arch=sm_90 --compile-only sample.ptx -o sample.relocatable.cubin

fatbin() {
  fatbinary --64 --create="$1" --compress-all --compress-mode="$2" \
    --image3=kind=elf,sm=90a,file=stateless.sm_90a.cubin \
    --image3=kind=elf,sm=100f,file="$scratch/sm_100f.cubin" \
    --image3=kind=ptx,sm=90,file=stateless.ptx
}
fatbin plain.fatbin none
fatbin lz4.fatbin speed
fatbin zstd.fatbin size

hip() {
  clang -x hip --cuda-device-only -nogpuinc -nogpulib -O2 sample.hip "$@"
}
hip --offload-arch=gfx90a:xnack- --no-gpu-bundle-output -o stateless.hsaco
hip --offload-arch=gfx90a --no-gpu-bundle-output -DCONSTANT -o constant.hsaco
hip --offload-arch=gfx908 --no-gpu-bundle-output -DSTATIC -mcode-object-version=3 -o static.v3.hsaco
hip --offload-arch=gfx90a:xnack- --offload-arch=gfx1030 -o plain.bundle
