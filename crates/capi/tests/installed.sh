#!/usr/bin/env bash
# Builds and runs every C and C++ program against the package in the prefix $1, in a new directory.
set -euo pipefail
prefix=$(realpath "$1")
capi=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$capi"/{tests,examples,benches} "$work"
cd "$work"

export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
read -ra shared <<<"$(pkg-config --cflags --libs zfarray) -Wl,-rpath,$prefix/lib"
read -ra static <<<"$(pkg-config --cflags --libs --static zfarray)"
strict=(-Wall -Wextra -Wpedantic -Werror)

echo "C, through pkg-config"
cc -std=c99 "${strict[@]}" -fsanitize=address tests/c_api.c "${shared[@]}" -lm -o c_shared
ASAN_OPTIONS=allocator_may_return_null=1 ./c_shared
cc -std=c99 "${strict[@]}" tests/c_api.c "${static[@]/#-lzfarray/-l:libzfarray.a}" -o c_static
./c_static

echo "C++, through find_package and under AddressSanitizer"
cmake -S tests -B build -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build build --parallel 2
(cd build && ctest --output-on-failure)

echo "One stencil program on zfp's arrays and ours"
sed 's|<zfp/|<zfarray/|; s|zfp::|zfarray::|g' examples/stencil.cpp >ported.cpp
c++ -std=c++11 -O2 examples/stencil.cpp -lzfp -o theirs
c++ -std=c++11 -O2 "${strict[@]}" ported.cpp "${shared[@]}" -o ours
./theirs 45 3 1000000 >theirs.txt
./ours 45 3 1000000 >ours.txt
diff theirs.txt ours.txt
c++ -std=c++20 -fopenmp -fsyntax-only "${strict[@]}" -I"$prefix/include" benches/features.cpp

echo "The manual's examples"
awk '/^```$/ { file = "" } file { print > file } /^```c(pp)?$/ { file = "manual" NR "." substr($0, 4) }' \
    "$capi/../../docs/c.md"
for source in manual*.c manual*.cpp; do
    compiler=$([[ $source == *.c ]] && echo cc || echo c++)
    "$compiler" "${strict[@]}" -fopenmp "$source" "${shared[@]}" -lm -o example
    ./example
done
