# Only pip builds this, through scikit-build-core; nothing else needs Python.
if(NOT SKBUILD)
  return()
endif()
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(python_module NO_EXTRAS module.cpp session.cpp)
target_link_libraries(python_module PRIVATE collcast_cli)
target_link_options(python_module PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(python_module PROPERTIES OUTPUT_NAME _core)

# The commands' keyword arguments are their flags, so their stubs are written from the built module.
set(stubs ${CMAKE_CURRENT_BINARY_DIR}/commands.pyi)
add_custom_command(TARGET python_module POST_BUILD BYPRODUCTS ${stubs}
  COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py $<TARGET_FILE:python_module> ${stubs})
install(FILES ${stubs} DESTINATION collcast)
