file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS *.c *.S ../base/*.c)
file(GLOB_RECURSE arch_sources CONFIGURE_DEPENDS arch/${RANKSAN_ARCH}/*.c arch/${RANKSAN_ARCH}/*.S)
list(FILTER runtime_sources EXCLUDE REGEX "/src/runtime/arch/")
if(NOT ARCH_HAS_TRANSLATOR)
  foreach(part translator process/syscalls process/effects process/start/takeover.c process/signals/translated.c
               process/signals/saved_shadows.c sync/lifetimes.c)
    list(FILTER runtime_sources EXCLUDE REGEX "/src/runtime/${part}")
  endforeach()
  list(APPEND runtime_sources translator/callbacks.c)
endif()

# For all code that is compiled as part of the runtime. It is entered between any two of the program's instructions,
# and only the general registers are saved.
add_library(runtime_options INTERFACE)
target_include_directories(runtime_options INTERFACE arch/${RANKSAN_ARCH})
target_include_directories(runtime_options SYSTEM INTERFACE ${dw_INCLUDE_DIR}) # only for the constants of dwarf.h
target_compile_options(
  runtime_options INTERFACE ${ARCH_GENERAL_REGISTERS_ONLY} -fno-stack-protector -U_FORTIFY_SOURCE
                            -fno-semantic-interposition -fno-strict-aliasing -fasynchronous-unwind-tables
                            "$<$<COMPILE_LANGUAGE:C>:-include${CMAKE_CURRENT_SOURCE_DIR}/base/bytes.h>")

add_library(runtime SHARED ${runtime_sources} ${arch_sources})
set_target_properties(runtime PROPERTIES OUTPUT_NAME ranksan LIBRARY_OUTPUT_DIRECTORY ${RANKSAN_LIB_DIR})
target_link_options(runtime PRIVATE -Wl,-z,initfirst,-z,now,-z,nodelete,-Bsymbolic-functions,-z,noexecstack)
target_link_libraries(runtime PRIVATE runtime_options)
if(ARCH_HAS_TRANSLATOR)
  target_link_libraries(runtime PRIVATE dependency::Zydis)
else() # the checks that only translated code reaches fall away, with their calls of the translator
  target_compile_options(runtime PRIVATE -ffunction-sections -fdata-sections)
  target_link_options(runtime PRIVATE -Wl,--gc-sections,-z,defs)
endif()
# Before glibc 2.34 these are libraries of their own.
target_link_libraries(runtime PRIVATE dl pthread rt)
