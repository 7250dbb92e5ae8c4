# Builds the libraries with cargo, and installs them with their headers and package files.
cmake_minimum_required(VERSION 3.18)

get_filename_component(workspace ../.. ABSOLUTE)
file(STRINGS ${workspace}/Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(zfarray VERSION ${version} LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

find_program(CARGO cargo REQUIRED)
set(ZFARRAY_CARGO_DIR ${PROJECT_BINARY_DIR}/cargo CACHE PATH "Where cargo builds")

# Before 1.0, each minor version may change the binary interface.
set(soname libzfarray.so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# What Rust's standard library needs when it is linked statically.
set(system_libraries pthread dl m rt util)

add_custom_target(libraries ALL
  COMMAND ${CARGO} rustc --locked --release --package zfarray-capi --target-dir ${ZFARRAY_CARGO_DIR}
          -- -C link-arg=-Wl,-soname,${soname}
  COMMAND ${CMAKE_COMMAND} -E create_symlink ${soname} ${PROJECT_BINARY_DIR}/libzfarray.so
  WORKING_DIRECTORY ${workspace}
  USES_TERMINAL VERBATIM)

set(built ${ZFARRAY_CARGO_DIR}/release/libzfarray_c)
install(FILES ${built}.a DESTINATION ${CMAKE_INSTALL_LIBDIR} RENAME libzfarray.a)
install(PROGRAMS ${built}.so DESTINATION ${CMAKE_INSTALL_LIBDIR} RENAME ${soname})
install(FILES ${PROJECT_BINARY_DIR}/libzfarray.so DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# Both kinds of package file find the rest from their own place, so a prefix can be moved.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/zfarray)
configure_package_config_file(cmake/zfarray-config.cmake.in zfarray-config.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(zfarray-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/zfarray-config.cmake
              ${PROJECT_BINARY_DIR}/zfarray-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN system_libraries " -l" system_flags)
configure_file(cmake/zfarray.pc.in zfarray.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/zfarray.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
