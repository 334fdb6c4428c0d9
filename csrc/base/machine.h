// What this process may use, once affinity masks and container limits are counted.
#pragma once

#include <cstdint>

namespace lvb {

int usable_cores();
uint64_t usable_memory();
// How much of that it could still take.
uint64_t available_memory();

}  // namespace lvb
