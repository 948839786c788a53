// The functions that some releases of clang's header lack: those of cl_intel_subgroups_char, cl_intel_subgroups_long
// and cl_khr_kernel_clock.

#define __clforge_builtin __attribute__((overloadable, convergent))

#define __clforge_shuffles(T) \
    T __clforge_builtin intel_sub_group_shuffle(T, uint); \
    T __clforge_builtin intel_sub_group_shuffle_xor(T, uint); \
    T __clforge_builtin intel_sub_group_shuffle_up(T, T, uint); \
    T __clforge_builtin intel_sub_group_shuffle_down(T, T, uint);
#define __clforge_combinations(T, KIND) \
    T __clforge_builtin intel_sub_group_##KIND##_add(T); \
    T __clforge_builtin intel_sub_group_##KIND##_min(T); \
    T __clforge_builtin intel_sub_group_##KIND##_max(T);
#define __clforge_exchanges(T) \
    T __clforge_builtin intel_sub_group_broadcast(T, uint); \
    __clforge_combinations(T, reduce) __clforge_combinations(T, scan_inclusive) __clforge_combinations(T, scan_exclusive) \
    __clforge_shuffles(T) __clforge_shuffles(T##2) __clforge_shuffles(T##3) __clforge_shuffles(T##4) \
    __clforge_shuffles(T##8) __clforge_shuffles(T##16)

__clforge_exchanges(char)
__clforge_exchanges(uchar)
__clforge_shuffles(long2) __clforge_shuffles(long3) __clforge_shuffles(long4) __clforge_shuffles(long8) __clforge_shuffles(long16)
__clforge_shuffles(ulong2) __clforge_shuffles(ulong3) __clforge_shuffles(ulong4) __clforge_shuffles(ulong8) __clforge_shuffles(ulong16)

#ifdef __opencl_c_read_write_images
#define __clforge_read_write_blocks(T, SUFFIX) \
    T __clforge_builtin intel_sub_group_block_read_##SUFFIX(__read_write image2d_t, int2); \
    void __clforge_builtin intel_sub_group_block_write_##SUFFIX(__read_write image2d_t, int2, T);
#else
#define __clforge_read_write_blocks(T, SUFFIX)
#endif
#define __clforge_blocks_of(ELEMENT, T, SUFFIX) \
    T __clforge_builtin intel_sub_group_block_read_##SUFFIX(const __global ELEMENT *); \
    T __clforge_builtin intel_sub_group_block_read_##SUFFIX(__read_only image2d_t, int2); \
    void __clforge_builtin intel_sub_group_block_write_##SUFFIX(__global ELEMENT *, T); \
    void __clforge_builtin intel_sub_group_block_write_##SUFFIX(__write_only image2d_t, int2, T); \
    __clforge_read_write_blocks(T, SUFFIX)
#define __clforge_blocks(T, SUFFIX) \
    __clforge_blocks_of(T, T, SUFFIX) __clforge_blocks_of(T, T##2, SUFFIX##2) \
    __clforge_blocks_of(T, T##4, SUFFIX##4) __clforge_blocks_of(T, T##8, SUFFIX##8)

__clforge_blocks(uchar, uc)
__clforge_blocks_of(uchar, uchar16, uc16)
__clforge_blocks(ulong, ul)

#define __clforge_clocks(SCOPE) \
    ulong __attribute__((overloadable)) clock_read_##SCOPE(void); \
    uint2 __attribute__((overloadable)) clock_read_hilo_##SCOPE(void);

__clforge_clocks(device) __clforge_clocks(work_group) __clforge_clocks(sub_group)

// The rest of the sub-group functions, for the languages in which clang leaves them out.
#if defined(__OPENCL_C_VERSION__) && __OPENCL_C_VERSION__ < 200
enum { memory_scope_work_group = __OPENCL_MEMORY_SCOPE_WORK_GROUP, memory_scope_sub_group = __OPENCL_MEMORY_SCOPE_SUB_GROUP };
void __clforge_builtin sub_group_barrier(cl_mem_fence_flags, int);
uint __attribute__((overloadable)) get_enqueued_num_sub_groups(void);
#endif
