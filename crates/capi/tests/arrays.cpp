// Whole arrays and their views: copies, modes, regions and files. Built with bounds checks.
#define ZFARRAY_CHECK_BOUNDS
#define ZFARRAY_WITHOUT_ZFP_H

#include <zfarray/array3.hpp>
#include <zfarray/factory.hpp>

#include "helpers.hpp"

using namespace zfarray;

static void copies_are_deep_and_moves_are_not() {
  array2d a = numbered<array2d>(Index<2>{6, 5}), b = a;
  const array2d::view view(&a);
  b(1, 1) = -1;
  CHECK(a(1, 1) == 7);
  std::swap(a, b);
  CHECK(view(1, 1) == -1 && b(1, 1) == 7);
  b = std::as_const(b);
  std::vector<array2d> many(3, b);
  many.push_back(std::move(a));
  CHECK(many[2](1, 1) == 7 && many[3](1, 1) == -1 && a.size() == 0 && a.begin() == a.end());

  const array2f narrow = b;
  const const_array2d frozen = b;
  CHECK(narrow(5, 4) == 29 && array2d(frozen)(5, 4) == 29 && narrow.mode() == zfp_mode_reversible);
}

static void views_index_from_their_corner() {
  array3d a = numbered<array3d>(Index<3>{10, 10, 10});
  array3d::view view(&a, 1, 2, 3, 4, 5, 6);
  const array3d::const_view& reading = view;
  CHECK(reading(1, 1, 1) == 432 && view.size() == 120 && view.global_z(1) == 4);
  CHECK(throws("along y", [&] { view(0, 5, 0) = 1; }));

  array3d::flat_view flat(&a, 1, 2, 3, 4, 5, 6);
  size_t i, j, k;
  flat.ijk(i, j, k, flat.index(3, 2, 1));
  CHECK(i == 3 && j == 2 && k == 1 && flat[flat.index(3, 2, 1)] == 444);

  array3d::nested_view nested(&a, 1, 2, 3, 4, 5, 6);
  const array3d::reference kept = nested[1][2][3];
  kept /= 2;
  CHECK(a(4, 4, 4) == 222 && nested[1](3, 2) == 222);
  const array2d slice = nested[1];
  const array1d row = nested[1][2];
  CHECK(slice.size_y() == 5 && slice(3, 2) == 222 && row.size() == 4 && row(0) == 441);
  a = view;
  CHECK(a.size_z() == 6 && a(0, 0, 0) == 321);
}

static void private_views_have_their_own_cache() {
  array2d a = numbered<array2d>(Index<2>{16, 16});
  array2d::private_view writer(&a, 4, 4, 8, 8, 1 << 16);
  const array2d::private_const_view reader(&a);
  CHECK(reader(4, 4) == 68 && writer.cache_size() == 1 << 16);
  writer(0, 0) = -1;
  CHECK(a(4, 4) == 68);
  const array2d::private_view copy = writer;
  CHECK(copy(0, 0) == -1 && a(4, 4) == -1 && copy.cache_size() == 1 << 16);
  reader.clear_cache();
  CHECK(reader(4, 4) == -1);
  writer(0, 0) = -2;
  writer.clear_cache();
  a(0, 0) = -2;
  a.clear_cache();
  CHECK(writer(0, 0) == -1 && a(0, 0) == 0);
}

static void accuracy_holds_while_neighbours_are_rewritten() {
  const double values[] = {0, 0.3, 0.6, 0.9};
  array1d a(4, accuracy(0.01), values);
  for (int step = 1; step <= 1000; step++) a[0] = 37 * step % 100 / 100.0, a.flush_cache();
  for (size_t i = 1; i < 4; i++) CHECK(std::fabs(a[i] - values[i]) <= 0.01);
  CHECK(a.accuracy() == 0.01 && a.rate() == 0 && a.mode() == ZFARRAY_ACCURACY);
}

static void blocks_are_tuned_one_by_one() {
  array2d a = numbered<array2d>(Index<2>{64, 32});
  a.set_config(8, 0, 4, 4, 12.0);
  CHECK(a.get_config(9, 1).value == 12 && a.get_config(1, 9).kind == ZFARRAY_LOSSLESS);
  a.retune([](size_t i, size_t j, const double* values, size_t count) {
    CHECK(count == 16 && std::fabs(values[0] - (i + 64 * j)) < 0.1);
    return i < 32 ? accuracy(0.25) : lossless();
  });
  a.set(values_of(a).data());
  CHECK(a.get_config(0, 31).value == 0.25 && a.get_config(32, 0).kind == ZFARRAY_LOSSLESS);
  CHECK(throws("mine", [&] { a.retune([](auto...) -> config { throw exception("mine"); }); }));
  CHECK(a.fit_to_bytes(1500) > 0 && a.size_bytes() <= 1500);

  const_array1f fixed(4, zfp_config_rate(16, zfp_true));
  fixed.set_missing(-9999);
  const float holed[] = {0.25f, NAN, -9999, 0.75f};
  fixed.set(holed);
  CHECK(std::fabs(fixed(0) - 0.25) < 1e-3 && std::isnan(float(fixed(1))) && fixed(2) == -9999);
  array1d wide = fixed;
  wide.flush_cache();
  CHECK(std::fabs(wide(0) - 0.25) < 1e-3 && fixed.size_bytes(ZFP_DATA_MISC) > 0);
  CHECK(throws("NaN", [&] { fixed.compressed_data(); }));
}

static void regions_are_boxes() {
  array3f a = numbered<array3f>(Index<3>{10, 10, 10});
  float box[6];
  a.get(1, 2, 3, 3, 2, 1, box);
  CHECK(box[0] == 321 && box[5] == 333);
  a.set(7, 7, 7, 1, 2, 3, box);
  CHECK(a(7, 8, 9) == 333);
}

static void arrays_come_back_from_files_and_buffers() {
  array3d a = numbered<array3d>(Index<3>{9, 6, 5});
  a(1, 1, 1) = 0.1;
  a.save("arrays.zfa");
  CHECK(values_of(load<array3d>("arrays.zfa")) == values_of(a));
  CHECK(throws("3-D doubles, not 2-D floats", [] { load<array2f>("arrays.zfa"); }));
  const auto file = a.serialize(), stream = a.to_zfp();
  CHECK(deserialize<const_array3d>(file.data(), file.size())(1, 1, 1) == 0.1);
  CHECK(from_zfp<array3d>(stream.data(), stream.size())(1, 1, 1) == 0.1);
  CHECK(throws("fixed rate", [&] { array::header header(a); }));

  a.set_rate(33.3);
  const array3d::header written(a), read(written.data());
  CHECK(read.size_bytes() == 19 && read.rate() == a.rate() && read.size_x() == 9);
  const std::unique_ptr<array> any(array::construct(read, a.compressed_data()));
  CHECK(any->scalar_type() == zfp_type_double && any->dimensionality() == 3);
  CHECK(values_of(dynamic_cast<array3d&>(*any)) == values_of(a));
  CHECK(throws("", [&] { array3d(read, a.compressed_data(), a.compressed_size() / 2); }));

  array3d b(read);
  b(0, 0, 0) = 1;
  std::memcpy(b.compressed_data(), a.compressed_data(), b.compressed_size());
  CHECK(b(8, 5, 4) == a(8, 5, 4) && values_of(b) == values_of(a));
}

// As a program does that sends and receives an array at every step.
static void one_pointer_to_the_blocks_serves_every_step() {
  array2d from(20, 20, 16), to = from;
  const void* sent = from.compressed_data();
  void* received = to.compressed_data();
  for (int step = 1; step <= 4; step++) {
    from(3, 3) = step;
    from.flush_cache();
    if (step % 2 == 0) to.clear_cache();
    std::memcpy(received, sent, from.compressed_size());
    if (step % 2 == 1) to.clear_cache();
    CHECK(std::fabs(to(3, 3) - step) < 0.01);
  }
  to.resize(30, 30);
  std::memset(received, 0, from.compressed_size());
  to.flush_cache();
  CHECK(std::fabs(to(3, 3) - 4) < 0.01 && to(29, 29) == 0);
}

int main() {
  copies_are_deep_and_moves_are_not();
  views_index_from_their_corner();
  private_views_have_their_own_cache();
  accuracy_holds_while_neighbours_are_rewritten();
  blocks_are_tuned_one_by_one();
  regions_are_boxes();
  one_pointer_to_the_blocks_serves_every_step();
  arrays_come_back_from_files_and_buffers();
}
