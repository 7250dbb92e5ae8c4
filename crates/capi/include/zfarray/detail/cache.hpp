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
    const size_t along = along_strip(table_, at), number = along / row_length;
    const zfarray_line* lines = table_->lines;
    if (ZFARRAY_LIKELY(number < table_->count)) {
      const T* values = static_cast<const T*>(lines[number].values);
      if (ZFARRAY_LIKELY(values)) return values[in_line(at, along)];
    }
    return value_of(fetch(handle_, at[0], at[1 % D], at[2 % D], at[3 % D]));
  }

  // The reference is good until the next access.
  ZFARRAY_INLINE T& write(const point<D>& at) const {
    const size_t along = along_strip(table_, at), number = along / row_length;
    if (ZFARRAY_LIKELY(number < table_->count)) {
      zfarray_line& line = table_->lines[number];
      const size_t slot = along % row_length / 4;
      // With no store here as a rule, the compiler need not load the tables' fields again.
      if (ZFARRAY_LIKELY(line.written >> slot & 1) ||
          (line.written && (line.written |= uint64_t(1) << slot)))
        return static_cast<T*>(line.values)[in_line(at, along)];
    }
    return *static_cast<T*>(value_of(open(handle_, at[0], at[1 % D], at[2 % D], at[3 % D])));
  }

 private:
  static constexpr size_t row_length = 4 * (D == 1 ? 64 : D == 2 ? 32 : 64 / sizeof(T));

  static ZFARRAY_INLINE size_t along_strip(const zfarray_line_table* table, const point<D>& at) {
    size_t along = at[0];
    ZFARRAY_UNROLL
    for (size_t a = 1; a < D; a++) along += at[a] / 4 * table->steps[a - 1];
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

  template <class Result>
  static ZFARRAY_INLINE Result value_of(const reply<Result>& got) {
    if (got.status != ZFARRAY_OK) fail(got.status);
    return got.result;
  }

  template <class Result, class Function>
  static ZFARRAY_INLINE reply<Result> call(Function function, zfarray_array* handle,
                                           const point<4>& at) {
    Result result = Result();
    const zfarray_status status = function(handle, at.reversed().at + (4 - D), &result);
    return {result, status};
  }

  // These two cannot throw, or the caller would have to keep its floats in memory at all times.
  // Indices come one by one, so that a hit need not put them in memory.
  static ZFARRAY_COLD reply<void*> open(zfarray_array* handle, size_t x, size_t y, size_t z,
                                        size_t w) noexcept {
    return call<void*>(zfarray_open, handle, {{x, y, z, w}});
  }

  static ZFARRAY_COLD reply<T> fetch(zfarray_array* handle, size_t x, size_t y, size_t z,
                                     size_t w) noexcept {
    const point<4> at = {{x, y, z, w}};
    // Passing the table as well would slow the hits.
    const zfarray_line_table* table = D > 1 ? zfarray_lines(handle) : nullptr;
    if (D > 1 && table->first_tag != 0) {
      point<D> own;
      size_t way = 0, cell = 0;
      ZFARRAY_UNROLL
      for (size_t a = 0; a < D; a++) {
        own[a] = at[a];
        way += a != 0 ? at[a] / 4 : 0;
        cell += at[a] % 4 << 2 * a;
      }
      way &= table->mask;
      if (table->tags[way] == table->first_tag + along_strip(table, own) / 4)
        return {static_cast<const T*>(table->blocks)[(way << 2 * D) + cell], ZFARRAY_OK};
    }
    return call<T>(zfarray_fetch, handle, at);
  }

  const zfarray_line_table* table_;
  zfarray_array* handle_;
};

}  // namespace detail
}  // namespace zfarray
