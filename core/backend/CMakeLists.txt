find_package(hwy CONFIG REQUIRED)
set(kineto_LIBRARY unused)  # Otherwise LibTorch warns that its profiler is not installed.
find_package(Torch 2.10 CONFIG REQUIRED)

# Only this target has LibTorch's headers on its path. Its files share one parse of them.
add_library(noflip_torch OBJECT torch/torch_attention.cc torch/torch_backend.cc torch/torch_kernels.cc)
set_target_properties(noflip_torch PROPERTIES OPTIMIZE_DEPENDENCIES ON UNITY_BUILD ${NOFLIP_UNITY})
target_compile_options(noflip_torch PRIVATE ${NOFLIP_WARNINGS})
target_link_libraries(noflip_torch PRIVATE noflip_tensor torch)

noflip_library(backend EXCEPT /backend/torch/ PUBLIC noflip_tensor PRIVATE hwy::hwy noflip_torch)
# Highway includes each of these files once for every instruction set, so they cannot share a batch.
set_source_files_properties(cpu/panels.cc cpu/rows.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# This leaves SSE2, AVX2, and AVX-512 and NEON with and without bf16. The other targets add nothing,
# or have no fixed width.
set(unused_targets HWY_SSSE3 HWY_SSE4 HWY_AVX3_DL HWY_AVX10_2 HWY_ALL_SVE)
list(JOIN unused_targets | unused_targets)
target_compile_definitions(noflip_backend PRIVATE "HWY_DISABLED_TARGETS=(${unused_targets})")
