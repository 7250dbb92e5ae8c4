// Stands in for zfp/constarray2.hpp.
#pragma once

#include "detail/zfp_names.hpp"
