// What arrays of every type and rank have in common.
#pragma once

#include "basics.hpp"

namespace zfarray {

class array : public detail::cache_owner {
 public:
  class header;

  // A new array of the header's type and rank. It is defined in zfarray/factory.hpp.
  static array* construct(const header& header, const void* buffer = nullptr, size_t bytes = 0);

  virtual ~array() {}

  detail::code scalar_type() const { return {describe().type}; }
  unsigned dimensionality() const { return unsigned(describe().rank); }

  // The mode that the array last had as a whole. Each of the three numbers is 0 in other modes.
  config get_config() const { return describe().mode; }
  detail::code mode() const { return {get_config().kind}; }
  double rate() const { return rate_of(describe()); }
  unsigned precision() const { return unsigned(value_in(ZFARRAY_PRECISION)); }
  double accuracy() const { return value_in(ZFARRAY_ACCURACY); }

  // These change every block, and keep the data.
  void set_config(const config& config) { check(zfarray_set_mode(handle(), config)); }
  double set_rate(double bits) { return set_config(bits), rate(); }
  unsigned set_precision(unsigned planes) { return set_config(zfarray::precision(planes)), planes; }
  double set_accuracy(double tolerance) {
    return set_config(zfarray::accuracy(tolerance)), tolerance;
  }
  void set_reversible() { set_config(lossless()); }

  // Picks the tolerances that minimise the error within `bytes`, and returns the error reached.
  double fit_to_bytes(size_t bytes, zfarray_norm norm = ZFARRAY_NORM_MAX) {
    return detail::ask<double>(zfarray_fit_to_bytes, handle(), bytes, norm);
  }

  // Declares a fill value, which from now on is kept exactly and costs its neighbours nothing.
  void set_missing(double value) { check(zfarray_set_missing(handle(), &value)); }

  // The bytes held by the parts in `mask`: zfarray::data::* or ZFP_DATA_*.
  size_t size_bytes(unsigned mask = data::all) const {
    const zfarray_memory held = detail::ask<zfarray_memory>(zfarray_get_memory, handle());
    const auto part = [mask](unsigned bit, size_t bytes) { return mask & bit ? bytes : 0; };
    return part(data::payload, held.payload) + part(data::index, held.index) +
           part(data::exceptions, held.exceptions) + part(data::unused, held.slack) +
           part(data::cache, held.cache) + part(data::meta, held.overhead);
  }

  // See zfarray_compressed_data() for what the pointer may be used for, and for how long.
  size_t compressed_size() const { return detail::ask<size_t>(zfarray_compressed_size, handle()); }
  void* compressed_data() const {
    if (compressed_size() == 0) return nullptr;
    return detail::ask<void*>(zfarray_compressed_data, handle());
  }

  // A .zfa file, on disk or in memory. It holds any array exactly, with every block's mode.
  void save(const std::string& path) const { check(zfarray_save(handle(), path.c_str())); }
  std::vector<unsigned char> serialize() const {
    return detail::ask_bytes(zfarray_to_bytes, handle());
  }

  // A zfp stream with a header, as zfarray_to_zfp() writes it.
  std::vector<unsigned char> to_zfp() const { return detail::ask_bytes(zfarray_to_zfp, handle()); }

 protected:
  explicit array(detail::owned_handle handle) : cache_owner(std::move(handle)) {}

  zfarray_field describe() const { return detail::ask<zfarray_field>(zfarray_describe, handle()); }

 private:
  double value_in(zfarray_mode_kind kind) const {
    const config current = get_config();
    return current.kind == kind ? current.value : 0;
  }

  // A block has a whole number of bits.
  static double rate_of(const zfarray_field& field) {
    const double values = double(1 << 2 * field.rank);
    return field.mode.kind == ZFARRAY_RATE ? std::floor(field.mode.value * values + 0.5) / values
                                           : 0;
  }
};

// The zfp header that goes with compressed_data().
class array::header {
 public:
  header(const array& array) : field_(array.describe()) { encode(); }

  // From its bytes. If their number is not given, no more are read than the header has.
  header(const void* data, size_t bytes = 0) {
    zfarray_status status = zfarray_zfp_describe(data, bytes ? bytes : 12, &field_);
    if (status == ZFARRAY_TRUNCATED && bytes == 0) status = zfarray_zfp_describe(data, 19, &field_);
    check(status);
    encode();
  }

  detail::code scalar_type() const { return {field_.type}; }
  unsigned dimensionality() const { return unsigned(field_.rank); }
  size_t size_x() const { return size(0); }
  size_t size_y() const { return size(1); }
  size_t size_z() const { return size(2); }
  size_t size_w() const { return size(3); }
  double rate() const { return rate_of(field_); }
  const zfarray_field& field() const { return field_; }

  const void* data() const { return bytes_.data(); }
  size_t size_bytes(unsigned mask = zfarray::data::header) const {
    return (mask & zfarray::data::header ? bytes_.size() : 0) +
           (mask & zfarray::data::meta ? sizeof *this : 0);
  }

 private:
  size_t size(size_t axis) const {
    return axis < field_.rank ? field_.shape[field_.rank - 1 - axis] : 0;
  }

  void encode() {
    if (field_.mode.kind != ZFARRAY_RATE)
      throw exception(
          "an array's header needs a fixed rate; other modes have save(), serialize() "
          "and from_zfp()");
    bytes_ = detail::ask_bytes(zfarray_zfp_header, &field_);
  }

  zfarray_field field_;
  std::vector<unsigned char> bytes_;
};

}  // namespace zfarray
