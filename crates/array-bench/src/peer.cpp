// The loops of benches/indexing.rs, on zfp's C++ arrays. Indices are row-major, so x comes last.

#include <array>
#include <cstdint>
#include <cstring>

#include <zfp/array1.hpp>
#include <zfp/array2.hpp>
#include <zfp/array3.hpp>

struct Peer {
  virtual ~Peer() = default;
  virtual double sweep() const = 0;
  virtual double gather(const uint32_t* indices, size_t count) const = 0;
  virtual void stencil(const Peer& source) = 0;
  virtual void gauss_seidel() = 0;
  virtual void scatter_add(const uint32_t* indices, size_t count, double amount) = 0;
};

namespace {

template <class T, class Array, size_t D>
struct PeerOf final : Peer {
  using Index = std::array<size_t, D>;

  Array array;
  Index shape;

  template <class... Arguments>
  PeerOf(const size_t* lengths, Arguments... arguments) : array(arguments...) {
    std::memcpy(shape.data(), lengths, sizeof shape);
  }

  template <class A, class I>
  static auto at(A& a, const I& i) {
    if constexpr (D == 1) return a(i[0]);
    else if constexpr (D == 2) return a(i[1], i[0]);
    else return a(i[2], i[1], i[0]);
  }

  template <class Visit>
  void for_each_cell(size_t margin, Visit visit) const {
    const Index n = shape;
    for (size_t k = margin; k < n[0] - margin; k++) {
      if constexpr (D == 1) visit(Index{k});
      else for (size_t j = margin; j < n[1] - margin; j++) {
        if constexpr (D == 2) visit(Index{k, j});
        else for (size_t i = margin; i < n[2] - margin; i++) visit(Index{k, j, i});
      }
    }
  }

  static T diffused(const Array& a, Index index) {
    T sum = 0;
    for (size_t axis = 0; axis < D; axis++) {
      Index before = index, after = index;
      before[axis]--;
      after[axis]++;
      sum += T(at(a, before)) + T(at(a, after));
    }
    return T(1 - 0.002 * D) * T(at(a, index)) + T(0.001) * sum;
  }

  double sweep() const override {
    T sum = 0;
    for_each_cell(0, [&](Index index) { sum += at(array, index); });
    return sum;
  }

  double gather(const uint32_t* indices, size_t count) const override {
    T sum = 0;
    for (size_t n = 0; n < count; n++) sum += at(array, indices + n * D);
    return sum;
  }

  void stencil(const Peer& source) override {
    const Array& u = static_cast<const PeerOf&>(source).array;
    for_each_cell(1, [&](Index index) { at(array, index) = diffused(u, index); });
  }

  void gauss_seidel() override {
    for_each_cell(1, [&](Index index) { at(array, index) = diffused(array, index); });
  }

  void scatter_add(const uint32_t* indices, size_t count, double amount) override {
    for (size_t n = 0; n < count; n++) at(array, indices + n * D) += T(amount);
  }
};

template <class T>
Peer* make(size_t rank, const size_t* n, const void* data, double rate, size_t cache) {
  const T* values = static_cast<const T*>(data);
  switch (rank) {
    case 1: return new PeerOf<T, zfp::array1<T>, 1>(n, n[0], rate, values, cache);
    case 2: return new PeerOf<T, zfp::array2<T>, 2>(n, n[1], n[0], rate, values, cache);
    default: return new PeerOf<T, zfp::array3<T>, 3>(n, n[2], n[1], n[0], rate, values, cache);
  }
}

}  // namespace

extern "C" {

Peer* peer_new(size_t scalar_bytes, size_t rank, const size_t* shape, const void* values,
               double rate, size_t cache) {
  return (scalar_bytes == 4 ? make<float> : make<double>)(rank, shape, values, rate, cache);
}

void peer_free(Peer* peer) { delete peer; }

double peer_sweep(const Peer* peer) { return peer->sweep(); }

double peer_gather(const Peer* peer, const uint32_t* indices, size_t count) {
  return peer->gather(indices, count);
}

void peer_stencil(Peer* target, const Peer* source) { target->stencil(*source); }

void peer_gauss_seidel(Peer* peer) { peer->gauss_seidel(); }

void peer_scatter_add(Peer* peer, const uint32_t* indices, size_t count, double amount) {
  peer->scatter_add(indices, count, amount);
}
}
