// Bulk calls work in children and grandchildren of a process whose threads have started.

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "helpers.hpp"

using namespace zfarray;

static void use_the_pool(size_t side) {
  array2d a = numbered<array2d>(Index<2>{side, side});
  const std::vector<double> values = values_of(a);
  CHECK(values.back() == side * side - 1);
  a.set(values.data());
  const auto file = a.serialize(), stream = a.to_zfp();
  CHECK(values_of(deserialize<array2d>(file.data(), file.size())) == values);
  CHECK(values_of(from_zfp<array2d>(stream.data(), stream.size())) == values);

  const zfarray_field field = {ZFARRAY_F64, 2, {side, side}, lossless(), false, 0};
  const zfarray_bound exact = {ZFARRAY_BOUND_EXACT, 0, 0};
  const size_t bytes = zfarray_field_bytes(&field);
  std::vector<double> back(values.size());
  zfarray_bytes packed;
  check(zfarray_archive_compress(&field, values.data(), bytes, exact, &packed));
  check(zfarray_archive_decompress(packed.data, packed.size, back.data(), bytes));
  zfarray_bytes_free(&packed);
  CHECK(back == values);

  a.set_rate(32);
  CHECK(a.fit_to_bytes(bytes / 2) < 1);
}

static void a_large_call_runs_on_other_threads() {
  array2d(512, 512, 8).retune([caller = std::this_thread::get_id()](auto...) {
    CHECK(std::this_thread::get_id() != caller);
    return 16.0;
  });
}

template <class Work>
static void in_a_child(Work work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    work();
    _exit(0);
  }
  int status;
  CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

// AddressSanitizer's allocator is not safe to fork while a worker is in it.
static void let_the_workers_rest() { usleep(100000); }

int main() {
  for (const size_t threads : {1, 3})
    in_a_child([&] {
      check(zfarray_set_threads(threads));
      use_the_pool(512);
      let_the_workers_rest();
      in_a_child([&] {
        use_the_pool(200), use_the_pool(512);
        std::thread(use_the_pool, 200).join();
        if (threads > 1) a_large_call_runs_on_other_threads();
        let_the_workers_rest();
        in_a_child([] {
          check(zfarray_set_threads(2));
          CHECK(zfarray_set_threads(2) == ZFARRAY_INVALID_ARGUMENT);
          use_the_pool(512);
          a_large_call_runs_on_other_threads();
        });
      });
    });
}
