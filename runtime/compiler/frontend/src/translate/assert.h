// Like C's own <assert.h>, this has no guard: each inclusion looks at NDEBUG again.
#undef assert
#if defined(NDEBUG) || !defined(__CLFORGE_ASSERTS__)
#define assert(condition) ((void)sizeof(!(condition)))
#else
#ifdef __cplusplus
extern "C"
#endif
__attribute__((visibility("default")))
void __devicelib_assert_fail(__constant char *, __constant char *, int, __constant char *, ulong, ulong, ulong, ulong, ulong, ulong);
#define assert(condition) \
    ((condition) ? (void)0 \
                 : __devicelib_assert_fail(#condition, __FILE__, __LINE__, "", get_global_id(0), get_global_id(1), get_global_id(2), 0, 0, 0))
#endif
