// The same calls on zfp's arrays and ours give the same bytes, orders and parts.

#include <zfarray/array1.hpp>
#include <zfp/array1.hpp>
#include <zfp/array2.hpp>
#include <zfp/array3.hpp>
#include <zfp/array4.hpp>

#include "helpers.hpp"

template <class Ours, class Theirs>
void walk_alike(Ours first, Theirs theirs, ptrdiff_t count) {
  Ours ours = first;
  for (ptrdiff_t n = 0; n < count; n++, ours++, ++theirs) {
    CHECK(*ours == *theirs && first[n] == *theirs);
    CHECK(ours - first == n && n + first == ours && ours - n == first && ours < first + count);
  }
  CHECK(ours == first + count && ours >= first && ours != nullptr);
  for (ptrdiff_t n = count; n-- > 0;) CHECK(--ours == first + n);
}

template <class Ours, class Theirs, size_t D>
void compare(const Index<D>& size, const Index<D>& origin, const Index<D>& part) {
  const double rate = D < 4 ? 32 : 8;
  const auto values = values_of(numbered<Ours>(size));
  Ours ours = make<Ours>(size, rate, values.data());
  Theirs theirs = make<Theirs>(size, rate, values.data());
  walk_alike(ours.begin(), theirs.begin(), ours.size());
  walk_alike(&ours[0], &theirs[0], ours.size());
  CHECK(ours.begin() + ours.size() == ours.cend());
  auto before = &ours[0];
  CHECK(--before == &ours[0] - 1 && before + 1 == &ours[0]);

  auto our_view = make<typename Ours::private_view>(&ours, origin, part);
  auto their_view = make<typename Theirs::private_view>(&theirs, origin, part);
  walk_alike(our_view.cbegin(), their_view.cbegin(), our_view.size());
  walk_alike(&*our_view.begin(), &*their_view.begin(), our_view.size());
  our_view.partition(1, 2), their_view.partition(1, 2);
  CHECK(our_view.size() == their_view.size() && *our_view.begin() == *their_view.begin());
  CHECK((our_view.end() - 1).i() == (their_view.end() - 1).i());

  for (size_t flat = 0; flat < ours.size(); flat += 7) ours[flat] += 0.3, theirs[flat] += 0.3;
  const size_t bytes = theirs.compressed_size();
  CHECK(ours.compressed_size() == bytes && ours.scalar_type() == theirs.scalar_type());

  const typename Ours::header our_header(ours);
  const typename Theirs::header their_header(theirs);
  CHECK(our_header.size_bytes() == 12 && !std::memcmp(our_header.data(), their_header.data(), 12));
  const Theirs from_ours(their_header, ours.compressed_data(), bytes);
  const Ours from_theirs(our_header, theirs.compressed_data(), bytes);
  CHECK(values_of(from_ours) == values_of(ours) && values_of(from_theirs) == values_of(theirs));
  ours.set(values.data()), theirs.set(values.data());
  CHECK(!std::memcmp(ours.compressed_data(), theirs.compressed_data(), bytes));
}

static void algorithms_take_iterators_and_pointers() {
  auto a = numbered<zfarray::array2d>(Index<2>{13, 10});
  std::sort(a.begin(), a.end(), std::greater<double>());
  CHECK(
      a(0, 0) == 129 && a(0, 1) == 125 &&
      std::is_sorted(std::make_reverse_iterator(a.cend()), std::make_reverse_iterator(a.cbegin())));
  std::sort(&a[0], &a[0] + a.size());
  CHECK(a(0, 1) == 13 && std::lower_bound(&a[0], &a[0] + a.size(), 40) - &a(0, 0) == 40);
  std::rotate(&a[0], &a[5], &a[0] + a.size());
  CHECK(a[0] == 5 && *std::max_element(a.begin(), a.end()) == 129);
}

int main() {
  compare<zfarray::array1d, zfp::array1d, 1>({303}, {3}, {290});
  compare<zfarray::array2f, zfp::array2f, 2>({14, 19}, {5, 2}, {7, 16});
  compare<zfarray::array3d, zfp::array3d, 3>({15, 9, 6}, {1, 3, 2}, {13, 6, 3});
  compare<zfarray::array4f, zfp::array4f, 4>({6, 5, 13, 7}, {2, 1, 1, 3}, {3, 4, 11, 2});
  algorithms_take_iterators_and_pointers();
}
