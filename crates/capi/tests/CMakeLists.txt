# The C++ tests, as a project that uses the installed package.
cmake_minimum_required(VERSION 3.18)
project(zfarray_tests C CXX)

find_package(zfarray 0.1 REQUIRED)
find_package(OpenMP REQUIRED)
enable_testing()

set(CMAKE_CXX_STANDARD 17)
# Warnings in the installed headers count too.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -Wpedantic -Werror -g1 -fsanitize=address,undefined
                    -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)

function(add_program name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} ${ARGN})
  add_test(${name} ${name})
endfunction()

add_program(elements zfarray::zfarray)
add_program(arrays zfarray::static)
add_program(against_zfp zfarray::zfarray zfp)
add_program(fork zfarray::zfarray)
add_program(openmp zfarray::zfarray OpenMP::OpenMP_CXX)
