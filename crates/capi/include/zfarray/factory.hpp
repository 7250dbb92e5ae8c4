// Stands in for zfp/factory.hpp.
#pragma once

#include "detail/zfp_names.hpp"

namespace zfarray {
namespace detail {

template <class T>
array* construct(const array::header& header, const void* buffer, size_t bytes) {
  switch (header.dimensionality()) {
    case 1:
      return new array1<T>(header, buffer, bytes);
    case 2:
      return new array2<T>(header, buffer, bytes);
    case 3:
      return new array3<T>(header, buffer, bytes);
    default:
      return new array4<T>(header, buffer, bytes);
  }
}

}  // namespace detail

inline array* array::construct(const header& header, const void* buffer, size_t bytes) {
  return header.scalar_type() == ZFARRAY_F32 ? detail::construct<float>(header, buffer, bytes)
                                             : detail::construct<double>(header, buffer, bytes);
}

}  // namespace zfarray
