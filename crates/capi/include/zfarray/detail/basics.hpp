// Errors, modes, and ownership of what the C library hands out.
#pragma once

#include <cmath>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "../../zfarray.h"

#if defined(__GNUC__)
#define ZFARRAY_INLINE inline __attribute__((always_inline))
#define ZFARRAY_COLD __attribute__((noinline, cold))
#define ZFARRAY_LIKELY(condition) __builtin_expect(!!(condition), 1)
// Loops over axes must vanish at -O2 too, or indices would live in memory.
#define ZFARRAY_UNROLL _Pragma("GCC unroll 4")
#else
#define ZFARRAY_INLINE inline
#define ZFARRAY_COLD
#define ZFARRAY_LIKELY(condition) (condition)
#define ZFARRAY_UNROLL
#endif

namespace zfarray {

// What every failure throws.
class exception : public std::runtime_error {
 public:
  exception(const std::string& message, zfarray_status status = ZFARRAY_INVALID_ARGUMENT)
      : std::runtime_error(message), status_(status) {}

  zfarray_status status() const { return status_; }

 private:
  zfarray_status status_;
};

namespace detail {
[[noreturn]] ZFARRAY_COLD inline void fail(zfarray_status status) {
  throw exception(zfarray_last_error(), status);
}
}  // namespace detail

// Throws unless a call of the C API succeeded.
inline void check(zfarray_status status) {
  if (status != ZFARRAY_OK) detail::fail(status);
}

// How much of each value an array keeps. A plain number is a rate.
struct config : zfarray_mode {
  config(double rate) : zfarray_mode(zfarray_rate(rate)) {}
  config(const zfarray_mode& mode) : zfarray_mode(mode) {}

  // From a zfp_config, which marks a rate for word alignment with a minus sign.
  template <class Zfp, class = decltype(std::declval<Zfp>().arg.tolerance)>
  config(const Zfp& other) : zfarray_mode() {
    kind = other.mode;
    if (kind == ZFARRAY_RATE) value = std::fabs(other.arg.rate);
    if (kind == ZFARRAY_PRECISION) value = other.arg.precision;
    if (kind == ZFARRAY_ACCURACY) value = other.arg.tolerance;
  }
};

inline config rate(double bits) { return zfarray_rate(bits); }
inline config precision(unsigned planes) { return zfarray_precision(planes); }
inline config accuracy(double tolerance) { return zfarray_accuracy(tolerance); }
inline config lossless() { return zfarray_lossless(); }

// The parts that size_bytes() can count, with the values of ZFP_DATA_*.
namespace data {
enum : unsigned {
  unused = 0x01,
  padding = 0x02,
  meta = 0x04,
  exceptions = 0x08,
  payload = 0x10,
  index = 0x20,
  cache = 0x40,
  header = 0x80,
  all = 0xff
};
}

namespace detail {

// A type or a kind of mode. It passes for our constants and for zfp's enums, which have the same
// values.
struct code {
  int value;

  operator int() const { return value; }
  template <class Enum, class = typename std::enable_if<std::is_enum<Enum>::value>::type>
  operator Enum() const {
    return Enum(value);
  }

  template <class Other>
  bool operator==(Other other) const {
    return value == int(other);
  }
  template <class Other>
  bool operator!=(Other other) const {
    return value != int(other);
  }
};

// Calls a C function whose last parameter is its result.
template <class Result, class Function, class... Arguments>
Result ask(Function function, Arguments... arguments) {
  Result result;
  check(function(arguments..., &result));
  return result;
}

struct release {
  void operator()(zfarray_array* handle) const { zfarray_free(handle); }
  void operator()(zfarray_bytes* bytes) const { zfarray_bytes_free(bytes); }
};

typedef std::unique_ptr<zfarray_array, release> owned_handle;

template <class Function, class... Arguments>
owned_handle ask_handle(Function function, Arguments... arguments) {
  return owned_handle(ask<zfarray_array*>(function, arguments...));
}

template <class Function, class... Arguments>
std::vector<unsigned char> ask_bytes(Function function, Arguments... arguments) {
  zfarray_bytes bytes = ask<zfarray_bytes>(function, arguments...);
  const std::unique_ptr<zfarray_bytes, release> owner(&bytes);
  return std::vector<unsigned char>(bytes.data, bytes.data + bytes.size);
}

// The cache controls of arrays and private views, for a class with a handle.
class cache_owner {
 public:
  // The most decoded bytes that the cache may hold now. It is allocated as it is used.
  size_t cache_size() const { return ask<size_t>(zfarray_cache_budget, handle()); }

  // Flushes, and fixes the size at a power of two of at least `bytes`. Zero gives the default.
  void set_cache_size(size_t bytes) {
    size_t size = bytes != 0;
    while (size < bytes) size = size <= SIZE_MAX / 2 ? 2 * size : SIZE_MAX;
    check(zfarray_set_cache_budget(handle(), size));
  }

  // Encodes what has been written, and empties the cache.
  void flush_cache() const { check(zfarray_flush(handle())); }

  // Empties the cache, and forgets the writes that are still in it.
  void clear_cache() const { check(zfarray_discard(handle())); }

  // For calls of the C API that keep the shape.
  zfarray_array* handle() const { return handle_.get(); }

 protected:
  explicit cache_owner(owned_handle handle) : handle_(std::move(handle)) {}

 private:
  owned_handle handle_;
};

}  // namespace detail
}  // namespace zfarray
