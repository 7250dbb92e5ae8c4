// Compressed arrays for C++11 and later, with the interface of zfp's: zfarray::array1<T> to
// array4<T>, for float and double. The first index varies fastest.
#pragma once

#include "zfarray/detail/arrays.hpp"
