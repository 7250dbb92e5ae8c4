// The arrays, written once for every rank.
#pragma once

#include <exception>
#include <mutex>

#include "base.hpp"
#include "views.hpp"

namespace zfarray {
namespace detail {

// Everything but writing to single elements. `A` is 0, 1, ..., with one entry for each axis.
template <class T, size_t... A>
class const_array : public array, public const_frame<T, sizeof...(A), true, A...> {
  static constexpr size_t D = sizeof...(A);
  static constexpr zfarray_type type = sizeof(T) == 4 ? ZFARRAY_F32 : ZFARRAY_F64;
  typedef const_frame<T, D, true, A...> frame;

 public:
  typedef const_array container_type;
  typedef detail::const_view<const_array, A...> const_view;
  typedef detail::private_const_view<const_array, A...> private_const_view;

  // Empty, and lossless until it is given a mode.
  const_array() : const_array(create(point<D>(), lossless(), nullptr)) {}

  // Of `values`, in which x varies fastest, or of zeros. `config` may be a plain rate.
  const_array(typename axis<A>::index... size, const config& config, const T* values = nullptr,
              size_t cache_size = 0)
      : const_array(create(point<D>{{size...}}, config, values)) {
    if (cache_size != 0) set_cache_size(cache_size);
  }

  // From the header and the compressed_data() of one of our arrays or zfp's, or of zeros.
  const_array(const header& header, const void* buffer = nullptr, size_t bytes = 0)
      : const_array(restore(header.field(), buffer, bytes)) {}

  // A copy of a view or of another kind of array, in the mode of that array.
  template <class View, class = typename std::enable_if<View::rank == D>::type>
  const_array(const View& view)
      : const_array(create(point<D>{{view.size(A)...}}, view.get_config(), nullptr)) {
    const zfarray_field source = ask<zfarray_field>(zfarray_describe, view.lines_.handle());
    if (source.has_missing) set_missing(source.missing);
    const box<D> all = this->bounds();
    point<D> at = {};
    for (size_t left = all.count(); left != 0; left--, block_order::next(all, at)) {
      const T value = T(view(at[A]...));
      this->lines_.write(at) = value;
    }
  }

  // Takes over a handle of the C API.
  explicit const_array(owned_handle handle)
      : array(std::move(handle)), frame(cache<T, D>(this->handle()), bounds_of(describe())) {}

  const_array(const const_array& other) : const_array(ask_handle(zfarray_clone, other.handle())) {}
  const_array(const_array&& other) noexcept : const_array() { swap(other); }

  const_array& operator=(const const_array& other) { return *this = const_array(other); }
  const_array& operator=(const_array&& other) noexcept { return swap(other), *this; }

  // Takes constant time. Views and iterators stay with their variable, as they do in zfp.
  void swap(const_array& other) {
    check(zfarray_swap(handle(), other.handle()));
    const box<D> ours = this->bounds_;
    this->set_bounds(other.bounds_);
    other.set_bounds(ours);
  }

  // Values keep their indices, and new ones are zero. With `clear`, all are.
  void resize(typename axis<A>::index... size, bool clear = false) {
    const point<D> shape = {{size...}};
    check(zfarray_resize(handle(), shape.reversed().at, 0));
    this->set_bounds({point<D>(), shape});
    if (clear) set(nullptr);
  }

  // All values at once, on several threads if they are many. Null sets zeros.
  void get(T* values) const { check(zfarray_read(handle(), values, this->size() * sizeof(T))); }
  void set(const T* values, bool /* compact */ = true) {
    check(values ? zfarray_write(handle(), values, this->size() * sizeof(T))
                 : zfarray_fill(handle(), 0));
  }

  // The same for a box, given as for a view.
  void get(typename axis<A>::index... origin, typename axis<A>::index... size, T* values) const {
    const box<D> box = c_box({{origin...}}, {{size...}});
    check(
        zfarray_read_region(handle(), box.origin.at, box.size.at, values, box.count() * sizeof(T)));
  }
  void set(typename axis<A>::index... origin, typename axis<A>::index... size, const T* values) {
    const box<D> box = c_box({{origin...}}, {{size...}});
    check(zfarray_write_region(handle(), box.origin.at, box.size.at, values,
                               box.count() * sizeof(T)));
  }

  // Changes the blocks that a box touches, and keeps the data.
  using array::set_config;
  void set_config(typename axis<A>::index... origin, typename axis<A>::index... size,
                  const config& config) {
    const box<D> box = c_box({{origin...}}, {{size...}});
    check(zfarray_set_region_mode(handle(), box.origin.at, box.size.at, config));
  }

  // The mode of the block that holds an element.
  using array::get_config;
  config get_config(typename axis<A>::index... index) const {
    return ask<zfarray_mode>(zfarray_block_mode, handle(), point<D>{{index...}}.reversed().at);
  }

  // Gives each block the mode `choose(i, j, ..., values, count)`, where the index is the block's
  // first. Several threads call it at once, and it must not use this array. If it throws, that
  // block stays as it is, and the exception arrives here.
  template <class Choose>
  void retune(Choose choose) {
    chooser<Choose> state(choose);
    const zfarray_status status = zfarray_retune(handle(), chooser<Choose>::call, &state);
    if (state.thrown) std::rethrow_exception(state.thrown);
    check(status);
  }

 private:
  template <class Choose>
  struct chooser {
    explicit chooser(Choose& choose) : choose(choose) {}

    static zfarray_mode call(const size_t* origin, const void* values, size_t count,
                             void* context) {
      chooser& self = *static_cast<chooser*>(context);
      try {
        return config(self.choose(origin[D - 1 - A]..., static_cast<const T*>(values), count));
      } catch (...) {
        const std::lock_guard<std::mutex> turn(self.mutex);
        self.thrown = std::current_exception();
        return zfarray_mode();
      }
    }

    Choose& choose;
    std::mutex mutex;
    std::exception_ptr thrown;
  };

  box<D> c_box(const point<D>& origin, const point<D>& size) const {
    const box<D> box = this->part(origin, size);
    return {box.origin.reversed(), box.size.reversed()};
  }

  static box<D> bounds_of(const zfarray_field& field) {
    if (field.type != type || field.rank != D) {
      const auto name = [](size_t rank, zfarray_type of) {
        return std::to_string(rank) + (of == ZFARRAY_F32 ? "-D floats" : "-D doubles");
      };
      throw exception("the data are " + name(field.rank, field.type) + ", not " + name(D, type));
    }
    return {point<D>(), {{field.shape[D - 1 - A]...}}};
  }

  static owned_handle create(const point<D>& size, const config& config, const T* values) {
    const zfarray_field field = {type, D, {size[D - 1 - A]...}, config, false, 0};
    return ask_handle(zfarray_create, &field, values, zfarray_field_bytes(&field));
  }

  static owned_handle restore(const zfarray_field& field, const void* buffer, size_t bytes) {
    if (!buffer) return ask_handle(zfarray_create, &field, nullptr, size_t(0));
    if (bytes == 0)
      bytes = ask<size_t>(zfarray_zfp_max_size, &field, uint32_t(ZFARRAY_ZFP_NO_HEADER));
    return ask_handle(zfarray_from_zfp, buffer, bytes, &field, SIZE_MAX);
  }
};

template <class T, size_t... A>
class mutable_array : public writable<const_array<T, A...>, sizeof...(A), A...> {
  typedef const_array<T, A...> readable;
  typedef writable<readable, sizeof...(A), A...> base;
  template <size_t Rank>
  using nested = typename with_rank<detail::nested_view, readable, Rank>::type;

 public:
  typedef mutable_array container_type;
  typedef detail::view<readable, A...> view;
  typedef detail::flat_view<readable, A...> flat_view;
  typedef detail::private_view<readable, A...> private_view;
  typedef nested<sizeof...(A)> nested_view;
  typedef nested<1> nested_view1;
  typedef nested<2> nested_view2;
  typedef nested<3> nested_view3;
  typedef nested<4> nested_view4;

  using base::base;
  mutable_array() = default;
  mutable_array(const readable& other) : base(other) {}
};

}  // namespace detail

template <class T>
using array1 = detail::mutable_array<T, 0>;
template <class T>
using array2 = detail::mutable_array<T, 0, 1>;
template <class T>
using array3 = detail::mutable_array<T, 0, 1, 2>;
template <class T>
using array4 = detail::mutable_array<T, 0, 1, 2, 3>;
template <class T>
using const_array1 = detail::const_array<T, 0>;
template <class T>
using const_array2 = detail::const_array<T, 0, 1>;
template <class T>
using const_array3 = detail::const_array<T, 0, 1, 2>;
template <class T>
using const_array4 = detail::const_array<T, 0, 1, 2, 3>;

typedef array1<float> array1f;
typedef array2<float> array2f;
typedef array3<float> array3f;
typedef array4<float> array4f;
typedef array1<double> array1d;
typedef array2<double> array2d;
typedef array3<double> array3d;
typedef array4<double> array4d;
typedef const_array1<float> const_array1f;
typedef const_array2<float> const_array2f;
typedef const_array3<float> const_array3f;
typedef const_array4<float> const_array4f;
typedef const_array1<double> const_array1d;
typedef const_array2<double> const_array2d;
typedef const_array3<double> const_array3d;
typedef const_array4<double> const_array4d;

// These undo save(), serialize() and to_zfp(). `limit` is as for zfarray_load().
template <class Array>
Array load(const std::string& path, size_t limit = 0) {
  return Array(detail::ask_handle(zfarray_load, path.c_str(), limit));
}

template <class Array>
Array deserialize(const void* data, size_t bytes, size_t limit = 0) {
  return Array(detail::ask_handle(zfarray_from_bytes, data, bytes, limit));
}

template <class Array>
Array from_zfp(const void* stream, size_t bytes, size_t limit = 0) {
  return Array(detail::ask_handle(zfarray_from_zfp, stream, bytes, nullptr, limit));
}

}  // namespace zfarray
