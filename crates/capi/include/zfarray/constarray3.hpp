// Stands in for zfp/constarray3.hpp.
#pragma once

#include "detail/zfp_names.hpp"
