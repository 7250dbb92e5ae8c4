// Heat diffusion in a cube, written for zfp's arrays. To build it against ours:
//
//   sed 's|<zfp/|<zfarray/|; s|zfp::|zfarray::|g' stencil.cpp > ported.cpp
//
// usage: stencil [side] [steps] [bytes of cache per array, or 0 for the default]

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include <zfp/array3.hpp>

static void diffuse(const zfp::array3d& u, zfp::array3d& next) {
  for (size_t k = 1; k + 1 < u.size_z(); k++)
    for (size_t j = 1; j + 1 < u.size_y(); j++)
      for (size_t i = 1; i + 1 < u.size_x(); i++) {
        const double around = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) +
                              u(i, j, k - 1) + u(i, j, k + 1);
        next(i, j, k) = 0.4 * u(i, j, k) + 0.1 * around;
      }
}

int main(int argc, char** argv) {
  const auto argument = [&](int number, size_t usual) {
    return number < argc ? size_t(std::strtoull(argv[number], nullptr, 10)) : usual;
  };
  const size_t n = argument(1, 128), steps = argument(2, 4), cache = argument(3, 0);

  zfp::array3d first(n, n, n, 16.0, nullptr, cache);
  for (zfp::array3d::iterator it = first.begin(); it != first.end(); ++it)
    *it = 2 + std::sin(0.11 * it.i() + 0.07 * it.j()) * std::cos(0.05 * it.k() + 0.03 * it.i());
  first.flush_cache();
  zfp::array3d second = first;

  zfp::array3d *u = &first, *next = &second;
  const auto start = std::chrono::steady_clock::now();
  for (size_t step = 0; step < steps; step++) {
    diffuse(*u, *next);
    std::swap(u, next);
  }
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;

  u->flush_cache();
  double squares = 0;
  for (size_t flat = 0; flat < u->size(); flat++) squares += (*u)[flat] * (*u)[flat];
  std::printf("rms %.6f, %zu compressed bytes\n", std::sqrt(squares / u->size()),
              u->compressed_size());
  std::fprintf(stderr, "%.2f ns per cell\n", time.count() / (steps * std::pow(n - 2.0, 3)));
}
