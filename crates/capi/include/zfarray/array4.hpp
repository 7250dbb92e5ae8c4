// Stands in for zfp/array4.hpp.
#pragma once

#include "detail/zfp_names.hpp"
