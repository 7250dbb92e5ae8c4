// What the C++ tests share.
#pragma once

#include <array>
#include <cstring>
#include <numeric>
#include <tuple>
#include <vector>

#include <zfarray.hpp>

#include "check.h"

template <size_t D>
using Index = std::array<size_t, D>;

template <size_t D>
size_t product(const Index<D>& size) {
  return std::accumulate(size.begin(), size.end(), size_t(1), std::multiplies<size_t>());
}

template <size_t D>
Index<D> unflatten(const Index<D>& size, size_t flat) {
  Index<D> index;
  for (size_t a = 0; a < D; flat /= size[a++]) index[a] = flat % size[a];
  return index;
}

// Constructs from indices and plain arguments, with each index spread into one argument per axis.
template <size_t D>
auto spread(const Index<D>& index) {
  return std::tuple_cat(index);
}
template <class Plain>
auto spread(const Plain& plain) {
  return std::make_tuple(plain);
}
template <class Made, class... Arguments>
Made make(const Arguments&... arguments) {
  return std::make_from_tuple<Made>(std::tuple_cat(spread(arguments)...));
}

// A lossless array in which each element is its flat index.
template <class Array, size_t D>
Array numbered(const Index<D>& size) {
  std::vector<typename Array::value_type> values(product(size));
  std::iota(values.begin(), values.end(), 0);
  return make<Array>(size, zfarray::lossless(), values.data());
}

template <class Array>
std::vector<typename Array::value_type> values_of(const Array& array) {
  std::vector<typename Array::value_type> values(array.size());
  array.get(values.data());
  return values;
}

template <class Work>
bool throws(const char* words, Work work) {
  try {
    work();
  } catch (const zfarray::exception& error) {
    if (std::strstr(error.what(), words)) return true;
    fprintf(stderr, "unexpected message: %s\n", error.what());
  }
  return false;
}

// Calls `check<Array>(size)` for every rank and type, on sizes that end in partial blocks.
#define FOR_EVERY_KIND(check, scale)                         \
  check<zfarray::array1f>(Index<1>{1001 * scale}),           \
      check<zfarray::array1d>(Index<1>{1002 * scale}),       \
      check<zfarray::array2f>(Index<2>{131, 9 * scale}),     \
      check<zfarray::array2d>(Index<2>{3, 301 * scale}),     \
      check<zfarray::array3f>(Index<3>{70, 5, 6 * scale}),   \
      check<zfarray::array3d>(Index<3>{9, 18, 7 * scale}),   \
      check<zfarray::array4f>(Index<4>{5, 6, 9, 5 * scale}), \
      check<zfarray::array4d>(Index<4>{35, 2, 5, 6 * scale})
