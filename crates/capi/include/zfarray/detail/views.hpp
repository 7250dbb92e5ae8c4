// Views of a box of an array. All but the private ones go through the array's own cache.
#pragma once

#include <tuple>

#include "frame.hpp"

namespace zfarray {
namespace detail {

template <class Array, size_t... A>
class const_view : public const_frame<typename Array::value_type, Array::rank, false, A...> {
  static constexpr size_t D = Array::rank;
  typedef const_frame<typename Array::value_type, D, false, A...> frame;

 public:
  typedef Array container_type;

  const_view(const Array* array) : const_view(array, array->bounds_) {}
  const_view(const Array* array, typename axis<A>::index... origin, typename axis<A>::index... size)
      : const_view(array, array->part(point<D>{{origin...}}, point<D>{{size...}})) {}
  ZFARRAY_INLINE const_view(const Array* array, const box<D>& bounds)
      : frame(array->lines_, bounds), array_(array) {}

  double rate() const { return array_->rate(); }
  config get_config() const { return array_->get_config(); }

 protected:
  const Array* array_;
};

template <class Array, size_t... A>
using view = writable<const_view<Array, A...>, Array::rank, A...>;

template <class Array, size_t... A>
class flat_view : public view<Array, A...> {
  typedef view<Array, A...> base;

 public:
  using base::base;

  // From an index to a flat one, and back.
  size_t index(typename axis<A>::index... index) const {
    const point<sizeof...(A)> at = this->bounds_.global({{index...}});
    return size_t(flat_order::offset(this->bounds_, at));
  }
  void ij(size_t& i, size_t& j, size_t flat) const { split(flat, i, j); }
  void ijk(size_t& i, size_t& j, size_t& k, size_t flat) const { split(flat, i, j, k); }
  void ijkl(size_t& i, size_t& j, size_t& k, size_t& l, size_t flat) const {
    split(flat, i, j, k, l);
  }

 private:
  void split(size_t flat, typename axis<A>::index&... index) const {
    const point<sizeof...(A)> local = this->unflatten(flat);
    std::tie(index...) = std::make_tuple(local[A]...);
  }
};

// view[k] is a slice of one axis less, so that view[k][j][i] is view(i, j, k).
template <class Array, size_t... A>
class nested_view : public view<Array, A...> {
  static constexpr size_t last = sizeof...(A) - 1;
  typedef view<Array, A...> base;
  typedef typename with_rank<detail::nested_view, Array, last>::type slice;

 public:
  using base::base;

  ZFARRAY_INLINE slice operator[](size_t index) const {
    box<Array::rank> bounds = this->bounds_;
    bounds.origin[last] += index;
    bounds.size[last] = 1;
    return slice(this->array_, bounds);
  }
};

template <class Array>
class nested_view<Array, 0> : public view<Array, 0> {
  typedef view<Array, 0> base;

 public:
  using base::base;
};

// A view with a cache of its own, for one thread. It sees all that was written before it was made.
template <class Array, size_t... A>
class private_const_view : public cache_owner, public const_view<Array, A...> {
  typedef const_view<Array, A...> base;

 public:
  private_const_view(const Array* array, size_t cache_size = 0)
      : private_const_view(base(array), array->handle(), cache_size) {}
  private_const_view(const Array* array, typename axis<A>::index... origin,
                     typename axis<A>::index... size, size_t cache_size = 0)
      : private_const_view(base(array, origin..., size...), array->handle(), cache_size) {}

  // The copy has a cache of its own too, as OpenMP's firstprivate needs.
  private_const_view(const private_const_view& other)
      : private_const_view(other, other.handle(), 0) {}
  private_const_view(private_const_view&&) = default;
  private_const_view& operator=(private_const_view&&) = default;

  // Shrinks to part `index` of `count` that have no block in common, along the longest axis.
  void partition(size_t index, size_t count) { this->set_bounds(this->bounds_.part(index, count)); }

 private:
  private_const_view(const base& view, zfarray_array* from, size_t cache_size)
      : cache_owner(ask_handle(zfarray_private, from)), base(view) {
    this->lines_ = cache<typename Array::value_type, Array::rank>(handle());
    if (cache_size != 0) set_cache_size(cache_size);
  }
};

// Its writes are stored when it is flushed or destroyed.
template <class Array, size_t... A>
using private_view = writable<private_const_view<Array, A...>, Array::rank, A...>;

}  // namespace detail
}  // namespace zfarray
