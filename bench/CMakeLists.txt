# Two programs that the benchmarks drive: a light client, and a probe of the machine's limits.

find_package(hwy CONFIG REQUIRED)
add_executable(bench_load EXCLUDE_FROM_ALL load.cc)
target_link_libraries(bench_load PRIVATE noflip_messages gRPC::grpc++ nlohmann_json::nlohmann_json)
add_executable(bench_machine EXCLUDE_FROM_ALL machine.cc)
target_link_libraries(bench_machine PRIVATE hwy::hwy)
target_include_directories(bench_machine PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(bench_machine PRIVATE $<TARGET_PROPERTY:noflip_backend,COMPILE_DEFINITIONS>)
foreach(program bench_load bench_machine)
  target_compile_options(${program} PRIVATE ${NOFLIP_WARNINGS})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(tests ${program})
endforeach()
