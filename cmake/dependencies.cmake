# Finds the libraries, under CMAKE_PREFIX_PATH first, and names all that are missing or too old at once.
include(CheckCSourceCompiles)
set(missing_libraries "")

# Makes the target dependency::LIBRARY. `new_enough` is a constant expression in the terms of `header`.
function(find_library_of title library header new_enough packages)
  find_path(${library}_INCLUDE_DIR ${header} PATH_SUFFIXES libxml2)
  find_library(${library}_LIBRARY ${library})
  set(problem "")
  if(NOT ${library}_INCLUDE_DIR OR NOT ${library}_LIBRARY)
    set(problem "was not found")
  else()
    set(CMAKE_REQUIRED_INCLUDES ${${library}_INCLUDE_DIR})
    set(CMAKE_REQUIRED_QUIET ON)
    check_c_source_compiles("#include <${header}>\nint main(void) { _Static_assert(${new_enough}, \"\"); }"
                            ${library}_IS_NEW_ENOUGH)
    if(NOT ${library}_IS_NEW_ENOUGH)
      set(problem "is needed, and the one in ${${library}_INCLUDE_DIR} is older")
    endif()
  endif()
  if(problem)
    foreach(cached INCLUDE_DIR LIBRARY IS_NEW_ENOUGH) # so that the next run looks again
      unset(${library}_${cached} CACHE)
    endforeach()
    set(missing_libraries "${missing_libraries}\n  ${title} ${problem}. ${packages}" PARENT_SCOPE)
    return()
  endif()
  add_library(dependency::${library} INTERFACE IMPORTED)
  set_target_properties(dependency::${library} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${${library}_INCLUDE_DIR}
                                                          INTERFACE_LINK_LIBRARIES ${${library}_LIBRARY})
endfunction()

if(ARCH_HAS_TRANSLATOR)
  find_library_of("Zydis 4" Zydis Zydis/Zydis.h "ZYDIS_VERSION >> 48 >= 4"
                  "Debian: libzydis-dev. Spack: zydis. Or build github.com/zyantific/zydis with ZYDIS_BUILD_SHARED_LIB=ON")
endif()
find_library_of("libdw 0.186" dw elfutils/version.h "_ELFUTILS_VERSION >= 186"
                "Debian: libdw-dev. RHEL: elfutils-devel. Spack and conda-forge: elfutils")
find_library_of("libelf" elf gelf.h 1 "Debian: libelf-dev. RHEL: elfutils-libelf-devel. Spack and conda-forge: elfutils")
find_library_of("libiberty" iberty libiberty/libiberty.h 1 "Debian: libiberty-dev. Spack: libiberty")
find_library_of("Jansson 2.11" jansson jansson.h "JANSSON_VERSION_HEX >= 0x020b00"
                "Debian: libjansson-dev. RHEL: jansson-devel. Spack and conda-forge: jansson")
find_library_of("libxml2 2.9" xml2 libxml/xmlversion.h "LIBXML_VERSION >= 20900"
                "Debian: libxml2-dev. RHEL and conda-forge: libxml2-devel. Spack: libxml2")
find_library_of("zstd 1.4" zstd zstd.h "ZSTD_VERSION_NUMBER >= 10400"
                "Debian: libzstd-dev. RHEL: libzstd-devel. Spack and conda-forge: zstd")
if(missing_libraries)
  message(FATAL_ERROR "Install these, and name their prefixes in CMAKE_PREFIX_PATH:${missing_libraries}")
endif()
