#pragma once

// For programs that include it by its released path.
#include "validate/measure/process.hpp"
