// Stands in for zfp/array.hpp.
#pragma once

#include "detail/zfp_names.hpp"
