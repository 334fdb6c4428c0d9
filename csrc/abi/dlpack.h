// The DLPack exchange structures, in their first form and as of version 1.
#pragma once

#include <cstdint>

namespace lvb::dlpack {

constexpr int32_t kCpu = 1, kCuda = 2;
constexpr uint8_t kUnsigned = 1, kFloat = 2, kBfloat = 4;

struct Tensor {
  void* data;
  int32_t device_type, device_id;
  int32_t dimensions;
  uint8_t type_code, type_bits;
  uint16_t type_lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
};

struct Managed {
  static constexpr const char* kCapsuleName = "dltensor";

  Tensor tensor;
  void* owner;
  void (*release)(Managed*);
};

struct VersionedManaged {
  static constexpr const char* kCapsuleName = "dltensor_versioned";

  uint32_t major = 1, minor = 0;
  void* owner;
  void (*release)(VersionedManaged*);
  uint64_t flags = 0;
  Tensor tensor;
};

}  // namespace lvb::dlpack
