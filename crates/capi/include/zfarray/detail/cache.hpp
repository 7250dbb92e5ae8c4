// Finding an element among the library's decoded lines, with no call unless it is not there.
//
// Think of all blocks side by side in raster order, as one strip that is 4 cells thick along every
// axis but x. A line is a fixed length of that strip.
#pragma once

#include "box.hpp"

namespace zfarray {
namespace detail {

template <class T, size_t D>
class cache {
  static_assert(std::is_same<T, float>::value || std::is_same<T, double>::value,
                "arrays hold float or double");

 public:
  cache() : table_(), handle_() {}

  explicit cache(zfarray_array* handle) : table_(zfarray_lines(handle)), handle_(handle) {
    if (table_->row_length != row_length)
      throw exception("zfarray's headers and library are of different versions", ZFARRAY_INTERNAL);
  }

  zfarray_array* handle() const { return handle_; }

  ZFARRAY_INLINE T read(const point<D>& at) const {
    const size_t along = along_strip(at), number = along / row_length;
    const zfarray_line* lines = table_->lines;
    if (ZFARRAY_LIKELY(number < table_->count)) {
      const T* values = static_cast<const T*>(lines[number].values);
      if (ZFARRAY_LIKELY(values)) return values[in_line(at, along)];
    }
    return miss<T>(zfarray_fetch, at);
  }

  // The reference is good until the next access.
  ZFARRAY_INLINE T& write(const point<D>& at) const {
    const size_t along = along_strip(at), number = along / row_length;
    if (ZFARRAY_LIKELY(number < table_->count)) {
      zfarray_line& line = table_->lines[number];
      const uint64_t block = uint64_t(1) << (along % row_length / 4);
      // With no store here as a rule, the compiler need not load the tables' fields again.
      if (ZFARRAY_LIKELY(line.written & block) || (line.written && (line.written |= block)))
        return static_cast<T*>(line.values)[in_line(at, along)];
    }
    return *static_cast<T*>(miss<void*>(zfarray_open, at));
  }

 private:
  static constexpr size_t row_length = 4 * (D == 1 ? 64 : D == 2 ? 32 : 64 / sizeof(T));

  ZFARRAY_INLINE size_t along_strip(const point<D>& at) const {
    size_t along = at[0];
    ZFARRAY_UNROLL
    for (size_t a = 1; a < D; a++) along += at[a] / 4 * table_->steps[a - 1];
    return along;
  }

  static ZFARRAY_INLINE size_t in_line(const point<D>& at, size_t along) {
    size_t row = 0;
    ZFARRAY_UNROLL
    for (size_t a = 1; a < D; a++) row += at[a] % 4 << 2 * (a - 1);
    return row * row_length + along % row_length;
  }

  template <class Result>
  struct reply {
    Result result;
    zfarray_status status;
  };

  // The call itself cannot throw, or the caller would have to keep its floats in memory at all
  // times.
  template <class Result, class Function>
  ZFARRAY_INLINE Result miss(Function function, const point<D>& at) const {
    const reply<Result> got =
        call<Result>(function, handle_, at[0], at[1 % D], at[2 % D], at[3 % D]);
    if (got.status != ZFARRAY_OK) fail(got.status);
    return got.result;
  }

  // Indices come one by one, so that a hit need not put them in memory.
  template <class Result, class Function>
  static ZFARRAY_COLD reply<Result> call(Function function, zfarray_array* handle, size_t x,
                                         size_t y, size_t z, size_t w) noexcept {
    const size_t index[] = {w, z, y, x};
    Result result = Result();
    const zfarray_status status = function(handle, index + (4 - D), &result);
    return {result, status};
  }

  const zfarray_line_table* table_;
  zfarray_array* handle_;
};

}  // namespace detail
}  // namespace zfarray
