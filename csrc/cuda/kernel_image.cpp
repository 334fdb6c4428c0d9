#include "cuda/kernel_image.h"

#ifdef LVB_KERNEL_IMAGE
asm(".pushsection .rodata\n"
    ".balign 64\n"
    "lvb_kernel_image:\n"
    ".incbin \"" LVB_KERNEL_IMAGE
    "\"\n"
    ".popsection\n");
extern "C" __attribute__((visibility("hidden"))) const char lvb_kernel_image[];

const void* lvb::kernel_image() { return lvb_kernel_image; }
const char* lvb::kernel_architectures() { return LVB_KERNEL_ARCHITECTURES; }
#else
const void* lvb::kernel_image() { return nullptr; }
const char* lvb::kernel_architectures() { return ""; }
#endif
