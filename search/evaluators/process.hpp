#pragma once

#include "validate/measure/process.hpp"
