cmake_minimum_required(VERSION 3.22)
find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "")
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2" CACHE STRING "Flags of the Release build")
project(collcast VERSION 0.1.0 DESCRIPTION "Forecasts of GPU collective communication" LANGUAGES CXX)

option(COLLCAST_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(COLLCAST_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # the Python module links the same objects as the program
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_package(Boost 1.74 CONFIG REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(pugixml REQUIRED)
find_package(TBB REQUIRED)

include(cmake/targets.cmake)

# A layer links only to layers above it in this list.
collcast_layer(common PUBLIC fmt::fmt Boost::headers PRIVATE nlohmann_json::nlohmann_json)
collcast_layer(topologies PUBLIC collcast::common PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)
collcast_layer(algorithms PUBLIC collcast::topologies PRIVATE pugixml::pugixml)
collcast_layer(costmodel PUBLIC collcast::algorithms PRIVATE nlohmann_json::nlohmann_json)
collcast_layer(sim PUBLIC collcast::costmodel PRIVATE nlohmann_json::nlohmann_json)
collcast_layer(forecast PUBLIC collcast::sim)
collcast_layer(validate PUBLIC collcast::forecast PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json TBB::tbb)
collcast_layer(traces PUBLIC collcast::validate PRIVATE nlohmann_json::nlohmann_json)
collcast_layer(search PUBLIC collcast::traces PRIVATE nlohmann_json::nlohmann_json TBB::tbb ${CMAKE_DL_LIBS})
collcast_embed(collcast_topologies topologies/presets)

add_subdirectory(tools)
enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
