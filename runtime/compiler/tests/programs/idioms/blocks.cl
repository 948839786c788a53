int (^const twice)(int) = ^(int x) { return 2 * x; };
typedef struct { float4 v; char c; } Captured;

// Later releases of clang do not declare what the device lacks.
#if __clang_major__ <= 19
void never_called(queue_t queue, global int *p) { enqueue_kernel(queue, 0, ndrange_1D(1), ^{ *p = 1; }); }
#endif

TEST(called_directly) {
    Captured captured = {one, 'a'};
    int total = 0, *sum = &total;
    void (^add)(int) = ^(int n) {
        int (^inner)(void) = ^{ return twice(n) + (int)captured.v.w; };
        *sum += inner();
    };
    for (int i = 0; i < 3; i++) add(i);
    char (^letter)(void) = ^{ return captured.c; };
    CHECK(total == 9 && letter() == 'a');
}
