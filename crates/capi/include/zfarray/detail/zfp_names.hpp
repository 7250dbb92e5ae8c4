// The arrays, with the global names from zfp.h that programs use beside them.
#pragma once

#include "arrays.hpp"

// A program may go on to include zfp.h itself, so where that exists, the names must be its own.
#if __has_include(<zfp.h>) && !defined(ZFARRAY_WITHOUT_ZFP_H)
#include <zfp.h>
#else
#include <climits>

typedef unsigned char uchar;
typedef unsigned int uint;
typedef int zfp_bool;

enum { zfp_false, zfp_true };
enum zfp_type { zfp_type_none, zfp_type_int32, zfp_type_int64, zfp_type_float, zfp_type_double };
enum zfp_mode {
  zfp_mode_null,
  zfp_mode_expert,
  zfp_mode_fixed_rate,
  zfp_mode_fixed_precision,
  zfp_mode_fixed_accuracy,
  zfp_mode_reversible
};
enum : unsigned {
  ZFP_DATA_UNUSED = zfarray::data::unused,
  ZFP_DATA_PADDING = zfarray::data::padding,
  ZFP_DATA_META = zfarray::data::meta,
  ZFP_DATA_MISC = zfarray::data::exceptions,
  ZFP_DATA_PAYLOAD = zfarray::data::payload,
  ZFP_DATA_INDEX = zfarray::data::index,
  ZFP_DATA_CACHE = zfarray::data::cache,
  ZFP_DATA_HEADER = zfarray::data::header,
  ZFP_DATA_ALL = zfarray::data::all
};

struct zfp_config {
  zfp_mode mode;
  union {
    double rate;
    uint precision;
    double tolerance;
    struct {
      uint minbits, maxbits, maxprec;
      int minexp;
    } expert;
  } arg;
};
#endif

// These agree with libzfp's, and spare the program from linking it.
extern "C" {

inline zfp_config zfp_config_none() { return zfp_config(); }

inline zfp_config zfp_config_rate(double rate, zfp_bool align) {
  return zfp_config{zfp_mode_fixed_rate, {align ? -rate : rate}};
}

inline zfp_config zfp_config_precision(uint precision) {
  zfp_config config{zfp_mode_fixed_precision, {0}};
  config.arg.precision = precision;
  return config;
}

inline zfp_config zfp_config_accuracy(double tolerance) {
  zfp_config config{zfp_mode_fixed_accuracy, {0}};
  config.arg.tolerance = tolerance;
  return config;
}

inline zfp_config zfp_config_reversible() { return zfp_config{zfp_mode_reversible, {0}}; }
}
