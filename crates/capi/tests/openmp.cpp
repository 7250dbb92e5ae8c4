// Private views under OpenMP give what one thread does.

#include <omp.h>

#include <atomic>

#include "helpers.hpp"

using zfarray::array2d;

static void diffuse(const array2d& u, array2d& next, int threads) {
#pragma omp parallel num_threads(threads)
  {
    const array2d::private_const_view from(&u);
    array2d::private_view to(&next, 1, 1, u.size_x() - 2, u.size_y() - 2);
    to.partition(omp_get_thread_num(), omp_get_num_threads());
    for (size_t j = 0; j < to.size_y(); j++)
      for (size_t i = 0; i < to.size_x(); i++) {
        const size_t x = to.global_x(i), y = to.global_y(j);
        to(i, j) = 0.25 * (from(x - 1, y) + from(x + 1, y) + from(x, y - 1) + from(x, y + 1));
      }
  }
}

static std::vector<double> solve(size_t nx, size_t ny, zfarray::config config, int threads) {
  array2d u(nx, ny, config), next = u;
  for (size_t flat = 0; flat < u.size(); flat++) u[flat] = std::sin(0.001 * flat * flat / ny);
  for (int step = 0; step < 4; step++) {
    diffuse(u, next, threads);
    std::swap(u, next);
  }
  return values_of(u);
}

// Threads take turns at blocks, with so little cache that they write back all the time.
static void interleaved_blocks_are_all_kept() {
  zfarray::array1d a(40001, zfarray::lossless());
  zfarray::array1d::private_view view(&a, 1);
#pragma omp parallel for num_threads(3) schedule(static, 4) firstprivate(view)
  for (size_t i = 0; i < a.size(); i++) view[i] = i + 0.5 + view.rate();
  for (size_t i = 0; i < a.size(); i++) CHECK(a[i] == i + 0.5);
}

// These are the misses of two threads that index one array, without the hits that would be unsafe.
static void sharing_a_cache_is_reported() {
  const zfarray::array1d a(1 << 22, 16);
  std::atomic<bool> is_reported(false);
#pragma omp parallel num_threads(2)
  for (size_t i = 0; !is_reported; i = (i + 256) % a.size()) {
    double value;
    if (zfarray_fetch(a.handle(), &i, &value) == ZFARRAY_OK) continue;
    CHECK(std::strstr(zfarray_last_error(), "private view"));
    is_reported = true;
  }
  CHECK(a[0] == 0);
}

int main() {
  // The first shape is cut along x and the second along y. The third has fewer blocks than threads.
  for (const Index<2> size : {Index<2>{403, 90}, Index<2>{70, 501}, Index<2>{7, 7}}) {
    const auto [nx, ny] = size;
    const std::vector<double> exact = solve(nx, ny, zfarray::lossless(), 1);
    CHECK(solve(nx, ny, zfarray::lossless(), 5) == exact);
    CHECK(solve(nx, ny, 17.3, 5) == solve(nx, ny, 17.3, 1));

    const std::vector<double> rounded = solve(nx, ny, zfarray::accuracy(1e-3), 5);
    CHECK(rounded == solve(nx, ny, zfarray::accuracy(1e-3), 5));
    for (size_t flat = 0; flat < exact.size(); flat++)
      CHECK(std::fabs(rounded[flat] - exact[flat]) <= 5e-3);
  }
  interleaved_blocks_are_all_kept();
  sharing_a_cache_is_reported();
}
