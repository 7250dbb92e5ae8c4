// Element access against a plain vector, and the cases in which zfp's arrays lose data.

#include <signal.h>

#include <random>

#include "helpers.hpp"

template <class Array, size_t D>
void behaves_as_a_vector(const Index<D>& size) {
  Array array = numbered<Array>(size);
  array.set_cache_size(1);
  auto model = values_of(array);
  std::mt19937 random(D);
  size_t flat = 0;
  for (int step = 0; step < 6000; step++) {
    flat = (random() % 8 ? flat + random() % 40 : random()) % model.size();
    const auto element = std::apply(array, unflatten(size, flat));
    const size_t other = random() % model.size();
    switch (random() % 8) {
      case 0:
        element = step, model[flat] = step;
        break;
      case 1:
        element += array[other], model[flat] += model[other];
        break;
      case 2:
        swap(element, array[other]), std::swap(model[flat], model[other]);
        break;
      case 3:
        (element *= 0.5) -= 1, model[flat] = model[flat] / 2 - 1;
        break;
      default:
        CHECK(element == model[flat] && std::as_const(array)[other] == model[other]);
    }
    if (step % 997 == 0) array.flush_cache();
    if (step % 1499 == 0) CHECK(values_of(Array(array)) == model);
  }
  CHECK(array.size_bytes(zfarray::data::cache) <= array.cache_size());
  CHECK(array.cache_size() < model.size() * sizeof model[0]);
  CHECK(values_of(array) == model);
}

template <class Array, size_t D>
void loses_no_data(Index<D> size) {
  Array array = numbered<Array>(size);
  const size_t count = array.size();
  array[0] = 5;
  {
    typename Array::private_view view(&array);
    CHECK(view[0] == 5 && array[1] == 1);
    view[1] = 7;
  }
  CHECK(array[1] == 7);

  array[2] = 9;
  size[D - 1] += 3;
  std::apply([&](auto... lengths) { array.resize(lengths...); }, size);
  CHECK(array[count] == 0);
  array[count] = 11;
  CHECK(array.set_rate(40) == 40);
  CHECK(array[0] == 5 && array[2] == 9 && array[count - 1] == count - 1 && array[count] == 11);
  std::apply([&](auto... lengths) { array.resize(lengths..., true); }, size);
  CHECK(array[0] == 0 && array[count] == 0);
}

// The columns cross more lines than the cache holds, so their blocks are kept singly.
template <class Array, size_t D>
void columns_show_the_latest_values(const Index<D>& size) {
  Array array = numbered<Array>(size), other = array;
  array.set_cache_size(1);
  auto model = values_of(array);
  const size_t layer = model.size() / size[D - 1];
  const auto check = [&](const auto& view) {
    for (size_t flat = 1; flat < model.size(); flat += layer) CHECK(view[flat] == model[flat]);
  };
  const auto change = [&](auto& view, int value) {
    for (size_t flat = 1; flat < model.size(); flat += 9 * layer) view[flat] = model[flat] = value;
  };
  check(array), check(array);
  CHECK(zfarray_lines(array.handle())->first_tag != 0);
  change(array, -1), check(array), check(array);
  {
    typename Array::private_view view(&array);
    check(view), change(view, -2), check(view);
  }
  check(array);
  other.set_cache_size(1);
  array.swap(other);
  model = values_of(array), check(array);
  array.set(nullptr);
  model.assign(model.size(), 0), check(array);
}

// A sweep must not decode a line again, nor call the library for most values.
static void the_default_cache_holds_what_a_stencil_needs() {
  const size_t n = 128;
  const zfarray::array3d u(n, n, n, 16);
  const zfarray::array3d::private_const_view view(&u);
  for (size_t k = 1; k < 40; k++)
    for (size_t j = 0; j < n; j++)
      for (size_t i = 0; i < n; i += 4) CHECK(u(i, j, k + 1) + view(i, j, k + 1) == 0);
  for (zfarray_array* handle : {u.handle(), view.handle()}) {
    const zfarray_line_table* table = zfarray_lines(handle);
    const size_t layer = table->steps[1] / table->row_length;
    for (size_t line = 9 * layer; line < 11 * layer; line++) CHECK(table->lines[line].values);
  }
  CHECK(u.size_bytes() < 0.5 * u.size() * sizeof(double));
}

static void hits_use_the_lines_in_place() {
  zfarray::array2d a(8, 8, 16);
  a(0, 0) = 1;
  const zfarray_line& line = zfarray_lines(a.handle())->lines[0];
  a(5, 0) = 2;
  CHECK(line.written == 3 && static_cast<double*>(line.values)[5] == 2);
}

static void a_vector_grows_one_value_at_a_time() {
  zfarray::array1d a;
  for (size_t n = 1; n < 300; n++) {
    a.resize(n);
    CHECK(a[n - 1] == 0);
    a[n - 1] = n;
  }
  CHECK(std::accumulate(a.cbegin(), a.cend(), 0.0) == 299 * 150);
}

static void mistakes_throw() {
  zfarray::array2f a(10, 10, 8);
  CHECK(throws("out of bounds", [&] { return float(a(0, 4000)); }));
  CHECK(throws("out of bounds", [&] { a(size_t(-1), 0) = 1; }));
  CHECK(throws("rate 0.1", [&] { a.set_rate(0.1); }) && a.rate() == 8);
  CHECK(throws("too large", [&] { a.resize(1ull << 40, 1ull << 40); }) && a.size() == 100);
  CHECK(throws("tolerance", [] { zfarray::array3d(4, 4, 4, zfarray::accuracy(-1)); }));
  CHECK(throws("do not fit", [&] { zfarray::array2f::view(&a, 8, 0, 3, 1); }));

  // This is past the last block, but in the last line.
  a(0, 0) = 1, a(0, 13) = 2;
  a.flush_cache();
  CHECK(a(0, 0) == 1);
  zfarray::array3f none;
  CHECK(&none[0] == &none[none.size()]);

  zfarray::array2f::private_view view(&a);
  view(1, 1) = 1;
  CHECK(throws("private views", [&] { a.resize(20, 20); }));
  CHECK(throws("part", [&] { view.partition(2, 2); }));
}

int main() {
  struct sigaction before, after;
  sigaction(SIGSEGV, nullptr, &before);
  FOR_EVERY_KIND(behaves_as_a_vector, 40);
  FOR_EVERY_KIND(loses_no_data, 1);
  columns_show_the_latest_values<zfarray::array2f>(Index<2>{131, 402});
  columns_show_the_latest_values<zfarray::array3d>(Index<3>{9, 18, 201});
  columns_show_the_latest_values<zfarray::array4f>(Index<4>{5, 6, 9, 150});
  the_default_cache_holds_what_a_stencil_needs();
  hits_use_the_lines_in_place();
  a_vector_grows_one_value_at_a_time();
  mistakes_throw();
  sigaction(SIGSEGV, nullptr, &after);
  CHECK(before.sa_handler == after.sa_handler);
}
