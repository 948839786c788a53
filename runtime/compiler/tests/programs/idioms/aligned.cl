#define ALIGNED(bytes) __attribute__((aligned(bytes)))
// The compiler must not answer from the attribute.
#define IS_ALIGNED(pointer, bytes) (((ulong)(pointer) + one) % (bytes) == 1)

constant char first = 1, second[3] ALIGNED(1024) = {1, 2, 3};
global char third, fourth ALIGNED(8192);
typedef struct ALIGNED(512) { int x; } Page;

bool copy_is_aligned(Page page, int one) { return IS_ALIGNED(&page, 512) && page.x == 4; }

kernel void in_every_space(global int *answer) {
    local char before[3], shared[5] ALIGNED(2048);
    char other[3], own[7] ALIGNED(4096);
    int one = -*answer;
    *answer = before[one] = other[one] = 0;
    CHECK(IS_ALIGNED(second, 1024) && second[one] == 2 && IS_ALIGNED(&fourth, 8192));
    CHECK(IS_ALIGNED(shared, 2048));
    CHECK(IS_ALIGNED(own, 4096) && copy_is_aligned((Page){4}, one));
}
