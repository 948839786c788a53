// A test is a kernel of one work-item. It answers 0, or the line of a check that failed.
// `one` is 1, which the compiler cannot know.
#define TEST(name) \
    void test_##name(global int *answer, int one); \
    kernel void name(global int *answer) { int one = -*answer; *answer = 0; test_##name(answer, one); } \
    void test_##name(global int *answer, int one)
#define CHECK(...) do { if (!(__VA_ARGS__)) *answer = __LINE__; } while (0)
#define OVERLOAD __attribute__((overloadable))
