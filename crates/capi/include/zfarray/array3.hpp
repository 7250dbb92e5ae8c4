// Stands in for zfp/array3.hpp.
#pragma once

#include "detail/zfp_names.hpp"
