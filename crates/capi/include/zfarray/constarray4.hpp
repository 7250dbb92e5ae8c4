// Stands in for zfp/constarray4.hpp.
#pragma once

#include "detail/zfp_names.hpp"
