// Stands in for zfp/array1.hpp.
#pragma once

#include "detail/zfp_names.hpp"
