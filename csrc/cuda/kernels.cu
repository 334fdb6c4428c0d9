#include "cuda/kernels.h"

template <class Pass>
__device__ void run_grid(const Pass& pass) {
  lvb::run_thread(pass, blockIdx.x * blockDim.x + threadIdx.x,
                  blockIdx.y * blockDim.y + threadIdx.y);
}

extern "C" __global__ void paint(lvb::PaintPass pass) { run_grid(pass); }
extern "C" __global__ void measure_distances(lvb::DistancePass pass) { run_grid(pass); }
