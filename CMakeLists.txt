cmake_minimum_required(VERSION 3.18)
project(ranksan VERSION 0.1.0 LANGUAGES C ASM)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(RANKSAN_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE RANKSAN_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra $<$<BOOL:${RANKSAN_WERROR}>:-Werror>)

# Each `arch` folder has a subfolder for each processor, whose arch_*.h headers all other code includes by name alone.
set(RANKSAN_ARCH ${CMAKE_SYSTEM_PROCESSOR} CACHE INTERNAL "The processor that this build is for")
if(NOT IS_DIRECTORY ${PROJECT_SOURCE_DIR}/src/base/arch/${RANKSAN_ARCH})
  message(FATAL_ERROR "ranksan has no port to ${RANKSAN_ARCH}; it runs on x86_64 and aarch64")
endif()
include(src/base/arch/${RANKSAN_ARCH}/flags.cmake)
include(cmake/dependencies.cmake)
include_directories(src src/base/arch/${RANKSAN_ARCH})

# The build tree has the layout of an installation, so bin/ranksan always finds ../lib/ranksan.
set(RANKSAN_BIN_DIR ${CMAKE_BINARY_DIR}/bin)
set(RANKSAN_LIB_DIR ${CMAKE_BINARY_DIR}/lib/ranksan)

foreach(part src/supervisor src/runtime src/generator src/mpi packaging tests)
  add_subdirectory(${part})
endforeach()
