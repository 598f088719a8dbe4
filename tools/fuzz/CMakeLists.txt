# The targets are a library, so that every build's tests run them on their seeds. Only `make fuzz` needs clang.
file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
add_library(collcast_fuzz_targets STATIC EXCLUDE_FROM_ALL target.cpp ${targets})
target_link_libraries(collcast_fuzz_targets PUBLIC collcast_cli)

if(COLLCAST_FUZZ)
  add_executable(collcast-fuzz main.cpp)
  target_link_libraries(collcast-fuzz PRIVATE collcast_fuzz_targets -fsanitize=fuzzer)
endif()
