#include "abi/nvidia.h"

#include <dlfcn.h>

namespace lvb::nv {

#define LVB_BIND(name, signature)                                 \
  name = reinterpret_cast<decltype(name)>(dlsym(library, #name)); \
  if (!name) return dlerror();

std::string bind_cuda() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!library) return dlerror();
  LVB_CUDA_FUNCTIONS(LVB_BIND)
  return {};
}

std::string bind_nvcuvid() {
  void* library = dlopen("libnvcuvid.so.1", RTLD_LAZY);
  if (!library) return dlerror();
  LVB_NVCUVID_FUNCTIONS(LVB_BIND)
  return {};
}

}  // namespace lvb::nv
