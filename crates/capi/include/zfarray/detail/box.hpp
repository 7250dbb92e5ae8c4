// Indices, boxes, and the two orders in which a box is walked. Axis 0 is x, and varies fastest.
#pragma once

#include <algorithm>

#include "basics.hpp"

namespace zfarray {
namespace detail {

// Gives a function one size_t parameter for each axis of a pack.
template <size_t>
struct axis {
  typedef size_t index;
};

template <size_t D>
struct point {
  size_t at[D];

  ZFARRAY_INLINE size_t& operator[](size_t a) { return at[a]; }
  ZFARRAY_INLINE size_t operator[](size_t a) const { return at[a]; }

  // In the order of the C API.
  ZFARRAY_INLINE point reversed() const {
    point result;
    ZFARRAY_UNROLL
    for (size_t a = 0; a < D; a++) result[a] = at[D - 1 - a];
    return result;
  }

  ZFARRAY_INLINE bool operator==(const point& other) const {
    // The last axis comes first, since it alone tells most iterators from the end.
    ZFARRAY_UNROLL
    for (size_t a = 1; a <= D; a++)
      if (at[D - a] != other[D - a]) return false;
    return true;
  }
};

// Divides by multiplying, where that is exact for all numbers up to a limit.
class divider {
 public:
  divider() = default;

#if defined(__SIZEOF_INT128__)
  ZFARRAY_INLINE divider(size_t divisor, size_t limit)
      : inverse_(divisor > 1 && high(divisor, limit) == 0 ? UINT64_MAX / divisor + 1 : 0) {}

  // An empty array has a divisor of zero, and `&a[0]` is still valid.
  ZFARRAY_INLINE size_t quotient(size_t number, size_t divisor) const {
    if (ZFARRAY_LIKELY(inverse_ != 0)) return high(number, inverse_);
    return divisor > 1 ? number / divisor : number;
  }

 private:
  static ZFARRAY_INLINE uint64_t high(uint64_t a, uint64_t b) { return __uint128_t(a) * b >> 64; }

  uint64_t inverse_ = 0;
#else
  divider(size_t, size_t) {}
  size_t quotient(size_t number, size_t divisor) const {
    return divisor > 1 ? number / divisor : number;
  }
#endif
};

template <size_t D>
struct box {
  point<D> origin, size;

  ZFARRAY_INLINE size_t end(size_t a) const { return origin[a] + size[a]; }

  // The elements in the first `axes` axes.
  ZFARRAY_INLINE size_t count(size_t axes = D) const {
    size_t product = 1;
    ZFARRAY_UNROLL
    for (size_t a = 0; a < D; a++) product *= a < axes ? size[a] : 1;
    return product;
  }

  // The array's index of a local one.
  ZFARRAY_INLINE point<D> global(point<D> local) const {
    ZFARRAY_UNROLL
    for (size_t a = 0; a < D; a++) local[a] += origin[a];
    return local;
  }

  // The local index of a flat one.
  ZFARRAY_INLINE point<D> unflatten(size_t flat) const {
    point<D> local = {};
    ZFARRAY_UNROLL
    for (size_t a = 0; a + 1 < D; a++) {
      local[a] = flat % size[a];
      flat /= size[a];
    }
    local[D - 1] = flat;
    return local;
  }

  // Where both orders end.
  ZFARRAY_INLINE point<D> past_last() const {
    point<D> at = origin;
    at[D - 1] = end(D - 1);
    return at;
  }

  // The part of axis `a` that lies in the same block as `at`.
  ZFARRAY_INLINE size_t block_start(size_t a, size_t at) const {
    return (at & ~size_t(3)) > origin[a] ? at & ~size_t(3) : origin[a];
  }
  ZFARRAY_INLINE size_t block_end(size_t a, size_t at) const {
    return (at | 3) + 1 < end(a) ? (at | 3) + 1 : end(a);
  }

  // Part `index` of `parts` that share no block, cut along the longest axis.
  box part(size_t index, size_t parts) const {
    if (index >= parts) throw exception("the index of a part must be less than their count");
    size_t a = 0;
    for (size_t other = 1; other < D; other++) a = size[other] >= size[a] ? other : a;
    const size_t first = origin[a] / 4, blocks = (end(a) + 3) / 4 - first;
    const auto cut = [&](size_t part) {
      return std::min(std::max(4 * (first + blocks * part / parts), origin[a]), end(a));
    };
    box result = *this;
    result.origin[a] = cut(index);
    result.size[a] = cut(index + 1) - cut(index);
    return result;
  }
};

// Both orders carry from axis to axis with a flag. A return from inside their loops would leave the
// axis a variable, and the index in memory.

// Row by row, as pointers go.
struct flat_order {
  template <size_t D>
  static ZFARRAY_INLINE void next(const box<D>& box, point<D>& at) {
    bool done = false;
    ZFARRAY_UNROLL
    for (size_t a = 0; a < D; a++) {
      if (done) continue;
      done = ZFARRAY_LIKELY(++at[a] != box.end(a)) || a == D - 1;
      if (!done) at[a] = box.origin[a];
    }
  }

  template <size_t D>
  static ZFARRAY_INLINE void previous(const box<D>& box, point<D>& at) {
    bool done = false;
    ZFARRAY_UNROLL
    for (size_t a = 0; a < D; a++) {
      if (done) continue;
      done = ZFARRAY_LIKELY(at[a]-- != box.origin[a]) || a == D - 1;
      if (!done) at[a] = box.end(a) - 1;
    }
  }

  template <size_t D>
  static ZFARRAY_INLINE std::ptrdiff_t offset(const box<D>& box, const point<D>& at) {
    size_t flat = 0;
    ZFARRAY_UNROLL
    for (size_t a = 0; a < D; a++) flat += (at[a] - box.origin[a]) * box.count(a);
    return std::ptrdiff_t(flat);
  }

  template <size_t D>
  static ZFARRAY_INLINE void advance(const box<D>& box, point<D>& at, std::ptrdiff_t distance) {
    if (D == 1 || at[0] - box.origin[0] + size_t(distance) < box.size[0]) {
      at[0] += size_t(distance);
    } else if (box.count() != 0) {
      // Reverse loops often stop just before the first element.
      const std::ptrdiff_t flat = offset(box, at) + distance;
      at = box.global(box.unflatten(size_t(flat) + (flat < 0 ? box.count() : 0)));
      if (flat < 0) at[D - 1] -= box.size[D - 1];
    }
  }
};

// Block by block, and row by row within a block, as iterators go.
struct block_order {
  template <size_t D>
  static ZFARRAY_INLINE void next(const box<D>& box, point<D>& at) {
    if (D == 1) return void(at[0]++);
    bool done = false;
    ZFARRAY_UNROLL
    for (size_t a = 0; a < D; a++) {
      if (done) continue;
      done = ZFARRAY_LIKELY((at[a] + 1) % 4 != 0 && at[a] + 1 != box.end(a));
      at[a] = done ? at[a] + 1 : box.block_start(a, at[a]);
    }
    if (done) return;
    ZFARRAY_UNROLL
    for (size_t a = 0; a < D; a++) {
      if (done) continue;
      at[a] = box.block_end(a, at[a]);
      done = at[a] != box.end(a) || a == D - 1;
      if (!done) at[a] = box.origin[a];
    }
  }

  template <size_t D>
  static ZFARRAY_INLINE void previous(const box<D>& box, point<D>& at) {
    if (D == 1) return void(at[0]--);
    if (at[D - 1] == box.end(D - 1)) {
      ZFARRAY_UNROLL
      for (size_t a = 0; a < D; a++) at[a] = box.end(a) - 1;
      return;
    }
    bool done = false;
    ZFARRAY_UNROLL
    for (size_t a = 0; a < D; a++) {
      if (done) continue;
      done = ZFARRAY_LIKELY(at[a] % 4 != 0 && at[a] != box.origin[a]);
      at[a] = (done ? at[a] : box.block_end(a, at[a])) - 1;
    }
    if (done) return;
    ZFARRAY_UNROLL
    for (size_t a = 0; a < D; a++) {
      if (done) continue;
      const size_t start = box.block_start(a, at[a]);
      done = start != box.origin[a];
      at[a] = (done ? start : box.end(a)) - 1;
    }
  }

  template <size_t D>
  static ZFARRAY_INLINE std::ptrdiff_t offset(const box<D>& box, const point<D>& at) {
    if (D == 1) return std::ptrdiff_t(at[0] - box.origin[0]);
    if (at[D - 1] == box.end(D - 1)) return std::ptrdiff_t(box.count());
    // Each axis in turn narrows the box to a slab, `thickness` elements in its later axes.
    size_t before = 0, within = 0, thickness = 1;
    ZFARRAY_UNROLL
    for (size_t step = 1; step <= D; step++) {
      const size_t a = D - step, start = box.block_start(a, at[a]);
      const size_t extent = box.block_end(a, at[a]) - start;
      before += (start - box.origin[a]) * thickness * box.count(a);
      within = within * extent + (at[a] - start);
      thickness *= extent;
    }
    return std::ptrdiff_t(before + within);
  }

  template <size_t D>
  static ZFARRAY_INLINE void advance(const box<D>& box, point<D>& at, std::ptrdiff_t distance) {
    if (D == 1) return void(at[0] += size_t(distance));
    size_t rest = size_t(offset(box, at) + distance), thickness = 1;
    if (rest >= box.count()) return void(at = box.past_last());
    detail::box<D> block;
    ZFARRAY_UNROLL
    for (size_t step = 1; step <= D; step++) {
      const size_t a = D - step, per_layer = thickness * box.count(a);
      const size_t layer = box.origin[a] + rest / per_layer;
      block.origin[a] = box.block_start(a, layer);
      block.size[a] = box.block_end(a, layer) - block.origin[a];
      rest -= (block.origin[a] - box.origin[a]) * per_layer;
      thickness *= block.size[a];
    }
    at = block.global(block.unflatten(rest));
  }
};

}  // namespace detail
}  // namespace zfarray
