add_executable(stand-in-runner stand_in_runner.cpp)
target_link_libraries(stand-in-runner PRIVATE collcast_runner_session collcast::common)
target_compile_options(stand-in-runner PRIVATE -O0)
add_dependencies(tests stand-in-runner)

# It needs no CUDA. tools/test-gpu takes it to the GPU's machine, to judge what was recorded there.
add_executable(test_measure arithmetic_test.cpp cli_measure_test.cpp hardware_checks.cpp recording_test.cpp
                            ../tools/cli_run.cpp)
target_link_libraries(test_measure PRIVATE collcast_test_support collcast::search)
add_dependencies(tests test_measure)
add_test(NAME measure COMMAND test_measure WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(measure PROPERTIES ENVIRONMENT COLLCAST_BUILD=${PROJECT_BINARY_DIR})
