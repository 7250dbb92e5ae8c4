// Every function of the C API, with good arguments and bad.

#include <math.h>
#include <string.h>

#include <zfarray.h>

#include "check.h"

#define OK(call) CHECK((call) == ZFARRAY_OK || !fprintf(stderr, "%s\n", zfarray_last_error()))
#define FAILS(status, words, call) CHECK((call) == status && strstr(zfarray_last_error(), words))
#define INVALID(words, call) FAILS(ZFARRAY_INVALID_ARGUMENT, words, call)
#define AT(j, i) ((const size_t[]){j, i})

enum { NY = 30, NX = 41 };
static double wave[NY][NX], out[NY][NX];

static zfarray_field field_in(zfarray_mode mode) {
  return (zfarray_field){.type = ZFARRAY_F64, .rank = 2, .shape = {NY, NX}, .mode = mode};
}

static zfarray_array* wave_in(zfarray_mode mode) {
  const zfarray_field field = field_in(mode);
  zfarray_array* array;
  OK(zfarray_create(&field, wave, sizeof wave, &array));
  return array;
}

static double at(const zfarray_array* array, size_t j, size_t i) {
  double value;
  OK(zfarray_get(array, AT(j, i), &value));
  return value;
}

static bool out_is_within(double tolerance) {
  bool within = true;
  for (size_t j = 0; j < NY; j++)
    for (size_t i = 0; i < NX; i++) within &= fabs(out[j][i] - wave[j][i]) <= tolerance;
  memset(out, 0, sizeof out);
  return within;
}

static void elements_and_regions(void) {
  zfarray_array *a = wave_in(zfarray_lossless()), *b, *mine;
  OK(zfarray_set(a, AT(2, 3), 5));
  OK(zfarray_clone(a, &b));
  OK(zfarray_private(a, &mine));
  CHECK(at(b, 2, 3) == 5 && at(mine, 2, 3) == 5);

  double box[2][3] = {{1, 2, 3}, {4, 5, 6}};
  OK(zfarray_write_region(a, AT(7, 38), AT(2, 3), box, sizeof box));
  OK(zfarray_read_region(a, AT(8, 39), AT(1, 2), box, 2 * sizeof(double)));
  CHECK(box[0][0] == 5 && box[0][1] == 6);
  OK(zfarray_resize(a, AT(9, 50), -1));
  CHECK(at(a, 8, 40) == 6 && at(a, 8, 41) == -1);
  OK(zfarray_swap(a, b));
  OK(zfarray_swap(a, a));
  OK(zfarray_fill(b, 2));
  OK(zfarray_set(b, AT(0, 0), 3));
  OK(zfarray_discard(b));
  CHECK(at(b, 0, 0) == 2);
  OK(zfarray_write(a, wave, sizeof wave));

  // The array lives as long as any handle does.
  zfarray_free(a);
  OK(zfarray_flush(mine));
  OK(zfarray_read(mine, out, sizeof out));
  CHECK(out_is_within(0));
  size_t budget;
  OK(zfarray_set_cache_budget(mine, 1 << 17));
  OK(zfarray_cache_budget(mine, &budget));
  CHECK(budget == 1 << 17);
  zfarray_free(mine), zfarray_free(b), zfarray_free(NULL);
}

static zfarray_mode by_row(const size_t* origin, const void* values, size_t count, void* context) {
  CHECK(count <= 16 && fabs(*(const double*)values - wave[origin[0]][origin[1]]) < 1e-2);
  return origin[0] < 8 ? *(zfarray_mode*)context : zfarray_rate(20);
}

static void tuning(void) {
  zfarray_array* a = wave_in(zfarray_precision(40));
  zfarray_mode mode = zfarray_rate(12), none = {0};
  OK(zfarray_set_mode(a, zfarray_accuracy(1e-7)));
  OK(zfarray_retune(a, by_row, &mode));
  INVALID("not a mode", zfarray_retune(a, by_row, &none));
  OK(zfarray_set_region_mode(a, AT(29, 40), AT(1, 1), zfarray_rate(30)));
  float rates[(NY + 3) / 4][(NX + 3) / 4];
  OK(zfarray_rate_map(a, &rates[0][0], sizeof rates));
  CHECK(rates[1][0] == 12 && rates[2][0] == 20 && rates[7][10] == 30);
  OK(zfarray_block_mode(a, AT(28, 40), &mode));
  CHECK(mode.kind == ZFARRAY_RATE && mode.value == 30);

  double error, fill = -9999;
  zfarray_memory memory;
  OK(zfarray_fit_to_bytes(a, 2000, ZFARRAY_NORM_RMS, &error));
  OK(zfarray_get_memory(a, &memory));
  CHECK(memory.total <= 2000 && memory.payload > 500 && memory.cache == 0 && error < 0.01);

  OK(zfarray_set_mode(a, zfarray_accuracy(0.5)));
  OK(zfarray_set_missing(a, &fill));
  OK(zfarray_set_rounding(a, false, 0));
  for (size_t i = 0; i < NX; i++) OK(zfarray_set(a, AT(0, i), i ? 1.2 + 0.001 * i : fill));
  OK(zfarray_flush(a));
  for (size_t i = 0; i < NX; i++) CHECK(at(a, 0, i) == (i ? 1 : fill));
  zfarray_field field;
  OK(zfarray_describe(a, &field));
  CHECK(field.has_missing && field.missing == fill && zfarray_field_bytes(&field) == sizeof wave);
  zfarray_free(a);
}

static void files(void) {
  zfarray_array *a = wave_in(zfarray_accuracy(1e-6)), *b = NULL;
  zfarray_field field;
  zfarray_bytes bytes;
  OK(zfarray_save(a, "c_api.zfa"));
  OK(zfarray_file_describe("c_api.zfa", &field));
  CHECK(field.type == ZFARRAY_F64 && field.shape[1] == NX && field.mode.value == 1e-6);
  double value;
  OK(zfarray_file_read_region("c_api.zfa", 2, AT(9, 8), AT(1, 1), &value, sizeof value));
  CHECK(value == at(a, 9, 8));
  INVALID("2 axes", zfarray_file_read_region("c_api.zfa", 1, AT(9, 8), AT(1, 1), &value, 8));
  FAILS(ZFARRAY_TOO_LARGE, "limit", zfarray_load("c_api.zfa", 100, &b));
  FAILS(ZFARRAY_IO, "absent.zfa", zfarray_load("absent.zfa", 0, &b));
  FAILS(ZFARRAY_IO, "absent/a.zfa", zfarray_save(a, "absent/a.zfa"));
  CHECK(b == NULL);
  OK(zfarray_load("c_api.zfa", 0, &b));
  OK(zfarray_to_bytes(b, &bytes));
  zfarray_free(a), zfarray_free(b);

  for (size_t size = 0; size < bytes.size; size += 7)
    CHECK(zfarray_from_bytes(bytes.data, size, 0, &b) != ZFARRAY_OK);
  OK(zfarray_from_bytes(bytes.data, bytes.size, 0, &b));
  OK(zfarray_read(b, out, sizeof out));
  CHECK(out_is_within(1e-6));
  zfarray_free(b);
  bytes.data[bytes.size / 2] ^= 1;
  FAILS(ZFARRAY_CORRUPT, "", zfarray_from_bytes(bytes.data, bytes.size, 0, &b));
  zfarray_bytes_free(&bytes), zfarray_bytes_free(&bytes);
}

static void streams(void) {
  zfarray_field field = field_in(zfarray_rate(16)), found;
  zfarray_bytes stream, other;
  zfarray_array* a;
  size_t size;
  OK(zfarray_zfp_compress(&field, wave, sizeof wave, NULL, 0, &stream));
  OK(zfarray_zfp_max_size(&field, 0, &size));
  OK(zfarray_zfp_describe(stream.data, stream.size, &found));
  CHECK(size == stream.size && found.shape[0] == NY && found.mode.value == 16);
  OK(zfarray_zfp_decompress(stream.data, stream.size, NULL, out, sizeof out, NULL));
  CHECK(out_is_within(1e-3));
  FAILS(ZFARRAY_TRUNCATED, "",
        zfarray_zfp_decompress(stream.data, 99, NULL, out, sizeof out, NULL));
  OK(zfarray_from_zfp(stream.data, stream.size, NULL, 0, &a));
  OK(zfarray_to_zfp(a, &other));
  CHECK(other.size == size && !memcmp(other.data, stream.data, size));
  zfarray_bytes_free(&other), zfarray_bytes_free(&stream), zfarray_free(a);

  // Integers, backwards, in expert mode and with no header.
  const int32_t counts[5] = {1, -20, 300, 4000, 5};
  const ptrdiff_t backwards = -1;
  int32_t decoded[5];
  const zfarray_mode expert = {ZFARRAY_EXPERT, 0, 1, 4000, 64, -1075};
  field = (zfarray_field){.type = ZFARRAY_I32, .rank = 1, .shape = {5}, .mode = expert};
  const uint32_t flags = ZFARRAY_ZFP_NO_HEADER | ZFARRAY_ZFP_BYTE_PADDING;
  OK(zfarray_zfp_compress(&field, counts, sizeof counts, &backwards, flags, &stream));
  OK(zfarray_zfp_decompress(stream.data, stream.size, &field, decoded, sizeof decoded, NULL));
  CHECK(decoded[0] == 5 && decoded[3] == -20);
  FAILS(ZFARRAY_CORRUPT, "header", zfarray_zfp_describe(stream.data, stream.size, &found));
  zfarray_bytes_free(&stream);

  const float holed[4] = {1.5f, 2.5f, NAN, 4.5f};
  field = (zfarray_field){.type = ZFARRAY_F32, .rank = 1, .shape = {4}, .mode = zfarray_rate(16)};
  FAILS(ZFARRAY_UNSUPPORTED_VALUE, "2", zfarray_zfp_compress(&field, holed, 16, NULL, 0, &stream));
}

static void archives(void) {
  zfarray_field field = {.type = ZFARRAY_F64, .rank = 5, .shape = {2, 3, 5, 1, NX}}, found;
  zfarray_bytes packed;
  zfarray_bound bound = {ZFARRAY_BOUND_BOTH, 1e-4, 0.5};
  OK(zfarray_archive_compress(&field, wave, sizeof wave, bound, &packed));
  OK(zfarray_archive_describe(packed.data, packed.size, &found));
  CHECK(found.rank == 5 && found.mode.value == 1e-4 && packed.size < sizeof wave / 4);
  OK(zfarray_archive_decompress(packed.data, packed.size, out, sizeof out));
  CHECK(out_is_within(1e-4));
  INVALID("", zfarray_archive_decompress(packed.data, packed.size, out, sizeof out / 2));
  zfarray_bytes_free(&packed);
  bound.kind = 99;
  INVALID("99", zfarray_archive_compress(&field, wave, sizeof wave, bound, &packed));
}

static void mistakes(void) {
  zfarray_array *a = wave_in(zfarray_rate(8)), *b;
  zfarray_field field = field_in(zfarray_rate(8));
  double value;
  INVALID("array is null", zfarray_flush(NULL));
  INVALID("index is null", zfarray_get(a, NULL, &value));
  INVALID("result pointer", zfarray_get(a, AT(0, 0), NULL));
  INVALID("path is null", zfarray_save(a, NULL));
  INVALID("out of bounds", zfarray_set(a, AT(0, NX), 1));
  INVALID("does not lie within", zfarray_read_region(a, AT(1, 1), AT(SIZE_MAX, 1), out, 8));
  INVALID("aligned", zfarray_read(a, (char*)out + 1, sizeof out));
  INVALID("null", zfarray_read(a, NULL, sizeof out));
  INVALID("615", zfarray_write(a, wave, sizeof wave / 2));
  INVALID("rate NaN", zfarray_set_mode(a, zfarray_rate(NAN)));
  INVALID("flags", zfarray_zfp_max_size(&field, 4, &field.rank));

  field.shape[0] = field.shape[1] = 1 << 23;
  FAILS(ZFARRAY_OUT_OF_MEMORY, "", zfarray_create(&field, NULL, 0, &b));
  field.rank = 0;
  INVALID("1 to 4 axes", zfarray_create(&field, NULL, 0, &b));
  INVALID("", zfarray_zfp_header(&field, &(zfarray_bytes){0}));
  field.rank = 1000;
  INVALID("rank", zfarray_zfp_header(&field, &(zfarray_bytes){0}));
  field.rank = 1, field.type = 0;
  INVALID("not a type", zfarray_create(&field, NULL, 0, &b));
  field.type = ZFARRAY_F64, field.shape[0] = 0;
  OK(zfarray_create(&field, NULL, 0, &b));
  OK(zfarray_read(b, NULL, 0));
  INVALID("differ", zfarray_swap(a, b));
  zfarray_free(a), zfarray_free(b);
}

int main(void) {
  CHECK(*zfarray_last_error() == 0 && strchr(zfarray_version(), '.'));
  INVALID("4096", zfarray_set_threads(SIZE_MAX));
  OK(zfarray_set_threads(2));
  INVALID("threads", zfarray_set_threads(3));
  for (size_t j = 0; j < NY; j++)
    for (size_t i = 0; i < NX; i++) wave[j][i] = sin(0.1 * j) * cos(0.07 * i);
  elements_and_regions();
  tuning();
  files();
  streams();
  archives();
  mistakes();
}
