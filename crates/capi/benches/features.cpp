// Each way of using the C++ arrays, beside zfp's: nanoseconds per element, and the speed-up.
//
// usage: features [filter] [file.npy ...]    where the filter is part of a field's name, or ""

#include <omp.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <functional>
#include <numeric>
#include <random>
#include <sstream>
#include <tuple>

#include <zfarray.hpp>
#include <zfp/array1.hpp>
#include <zfp/array2.hpp>
#include <zfp/array3.hpp>
#include <zfp/array4.hpp>

template <size_t D>
using Index = std::array<size_t, D>;

template <class T, size_t D>
struct Field {
  std::string name;
  Index<D> size;
  std::vector<T> values;
  double rate = 16;
  size_t cache = 0;
};

// The helpers below must vanish, to leave the loops that a program would have written out.
#define INLINE __attribute__((always_inline))

static volatile double sink;

template <size_t Axis, bool ByColumn = false, size_t D, class Visit>
INLINE inline void loop(Index<D> at, const Index<D>& size, size_t rim, Visit visit) {
  if constexpr (Axis == 0) {
    visit(at);
  } else {
    constexpr size_t a = ByColumn ? D - Axis : Axis - 1;
    for (at[a] = rim; at[a] + rim < size[a]; at[a]++)
      loop<Axis - 1, ByColumn>(at, size, rim, visit);
  }
}

template <class Array, size_t D>
INLINE inline auto element(Array& a, const Index<D>& at) {
  if constexpr (D == 1) return a(at[0]);
  if constexpr (D == 2) return a(at[0], at[1]);
  if constexpr (D == 3) return a(at[0], at[1], at[2]);
  if constexpr (D == 4) return a(at[0], at[1], at[2], at[3]);
}

template <class Array, size_t D>
INLINE inline auto diffused(const Array& a, const Index<D>& at) {
  typename Array::value_type around = 0;
#pragma GCC unroll 4
  for (size_t axis = 0; axis < D; axis++) {
    Index<D> before = at, after = at;
    before[axis]--, after[axis]++;
    around += element(a, before) + element(a, after);
  }
  return (1 - 0.002f * D) * element(a, at) + 0.001f * around;
}

// The best time per element of each piece of work.
template <class Array, class T, size_t D>
std::vector<std::pair<const char*, double>> measure(const Field<T, D>& field, size_t cache) {
  const Index<D> size = field.size;
  const auto make = [&] {
    const auto made = [&](auto... n) {
      return Array(n..., field.rate, field.values.data(), cache);
    };
    return std::apply(made, size);
  };
  Array a = make(), b = make();
  const Array& u = a;
  const size_t count = a.size();
  std::vector<T> plain(count);
  std::vector<size_t> jumps(20000);
  std::mt19937 random;

  std::vector<std::pair<const char*, double>> times;
  const auto time = [&](const char* name, size_t elements, const std::function<void()>& work) {
    using Clock = std::chrono::steady_clock;
    double best = 1e99;
    const size_t repeats = 1 + 20000 / elements;
    for (auto end = Clock::now() + std::chrono::milliseconds(25); Clock::now() < end;) {
      for (size_t& flat : jumps) flat = random() % count;
      const auto start = Clock::now();
      for (size_t repeat = 0; repeat < repeats; repeat++) work();
      best = std::min(best, std::chrono::duration<double, std::nano>(Clock::now() - start).count());
    }
    times.emplace_back(name, best / double(elements * repeats));
    a.flush_cache(), b.flush_cache();
  };
  const auto each = [&](size_t rim, auto visit) INLINE { loop<D>({}, size, rim, visit); };

  time("stencil", count,
       [&] { each(1, [&](auto at) INLINE { element(b, at) = diffused(u, at); }); });
  time("in place", count,
       [&] { each(1, [&](auto at) INLINE { element(b, at) = diffused(b, at); }); });
  time("rows", count, [&] {
    T sum = 0;
    each(0, [&](auto at) INLINE { sum += element(u, at); });
    sink = sum;
  });
  time("columns", count, [&] {
    T sum = 0;
    loop<D, true>({}, size, 0, [&](auto at) INLINE { sum += element(u, at); });
    sink = sum;
  });
  time("a[n] back", count, [&] {
    T sum = 0;
    for (size_t n = count; n-- > 0;) sum += u[n];
    sink = sum;
  });
  time("b[n] += a[n]", count, [&] {
    for (size_t n = 0; n < count; n++) b[n] += u[n];
  });
  time("iterator", count, [&] { sink = std::accumulate(u.begin(), u.end(), T()); });
  time("pointer", count, [&] { sink = std::accumulate(&u[0], &u[0] + count, T()); });
  time("random read", jumps.size(), [&] {
    T sum = 0;
    for (size_t flat : jumps) sum += u[flat];
    sink = sum;
  });
  time("random +=", jumps.size(), [&] {
    for (size_t flat : jumps) b[flat] += 1;
  });
  time("private views", count, [&] {
#pragma omp parallel num_threads(2)
    {
      const typename Array::private_const_view from(&a);
      typename Array::private_view to(&b);
      to.partition(omp_get_thread_num(), omp_get_num_threads());
      auto source = from.begin() + (to.size() ? omp_get_thread_num() * (count - to.size()) : 0);
      for (auto it = to.begin(); it != to.end(); ++it, ++source) *it = *source;
      to.flush_cache();
    }
  });
  time("get", count, [&] { a.get(plain.data()); });
  time("set", count, [&] { b.set(field.values.data()); });
  time("from view", count, [&] { sink = Array(typename Array::view(&a))[0]; });
  time("copy", count, [&] { b = a; });
  return times;
}

template <class T, size_t D>
void compare(const Field<T, D>& field, const std::string& filter) {
  using Ours =
      std::tuple<zfarray::array1<T>, zfarray::array2<T>, zfarray::array3<T>, zfarray::array4<T>>;
  using Theirs = std::tuple<zfp::array1<T>, zfp::array2<T>, zfp::array3<T>, zfp::array4<T>>;
  using Array = std::tuple_element_t<D - 1, Ours>;
  if (field.name.find(filter) == std::string::npos) return;

  // zfp gets at least as much cache as ours has by default.
  const auto budget = [&](auto... n) {
    return Array(n..., field.rate, nullptr, field.cache).cache_size();
  };
  const auto ours = measure<Array>(field, field.cache);
  const auto theirs =
      measure<std::tuple_element_t<D - 1, Theirs>>(field, std::apply(budget, field.size));
  std::printf("%s\n", field.name.c_str());
  for (size_t n = 0; n < ours.size(); n++)
    std::printf("  %-14s %8.2f %8.2f %7.2fx\n", ours[n].first, ours[n].second, theirs[n].second,
                theirs[n].second / ours[n].second);
}

template <class T, size_t D, class Value>
Field<T, D> generated(std::string name, Index<D> size, Value value) {
  Field<T, D> field{name, size, {}};
  loop<D>({}, size, 0, [&](Index<D> at) {
    double phase = 0;
    for (size_t axis = 0; axis < D; axis++) phase += (0.031 + 0.017 * axis) * at[axis];
    field.values.push_back(T(value(std::sin(phase) + 0.1 * std::sin(7.3 * phase + at[D - 1]))));
  });
  return field;
}

template <class T, size_t D>
Field<T, D> waves(std::string name, Index<D> size, double rate = 16, size_t cache = 0) {
  Field<T, D> field = generated<T>(name, size, [](double wave) { return wave; });
  field.rate = rate, field.cache = cache;
  return field;
}

// Runs a .npy file of three axes of doubles or two of floats, and says if it is any other.
static void compare_file(const std::string& path, const std::string& filter) {
  std::ifstream file(path, std::ios::binary);
  std::string header;
  std::getline(file.ignore(10), header);
  std::istringstream text(header.substr(header.find('(') + 1));
  std::vector<size_t> shape;
  for (size_t length; text >> length; text.ignore(1)) shape.insert(shape.begin(), length);
  const auto run = [&](auto field) {
    field.name = path.substr(path.rfind('/') + 1);
    size_t count = 1;
    for (size_t axis = 0; axis < shape.size(); axis++) count *= field.size[axis] = shape[axis];
    field.values.resize(count);
    file.read(reinterpret_cast<char*>(field.values.data()), count * sizeof field.values[0]);
    compare(field, filter);
  };
  const bool is_double = header.find("<f8") != std::string::npos;
  if (shape.size() == 3 && is_double)
    run(Field<double, 3>());
  else if (shape.size() == 2 && !is_double)
    run(Field<float, 2>());
  else
    std::printf("skipped: %s, which has another type or rank\n", path.c_str());
}

int main(int argc, char** argv) {
  const std::string filter = argc > 1 ? argv[1] : "";
  zfarray::check(zfarray_set_threads(1));
  std::mt19937 random;
  compare(waves<double, 1>("1-D 1000000", {1000000}), filter);
  compare(waves<float, 2>("2-D 1200x1000 float", {1200, 1000}), filter);
  compare(waves<double, 3>("3-D 96x96x128", {96, 96, 128}), filter);
  compare(waves<float, 4>("4-D 20x20x20x64 float", {20, 20, 20, 64}), filter);
  compare(waves<double, 3>("all cached 64x64x64", {64, 64, 64}, 16, 1 << 21), filter);
  compare(waves<float, 2>("tiny 10x10 float", {10, 10}), filter);
  compare(waves<double, 3>("thin 128x64x5", {128, 64, 5}), filter);
  compare(waves<float, 2>("thin 3x200000 float", {3, 200000}), filter);
  compare(waves<double, 3>("odd 61x67x131 at rate 11.3", {61, 67, 131}, 11.3), filter);
  compare(waves<float, 2>("little cache 1000x500 float", {1000, 500}, 16, 1 << 15), filter);
  const Index<3> size = {64, 64, 128};
  compare(generated<double>("noise", size, [&](double) { return random() * 1e-9; }), filter);
  compare(generated<double>("zeros", size, [](double) { return 0; }), filter);
  compare(generated<double>("half NaN", size, [](double wave) { return wave > 0 ? wave : NAN; }),
          filter);
  for (int number = 2; number < argc; number++) compare_file(argv[number], filter);
}
