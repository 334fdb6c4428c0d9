// The compiled kernels, embedded so that the extension links to nothing of NVIDIA's.
#pragma once

namespace lvb {

// Null in a build without nvcc.
const void* kernel_image();
// Such as "sm_80 sm_90"; empty in a build without nvcc.
const char* kernel_architectures();

}  // namespace lvb
