add_executable(test_fuzz seeds_test.cpp)
target_link_libraries(test_fuzz PRIVATE collcast_test_support collcast_fuzz_targets)
add_dependencies(tests test_fuzz)
add_test(NAME fuzz COMMAND test_fuzz WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
