file(GLOB_RECURSE supervisor_sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM supervisor_sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)

add_library(supervisor STATIC ${supervisor_sources})
target_link_libraries(supervisor PUBLIC dependency::dw dependency::elf dependency::iberty dependency::jansson
                                        dependency::xml2 dependency::zstd m)

add_executable(ranksan main.c)
target_link_libraries(ranksan PRIVATE supervisor)
set_target_properties(ranksan PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${RANKSAN_BIN_DIR})
