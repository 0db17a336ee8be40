find_package(hwy CONFIG REQUIRED)
set(kineto_LIBRARY unused)  # Else LibTorch warns that its profiler is not installed.
find_package(Torch 2.10 CONFIG REQUIRED)
noflip_library(kernels PUBLIC noflip_weights PRIVATE hwy::hwy torch)
# Highway includes each file once for every instruction set, so files cannot share a batch.
set_target_properties(noflip_kernels PROPERTIES UNITY_BUILD OFF)
# Leaves SSE2, AVX2, and AVX-512 and NEON with and without bf16. The others add nothing, or have no
# fixed width.
set(unused_targets HWY_SSSE3 HWY_SSE4 HWY_AVX3_DL HWY_AVX10_2 HWY_ALL_SVE)
list(JOIN unused_targets | unused_targets)
target_compile_definitions(noflip_kernels PRIVATE "HWY_DISABLED_TARGETS=(${unused_targets})")
