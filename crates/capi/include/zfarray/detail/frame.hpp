// Element access to a box of an array, which arrays and every kind of view share.
#pragma once

#include "accessors.hpp"

namespace zfarray {
namespace detail {

// A box of a D-dimensional array, indexed along the axes 0, 1, ... in `A`. A slice has fewer than
// D. A `Whole` one is known to start at zero, which lets the compiler hoist most of a row's
// arithmetic.
template <class T, size_t D, bool Whole, size_t... A>
class const_frame {
 public:
  static constexpr size_t rank = sizeof...(A);

  typedef T value_type;
  typedef detail::const_reference<T, D> const_reference;
  typedef walker<T, D, flat_order, false> const_pointer;
  typedef walker<T, D, block_order, false> const_iterator;

  ZFARRAY_INLINE size_t size() const { return bounds_.count(); }
  ZFARRAY_INLINE size_t size_x() const { return bounds_.size[existing<0, rank>()]; }
  ZFARRAY_INLINE size_t size_y() const { return bounds_.size[existing<1, rank>()]; }
  ZFARRAY_INLINE size_t size_z() const { return bounds_.size[existing<2, rank>()]; }
  ZFARRAY_INLINE size_t size_w() const { return bounds_.size[existing<3, rank>()]; }
  size_t size(size_t axis) const { return axis < rank ? bounds_.size[axis] : 1; }

  // The array's index of one of ours.
  ZFARRAY_INLINE size_t global_x(size_t i) const { return bounds_.origin[existing<0, D>()] + i; }
  ZFARRAY_INLINE size_t global_y(size_t j) const { return bounds_.origin[existing<1, D>()] + j; }
  ZFARRAY_INLINE size_t global_z(size_t k) const { return bounds_.origin[existing<2, D>()] + k; }
  ZFARRAY_INLINE size_t global_w(size_t l) const { return bounds_.origin[existing<3, D>()] + l; }

  ZFARRAY_INLINE const_reference operator()(typename axis<A>::index... index) const {
    return const_reference(locate(point<D>{{index...}}));
  }
  ZFARRAY_INLINE const_reference operator[](size_t flat) const {
    return const_reference(locate(unflatten(flat)));
  }

  ZFARRAY_INLINE const_iterator cbegin() const { return const_iterator(first()); }
  ZFARRAY_INLINE const_iterator cend() const { return const_iterator(past_last()); }
  ZFARRAY_INLINE const_iterator begin() const { return cbegin(); }
  ZFARRAY_INLINE const_iterator end() const { return cend(); }

 protected:
  ZFARRAY_INLINE const_frame(const cache<T, D>& lines, const box<D>& bounds) : lines_(lines) {
    set_bounds(bounds);
  }

  ZFARRAY_INLINE void set_bounds(const box<D>& bounds) {
    bounds_ = bounds;
    ZFARRAY_UNROLL
    for (size_t a = 0; a + 1 < rank; a++) {
      dividers_[a] = divider(bounds.size[a], bounds.count());
    }
  }

  ZFARRAY_INLINE box<D> bounds() const {
    return box<D>{Whole ? point<D>() : bounds_.origin, bounds_.size};
  }

  ZFARRAY_INLINE point<D> unflatten(size_t flat) const {
    point<D> local = {};
    ZFARRAY_UNROLL
    for (size_t a = 0; a + 1 < rank; a++) {
      const size_t rest = dividers_[a].quotient(flat, bounds_.size[a]);
      local[a] = flat - rest * bounds_.size[a];
      flat = rest;
    }
    local[rank - 1] = flat;
    return local;
  }

  ZFARRAY_INLINE place<T, D> locate(const point<D>& local) const {
    return place<T, D>{lines_, bounds(), bounds().global(local)};
  }
  ZFARRAY_INLINE place<T, D> past_last() const {
    return place<T, D>{lines_, bounds(), bounds().past_last()};
  }
  ZFARRAY_INLINE place<T, D> first() const { return size() != 0 ? locate({}) : past_last(); }

  // The box of `size` at our index `origin`.
  box<D> part(const point<D>& origin, const point<D>& size) const {
    for (size_t a = 0; a < D; a++) {
      if (size[a] <= bounds_.size[a] && origin[a] <= bounds_.size[a] - size[a]) continue;
      throw exception(std::to_string(size[a]) + " elements from " + std::to_string(origin[a]) +
                      " along " + "xyzw"[a] + " do not fit a size of " +
                      std::to_string(bounds_.size[a]));
    }
    return box<D>{bounds_.global(origin), size};
  }

  template <class, size_t...>
  friend class const_view;
  template <class, size_t...>
  friend class const_array;

  cache<T, D> lines_;
  box<D> bounds_;

 private:
  divider dividers_[rank];

  template <size_t Axis, size_t Axes>
  static constexpr size_t existing() {
    static_assert(Axis < Axes, "there is no such axis");
    return Axis;
  }
};

template <class T, size_t D, bool Whole, size_t... A>
constexpr size_t const_frame<T, D, Whole, A...>::rank;

// Adds writing to a class that derives from a const_frame.
template <class Base, size_t D, size_t... A>
class writable : public Base {
  typedef typename Base::value_type T;

 public:
  typedef detail::reference<T, D> reference;
  typedef walker<T, D, flat_order, true> pointer;
  typedef walker<T, D, block_order, true> iterator;

  using Base::Base;
  writable() = default;

  using Base::operator();
  using Base::operator[];
  using Base::begin;
  using Base::end;

  ZFARRAY_INLINE reference operator()(typename axis<A>::index... index) {
    return reference(this->locate(point<D>{{index...}}));
  }
  ZFARRAY_INLINE reference operator[](size_t flat) {
    return reference(this->locate(this->unflatten(flat)));
  }

  ZFARRAY_INLINE iterator begin() { return iterator(this->first()); }
  ZFARRAY_INLINE iterator end() { return iterator(this->past_last()); }

 protected:
  explicit writable(const Base& other) : Base(other) {}
};

// Names Class<Array, 0, ..., Rank - 1>.
template <template <class, size_t...> class Class, class Array, size_t Rank, size_t... A>
struct with_rank : with_rank<Class, Array, Rank - 1, Rank - 1, A...> {};

template <template <class, size_t...> class Class, class Array, size_t... A>
struct with_rank<Class, Array, 0, A...> {
  typedef Class<Array, A...> type;
};

}  // namespace detail
}  // namespace zfarray
