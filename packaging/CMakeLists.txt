# Everything around the executable and its libraries: the kit for further MPIs, the manual, completions, installation.
set(share ${CMAKE_BINARY_DIR}/share)
set(kit ${RANKSAN_LIB_DIR}/layer-kit)

configure_file(ranksan-add-mpi ${RANKSAN_BIN_DIR}/ranksan-add-mpi COPYONLY)
set_target_properties(generator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${kit})
file(MAKE_DIRECTORY ${kit} ${share}/man/man1)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src ${kit}/src SYMBOLIC)

set(manual ${share}/man/man1/ranksan.1)
set(manual_inputs ${CMAKE_CURRENT_SOURCE_DIR}/manual.awk ${CMAKE_CURRENT_SOURCE_DIR}/ranksan.1.in)
add_custom_command(OUTPUT ${manual}
  COMMAND ranksan --help | awk -v version=${PROJECT_VERSION} -f ${manual_inputs} > ${manual}
  DEPENDS ranksan ${manual_inputs} VERBATIM)
add_custom_target(manual ALL DEPENDS ${manual})

# The tarball puts the libraries that it needs in these folders. They are two so that the checked program, which
# inherits the runtime's path, never picks up one of the supervisor's libraries. An RPATH, unlike a RUNPATH, also
# serves the libraries' own needs, and comes before whatever a cluster's modules put in LD_LIBRARY_PATH.
set_target_properties(ranksan PROPERTIES INSTALL_RPATH $ORIGIN/../lib/ranksan/bundled/supervisor)
set_target_properties(runtime PROPERTIES INSTALL_RPATH $ORIGIN/bundled/runtime)
foreach(target ranksan runtime)
  target_link_options(${target} PRIVATE -Wl,--disable-new-dtags)
endforeach()

list(TRANSFORM RANKSAN_ABIS PREPEND ranksan-mpi- OUTPUT_VARIABLE layers)
install(TARGETS ranksan DESTINATION bin)
install(PROGRAMS ranksan-add-mpi DESTINATION bin)
install(TARGETS runtime ${layers} DESTINATION lib/ranksan)
install(TARGETS generator DESTINATION lib/ranksan/layer-kit)
install(DIRECTORY ../src/base ../src/mpi ../src/record DESTINATION lib/ranksan/layer-kit/src
        PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY ../src/runtime/api DESTINATION lib/ranksan/layer-kit/src/runtime)
install(FILES ${manual} ranksan-add-mpi.1 DESTINATION share/man/man1)
install(FILES modulefile DESTINATION share/modulefiles/ranksan RENAME ${PROJECT_VERSION})
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME ranksan)
install(FILES completion.zsh DESTINATION share/zsh/site-functions RENAME _ranksan)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE DESTINATION share/doc/ranksan)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/ranksan PATTERN .clang-tidy EXCLUDE)
