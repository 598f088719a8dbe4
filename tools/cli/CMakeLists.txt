# The commands are a library, so that the program and the Python module run the same code.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(collcast_cli STATIC ${sources})
target_link_libraries(collcast_cli PUBLIC collcast::search
                      PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json pugixml::pugixml TBB::tbb ${CMAKE_DL_LIBS})
set_property(SOURCE frame/version.cpp PROPERTY COMPILE_DEFINITIONS COLLCAST_VERSION="${PROJECT_VERSION}")

add_executable(collcast main.cpp)
target_link_libraries(collcast PRIVATE collcast_cli)
