// A stand-in for NVIDIA's driver that is as awkward as its documentation allows: streams run
// nothing until they are waited for, and memory that is fresh, freed or recycled holds poison.
#pragma once

#include <cstdlib>
#include <functional>
#include <string>

#include "abi/nvidia.h"

#define DOUBLE_EXPORT extern "C" __attribute__((visibility("default")))

namespace driver_double {

using namespace lvb::nv;

constexpr uint8_t kPoison = 0xa5;
constexpr Result kInvalidValue = 1, kInvalidContext = 201, kUnknownError = 999;

// Tests choose a fault with `double_set_fault`, and read counts with `double_count`.
bool has_fault(const std::string& name);
void count(const std::string& name, long change = 1);

bool has_context();
void enqueue(Stream stream, std::function<void()> work);
Result allocate(Address* memory, size_t bytes);
Result release(Address memory);

}  // namespace driver_double
