cmake_minimum_required(VERSION 3.21)
project(lvb_fast LANGUAGES CXX)

option(LVB_CUDA "Build the GPU kernels if nvcc is found" ON)
option(LVB_WERROR "Treat compiler warnings as errors" OFF)
option(LVB_PYTHON "Build the Python extension" ON)
option(LVB_TEST_PROGRAMS "Build the programs in tests/native" OFF)

set(CMAKE_CXX_STANDARD 20)  # For designated initialisers alone, which GCC has had since 8.
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# A fused multiply-add would change the last bit of a resampling weight.
# GCC 12 warns falsely of overlap inside C++20's std::string, and takes a unit's files for headers.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-subobject-linkage>"
                    $<$<BOOL:${LVB_WERROR}>:-Werror>)

find_package(Threads REQUIRED)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS csrc/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/csrc/python/[^/]*$")
add_library(lvb_core STATIC ${core_sources})
target_include_directories(lvb_core PUBLIC csrc)
target_link_libraries(lvb_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
# Most of the build's time would go on the same headers, so each folder is compiled as one unit.
set_target_properties(lvb_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source ${core_sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
# HEVC's standard uses many of the names that H.264's does.
set_source_files_properties(csrc/bitstream/hevc.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(LVB_CUDA)
  find_program(LVB_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(LVB_CUDA AND LVB_NVCC)
  execute_process(COMMAND ${LVB_NVCC} --list-gpu-code OUTPUT_VARIABLE known_architectures)
  foreach(number 80 86 89 90 100 120)
    if(known_architectures MATCHES "sm_${number}\n")
      list(APPEND architectures sm_${number})
      list(APPEND nvcc_flags -gencode arch=compute_${number},code=sm_${number})
    endif()
  endforeach()
  # The driver compiles this PTX for any card from Turing on that is not listed above.
  list(APPEND nvcc_flags -gencode arch=compute_75,code=compute_75)
  if(LVB_WERROR)
    list(APPEND nvcc_flags --Werror all-warnings)
  endif()
  list(JOIN architectures " " architectures)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
  add_custom_command(
    OUTPUT ${image}
    COMMAND ${LVB_NVCC} --fatbin -std=c++17 -allow-unsupported-compiler ${nvcc_flags}
            -I ${PROJECT_SOURCE_DIR}/csrc ${PROJECT_SOURCE_DIR}/csrc/cuda/kernels.cu -o ${image}
    DEPENDS csrc/cuda/kernels.cu csrc/cuda/kernels.h csrc/pixels/arithmetic.h
            csrc/base/orientation.h)
  set_source_files_properties(
    csrc/cuda/kernel_image.cpp PROPERTIES OBJECT_DEPENDS ${image} COMPILE_DEFINITIONS
    "LVB_KERNEL_IMAGE=\"${image}\";LVB_KERNEL_ARCHITECTURES=\"${architectures}\"")
  message(STATUS "Building CUDA kernels for ${architectures}")
else()
  message(STATUS "Building without CUDA kernels")
endif()

if(LVB_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS csrc/python/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  set_target_properties(_core PROPERTIES UNITY_BUILD ON)
  target_link_libraries(_core PRIVATE lvb_core)
  install(TARGETS _core DESTINATION lvb_fast)
endif()

if(LVB_TEST_PROGRAMS)
  add_subdirectory(tests/native)
endif()
