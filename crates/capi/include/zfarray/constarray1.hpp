// Stands in for zfp/constarray1.hpp.
#pragma once

#include "detail/zfp_names.hpp"
