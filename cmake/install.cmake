# `cmake --install`: the programs, the plugin, and the libraries for find_package(collcast).
# A wheel has the module, the programs and the plugin, all in the package's folder.
include(CMakePackageConfigHelpers)

set(programs collcast)
if(TARGET collcast-runner)
  list(APPEND programs collcast-runner)
endif()
if(SKBUILD)
  install(TARGETS python_module tuner_plugin ${programs} DESTINATION collcast)
  return()
endif()

install(TARGETS ${programs} DESTINATION bin)
install(TARGETS tuner_plugin DESTINATION lib)  # the program looks for it in ../lib, so that name is fixed

get_property(layers GLOBAL PROPERTY collcast_layers)
foreach(layer IN LISTS layers)
  install(DIRECTORY ${layer} DESTINATION include/collcast FILES_MATCHING PATTERN *.hpp PATTERN presets EXCLUDE)
  install(TARGETS collcast_${layer} EXPORT collcast DESTINATION lib)
endforeach()
install(TARGETS collcast_options EXPORT collcast)
install(EXPORT collcast NAMESPACE collcast:: FILE collcastTargets.cmake DESTINATION lib/cmake/collcast)

configure_file(cmake/collcastConfig.cmake.in collcastConfig.cmake @ONLY)
write_basic_package_version_file(collcastConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/collcastConfig.cmake ${PROJECT_BINARY_DIR}/collcastConfigVersion.cmake
        DESTINATION lib/cmake/collcast)
install(FILES LICENSE DESTINATION share/doc/collcast)
