// Proxy references, pointers and iterators. They name an element by its index, so they outlive
// evictions, flushes and the view that they came from, unless that is a private one.
#pragma once

#include <iterator>

#include "cache.hpp"

namespace zfarray {
namespace detail {

// An element of a box. The compiler drops the box wherever only the element is used.
template <class T, size_t D>
struct place {
  cache<T, D> lines;
  box<D> bounds;
  point<D> at;

  ZFARRAY_INLINE const point<D>& checked() const {
#ifdef ZFARRAY_CHECK_BOUNDS
    for (size_t a = 0; a < D; a++) {
      if (at[a] - bounds.origin[a] < bounds.size[a]) continue;
      throw exception("index " + std::to_string(at[a] - bounds.origin[a]) + " along " + "xyzw"[a] +
                      " is out of bounds for a size of " + std::to_string(bounds.size[a]));
    }
#endif
    return at;
  }

  ZFARRAY_INLINE T read() const { return lines.read(checked()); }
  ZFARRAY_INLINE T& write() const { return lines.write(checked()); }
};

template <class T, size_t D, class Order, bool Writable>
class walker;

template <class T, size_t D>
class const_reference {
 public:
  typedef T value_type;

  ZFARRAY_INLINE explicit const_reference(const place<T, D>& place) : place_(place) {}
  const_reference(const const_reference&) = default;
  void operator=(const const_reference&) = delete;

  ZFARRAY_INLINE operator T() const { return place_.read(); }

  ZFARRAY_INLINE walker<T, D, flat_order, false> operator&() const {
    return walker<T, D, flat_order, false>(place_);
  }

 protected:
  place<T, D> place_;
};

template <class T, size_t D>
class reference : public const_reference<T, D> {
 public:
  ZFARRAY_INLINE explicit reference(const place<T, D>& place) : const_reference<T, D>(place) {}
  reference(const reference&) = default;

  ZFARRAY_INLINE reference operator=(const reference& other) const { return *this = T(other); }
  ZFARRAY_INLINE reference operator=(T value) const { return element() = value, *this; }
  ZFARRAY_INLINE reference operator+=(T value) const { return element() += value, *this; }
  ZFARRAY_INLINE reference operator-=(T value) const { return element() -= value, *this; }
  ZFARRAY_INLINE reference operator*=(T value) const { return element() *= value, *this; }
  ZFARRAY_INLINE reference operator/=(T value) const { return element() /= value, *this; }

  ZFARRAY_INLINE walker<T, D, flat_order, true> operator&() const {
    return walker<T, D, flat_order, true>(this->place_);
  }

  friend ZFARRAY_INLINE void swap(reference first, reference second) {
    const T value = first;
    first = second;
    second = value;
  }

 private:
  ZFARRAY_INLINE T& element() const { return this->place_.write(); }
};

// What can be compared, whether or not it is writable.
template <class T, size_t D, class Order>
class position {
 public:
  ZFARRAY_INLINE position(std::nullptr_t = nullptr) : place_() {}
  ZFARRAY_INLINE explicit position(const place<T, D>& place) : place_(place) {}

  // The index in the array or view.
  ZFARRAY_INLINE size_t i() const { return local<0>(); }
  ZFARRAY_INLINE size_t j() const { return local<1>(); }
  ZFARRAY_INLINE size_t k() const { return local<2>(); }
  ZFARRAY_INLINE size_t l() const { return local<3>(); }

  friend ZFARRAY_INLINE std::ptrdiff_t operator-(const position& a, const position& b) {
    return Order::offset(a.place_.bounds, a.place_.at) -
           Order::offset(a.place_.bounds, b.place_.at);
  }
  friend ZFARRAY_INLINE bool operator==(const position& a, const position& b) {
    return a.place_.at == b.place_.at && a.place_.lines.handle() == b.place_.lines.handle();
  }
  friend ZFARRAY_INLINE bool operator!=(const position& a, const position& b) { return !(a == b); }
  friend ZFARRAY_INLINE bool operator<(const position& a, const position& b) { return a - b < 0; }
  friend ZFARRAY_INLINE bool operator>(const position& a, const position& b) { return a - b > 0; }
  friend ZFARRAY_INLINE bool operator<=(const position& a, const position& b) { return a - b <= 0; }
  friend ZFARRAY_INLINE bool operator>=(const position& a, const position& b) { return a - b >= 0; }

 protected:
  place<T, D> place_;

 private:
  template <size_t Axis>
  ZFARRAY_INLINE size_t local() const {
    static_assert(Axis < D, "the array has no such axis");
    return place_.at[Axis] - place_.bounds.origin[Axis];
  }
};

// A pointer in flat order, and an iterator in block order.
template <class T, size_t D, class Order, bool Writable>
class walker : public position<T, D, Order> {
  typedef position<T, D, Order> base;
  using base::place_;

 public:
  typedef T value_type;
  typedef std::ptrdiff_t difference_type;
  typedef std::random_access_iterator_tag iterator_category;
  typedef detail::const_reference<T, D> const_reference;
  typedef walker<T, D, flat_order, false> const_pointer;
  typedef walker<T, D, flat_order, Writable> pointer;
  typedef
      typename std::conditional<Writable, detail::reference<T, D>, const_reference>::type reference;

  ZFARRAY_INLINE walker(std::nullptr_t = nullptr) {}
  ZFARRAY_INLINE explicit walker(const place<T, D>& place) : base(place) {}

  template <bool Other, class = typename std::enable_if<Other && !Writable>::type>
  ZFARRAY_INLINE walker(const walker<T, D, Order, Other>& other) : base(other) {}

  ZFARRAY_INLINE reference operator*() const { return reference(place_); }
  ZFARRAY_INLINE reference operator[](difference_type distance) const {
    return *(*this + distance);
  }

  ZFARRAY_INLINE walker& operator++() { return Order::next(place_.bounds, place_.at), *this; }
  ZFARRAY_INLINE walker& operator--() { return Order::previous(place_.bounds, place_.at), *this; }
  ZFARRAY_INLINE walker operator++(int) {
    const walker before = *this;
    return ++*this, before;
  }
  ZFARRAY_INLINE walker operator--(int) {
    const walker before = *this;
    return --*this, before;
  }

  ZFARRAY_INLINE walker& operator+=(difference_type distance) {
    return Order::advance(place_.bounds, place_.at, distance), *this;
  }
  ZFARRAY_INLINE walker& operator-=(difference_type distance) { return *this += -distance; }

  friend ZFARRAY_INLINE walker operator+(walker from, difference_type by) { return from += by; }
  friend ZFARRAY_INLINE walker operator+(difference_type by, walker from) { return from += by; }
  friend ZFARRAY_INLINE walker operator-(walker from, difference_type by) { return from -= by; }
};

}  // namespace detail
}  // namespace zfarray
