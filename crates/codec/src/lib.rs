//! The block coders behind `zfarray`: pure functions between blocks of values and bits.
