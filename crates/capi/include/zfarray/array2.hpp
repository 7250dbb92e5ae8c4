// Stands in for zfp/array2.hpp.
#pragma once

#include "detail/zfp_names.hpp"
