file(GLOB rows CONFIGURE_DEPENDS contracts/*.def)
file(GLOB_RECURSE layer_sources CONFIGURE_DEPENDS *.c)
list(FILTER layer_sources EXCLUDE REGEX "/stubs/[^/]*$")
list(APPEND layer_sources ../base/table.c ../base/intervals.c)

# The stubs are part of libranksan.so, but are entered only by function calls, so they may use vector registers.
add_custom_command(OUTPUT stub_list.inc COMMAND generator stubs stub_list.inc ${rows} DEPENDS generator ${rows} VERBATIM)
add_library(mpi-stubs OBJECT arch/${RANKSAN_ARCH}/stubs.S stubs/first_call.c stub_list.inc)
set_source_files_properties(arch/${RANKSAN_ARCH}/stubs.S
                            PROPERTIES OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/stub_list.inc)
set_target_properties(mpi-stubs PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(mpi-stubs PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_sources(runtime PRIVATE $<TARGET_OBJECTS:mpi-stubs>)

# Only so that the compilation database knows the file; inspect_mpi compiles it for each MPI.
add_library(print-abi OBJECT EXCLUDE_FROM_ALL stubs/print_abi.c)

# Sets `abi`, and the `compile_flags` that the wrapper adds. `abi` is empty if it does not work.
function(inspect_mpi mpicc)
  execute_process(COMMAND ${mpicc} -show OUTPUT_VARIABLE command RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    execute_process(COMMAND ${mpicc} --cray-print-opts=all OUTPUT_VARIABLE command ERROR_QUIET)
  endif()
  string(REGEX REPLACE "^[^- ][^ ]*" "" command "${command}") # the compiler
  separate_arguments(link_flags UNIX_COMMAND "${command}")
  set(compile_flags ${link_flags})
  list(FILTER compile_flags INCLUDE REGEX "^-[ID]")
  list(TRANSFORM compile_flags REPLACE "^-I" "-isystem")
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/print_abi)
  set(abi "")
  set(run_paths ${link_flags}) # conda's wrappers leave these to conda's own compiler
  list(FILTER run_paths INCLUDE REGEX "^-L")
  list(TRANSFORM run_paths REPLACE "^-L" "-Wl,-rpath,")
  execute_process(COMMAND ${CMAKE_C_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/stubs/print_abi.c -o ${probe} ${link_flags}
                          ${run_paths} -D_GNU_SOURCE -ldl RESULT_VARIABLE failed ERROR_QUIET)
  if(NOT failed)
    execute_process(COMMAND ${probe} OUTPUT_VARIABLE abi)
    string(REGEX REPLACE "\n.*" "" abi "${abi}")
  endif()
  foreach(result abi compile_flags)
    set(${result} "${${result}}" PARENT_SCOPE)
  endforeach()
endfunction()

# A layer is linked to no MPI; stubs/first_call.c says why.
function(add_layer abi compile_flags)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  set(header ${CMAKE_CURRENT_SOURCE_DIR}/core/library.h)
  file(MAKE_DIRECTORY ${folder}/generated)
  add_custom_command(OUTPUT ${folder}/generated/contracts.c ${folder}/generated/names.h
    COMMAND ${CMAKE_C_COMPILER} -E -P -w -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/src/base/arch/${RANKSAN_ARCH}
            ${compile_flags} ${header} -o ${folder}/mpi.i
    COMMAND generator layer ${folder}/mpi.i ${folder}/generated ${rows}
    DEPENDS generator ${header} ${rows} VERBATIM)

  add_library(ranksan-mpi-${abi} MODULE ${layer_sources} ${folder}/generated/contracts.c)
  set_target_properties(ranksan-mpi-${abi} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${RANKSAN_LIB_DIR}
                        INTERPROCEDURAL_OPTIMIZATION ON) # a call passes through many small functions
  target_compile_options(ranksan-mpi-${abi} PRIVATE -O3 -fno-plt -fno-strict-aliasing -Wno-missing-field-initializers
                         ${compile_flags})
  target_link_options(ranksan-mpi-${abi} PRIVATE ${ARCH_LAYER_LINK_OPTIONS})
  target_include_directories(ranksan-mpi-${abi} PRIVATE ${folder})
  add_dependencies(mpi-layers ranksan-mpi-${abi})
endfunction()

set(RANKSAN_MPICC "" CACHE STRING "Compiler wrappers of the MPIs to build layers for; empty for all that are found")
set(RANKSAN_MPI_HEADERS "" CACHE STRING "Layers to build from headers alone, each as 'ABI FLAGS...'")
set(wrappers ${RANKSAN_MPICC})
if(NOT wrappers AND NOT RANKSAN_MPI_HEADERS)
  set(wrappers mpicc.openmpi mpicc.mpich mpicc)
endif()

add_custom_target(mpi-layers)
set(abis "")
foreach(layer IN LISTS RANKSAN_MPI_HEADERS)
  separate_arguments(compile_flags UNIX_COMMAND "${layer}")
  list(POP_FRONT compile_flags abi)
  list(TRANSFORM compile_flags REPLACE "^-I" "-isystem")
  add_layer(${abi} "${compile_flags}")
  list(APPEND abis ${abi})
endforeach()
foreach(mpicc IN LISTS wrappers)
  inspect_mpi(${mpicc})
  if(abi AND NOT abi IN_LIST abis)
    message(STATUS "MPI layer ${abi}, from ${mpicc}")
    add_layer(${abi} "${compile_flags}")
    list(APPEND abis ${abi})
  elseif(NOT abi AND RANKSAN_MPICC)
    message(FATAL_ERROR "${mpicc} does not build and run an MPI program")
  endif()
endforeach()
if(NOT abis)
  message(WARNING "No MPI was found, so this ranksan will check only programs without MPI")
endif()
set(RANKSAN_ABIS ${abis} CACHE INTERNAL "The layers that this build makes")
