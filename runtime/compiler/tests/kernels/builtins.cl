// Each kernel checks itself. A work-item leaves the line of its first failure, or -1 once it has passed.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define EXPECT(condition) if (!(condition) && !failure) failure = __LINE__;
#define TEST(name) ATTRIBUTES kernel void name(global int *verdicts, global int *shared, int one) { \
    int failure = 0, id = get_local_linear_id(), lane = get_sub_group_local_id(); \
    int items = get_local_size(0) * get_local_size(1) * get_local_size(2), lanes = get_sub_group_size();
#define END verdicts[get_global_linear_id()] = failure ? failure : -1; }

TEST(work_items)
    for (uint d = 0; d < 3 + one; d++) {
        EXPECT(get_global_id(d) == get_global_offset(d) + get_group_id(d) * get_enqueued_local_size(d) + get_local_id(d))
        EXPECT(get_local_id(d) < get_local_size(d) && get_group_id(d) < get_num_groups(d))
        EXPECT(d < get_work_dim() || (get_global_size(d) == 1 && get_global_id(d) == 0))
    }
    EXPECT(id == get_sub_group_id() * get_max_sub_group_size() + lane && lane < lanes)
    EXPECT(work_group_reduce_add(lane == 0) == get_num_sub_groups())
END

TEST(work_group_functions)
    for (int round = 0; round < 2 + one; round++) {
        EXPECT(work_group_scan_exclusive_add(id + round) == id * (id - 1) / 2 + id * round)
        EXPECT(work_group_broadcast(id * 0.5 + round, get_local_size(0) - 1, get_local_size(1) - 1, 0) == (items - 1) * 0.5 + round)
        EXPECT(work_group_reduce_max((long)id << 33) == (long)(items - 1) << 33)
    }
    EXPECT(work_group_scan_inclusive_min(-(float)id) == -id)
    EXPECT(work_group_scan_exclusive_min((uint)id) == (id ? 0 : UINT_MAX))
    EXPECT(work_group_any(id == items - 1) && !work_group_all(id) && work_group_all(id - items))
END

TEST(sub_group_functions)
    int first = id - lane;
    EXPECT(sub_group_reduce_add(lane) == lanes * (lanes - 1) / 2)
    EXPECT(sub_group_scan_inclusive_add((double)one) == lane + 1)
    EXPECT(sub_group_scan_exclusive_max((char)lane) == (lane ? lane - 1 : CHAR_MIN))
    EXPECT(all(sub_group_broadcast((short2)(id, lane), lanes - 1) == (short2)(first + lanes - 1, lanes - 1)))
    EXPECT(sub_group_shuffle((half)lane, lanes - 1 - lane) == lanes - 1 - lane)
    int above = sub_group_shuffle_down(id, 3), partner = sub_group_shuffle_xor(id, 5);
    EXPECT((lane + 3 >= lanes || above == id + 3) && ((lane ^ 5) >= lanes || partner == (id ^ 5)))
    int turned = sub_group_clustered_rotate(lane, 1, 4), cluster = sub_group_clustered_reduce_min(id, 4);
    EXPECT(cluster == (id & ~3) && ((lane | 3) >= lanes || turned == (lane % 4 == 3 ? lane - 3 : lane + 1)))
    EXPECT((get_sub_group_lt_mask().x | get_sub_group_ge_mask().x) == (1L << get_max_sub_group_size()) - 1)
    EXPECT(sub_group_ballot_find_msb((uint4)(-one)) == get_max_sub_group_size() - 1)
    if (lane % 3 == 1) {
        uint4 active = sub_group_ballot(1);
        EXPECT(active.x == (0x92492492 & ((1L << lanes) - 1)) && sub_group_inverse_ballot(active))
        EXPECT(sub_group_elect() == (lane == 1) && sub_group_ballot_find_lsb(active) == 1)
        EXPECT(sub_group_broadcast_first(id) == first + 1)
        EXPECT(sub_group_non_uniform_scan_exclusive_mul(2) == 1 << sub_group_ballot_exclusive_scan(active))
        EXPECT(sub_group_non_uniform_reduce_logical_xor(lane) == sub_group_ballot_bit_count(active) % 2)
        EXPECT(sub_group_non_uniform_all_equal(lane % 3))
    }
END

TEST(atomics)
    local int counts[2];
    local atomic_float sum;
    if (id == 0) {
        counts[0] = counts[1] = 0;
        atomic_init(&sum, 0.0f);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EXPECT(atomic_inc(&counts[0]) < items)
    atomic_min(&counts[1], -id);
    atomic_fetch_sub(&sum, 0.5f);
    barrier(CLK_LOCAL_MEM_FENCE);
    EXPECT(counts[0] == items && counts[1] == 1 - items && atomic_load(&sum) == -0.5f * items)

    global atomic_int *own = (global atomic_int *)&shared[get_global_linear_id()];
    int expected = 1;
    atomic_store_explicit(own, id + 2, memory_order_release, memory_scope_device);
    EXPECT(!atomic_compare_exchange_strong(own, &expected, 7) && expected == id + 2)
    EXPECT(atomic_compare_exchange_weak(own, &expected, 7) && atomic_fetch_xor(own, 7) == 7)
    EXPECT(!atomic_flag_test_and_set(own) && atomic_flag_test_and_set(own))
END

TEST(asynchronous_copies)
    local int3 staged[8];
    local int picked[4];
    for (int n = id; n < 32; n += items) shared[n] = n;
    barrier(CLK_GLOBAL_MEM_FENCE);
    event_t event = async_work_group_copy(staged, (global int3 *)shared, 8 * one, 0);
    event = async_work_group_strided_copy(picked, shared, 4, 5 * one, event);
    wait_group_events(1, &event);
    EXPECT(staged[id % 8].z == id % 8 * 4 + 2 && picked[id % 4] == id % 4 * 5)
    event = async_work_group_strided_copy(shared + 100, picked, 4, 2, 0);
    wait_group_events(1, &event);
    EXPECT(shared[100 + id % 4 * 2] == id % 4 * 5)
END

TEST(address_spaces)
    local int in_local;
    int in_private = 0;
    int *pointers[] = {shared, &in_local, &in_private};
    int space = id * one % 3, *pointer = pointers[space];
    EXPECT((to_global(pointer) != 0) == (space == 0) && (to_local(pointer) != 0) == (space == 1))
    EXPECT((int *)to_private(pointer) == (space == 2 ? pointer : 0))
    EXPECT((get_fence(pointer) == CLK_LOCAL_MEM_FENCE) == (space == 1))
END

// Neighbours take the usual and the rare way through each function.
TEST(rare_arguments)
    bool rare = id % 5 == one;
    EXPECT(fabs(sin(rare ? 0x1p100f : 1.0f) - (rare ? -0.87218362f : 0.84147098f)) < 3e-7f)
    EXPECT(fabs(cos(rare ? 1e22 : 1.0) - (rare ? 0.52321478539513895 : 0.54030230586813972)) < 5e-16)
    EXPECT(fmod(rare ? 0x1p100f : 9.0f, 7.0f * one) == 2.0f)
    EXPECT(pow(rare ? -2.0 : 2.0, 3.0 * one) == (rare ? -8.0 : 8.0))
    EXPECT(log2(rare ? 0x1p-140f : 8.0f) == (rare ? -140.0f : 3.0f))
    EXPECT(hypot(rare ? 0x3p100f : 3.0f, rare ? 0x4p100f : 4.0f) == (rare ? 0x5p100f : 5.0f))
    EXPECT(printf(rare ? "%s" : "%.0s", "") == 0)
END

TEST(sub_group_size)
    EXPECT(get_max_sub_group_size() == min(SIZE, (int)(get_enqueued_local_size(0) * get_enqueued_local_size(1))))
END

// Modules from DPC++ call these, which OpenCL C does not declare.
float __attribute__((overloadable)) work_group_reduce_mul(float);
int __attribute__((overloadable)) work_group_scan_inclusive_mul(int);
long __attribute__((overloadable)) work_group_scan_exclusive_bitwise_or(long);
int __attribute__((overloadable)) work_group_reduce_logical_xor(int);

TEST(uniform_arithmetic)
    EXPECT(work_group_reduce_mul(id == items / 2 ? 3.0f : 1) == 3 && work_group_scan_inclusive_mul(-one) == (id % 2 ? 1 : -1))
    EXPECT(work_group_scan_exclusive_bitwise_or(1L << id) == (1UL << id) - 1 && work_group_reduce_logical_xor(id + 2) == items % 2)
END

TEST(intel_sub_group_functions)
    int size = get_max_sub_group_size(), first = id - lane;
    if (lanes == size) {
        EXPECT(intel_sub_group_shuffle_down((char2)lane, (char2)(lane + size), size - 1).y == lane + size - 1)
        EXPECT(intel_sub_group_shuffle_up(lane - size, lane, lane / 2 + one) == lane - lane / 2 - 1)
        EXPECT(intel_sub_group_shuffle((long)id, size - 1) == first + size - 1 && intel_sub_group_reduce_add((short)2) == 2 * size)
    }
    if (lanes == size && get_group_id(0) + get_group_id(1) + get_sub_group_id() == 0) {
        global uchar *bytes = (global uchar *)shared;
        intel_sub_group_block_write_uc4(bytes, (uchar4)(0, size, 2 * size, 3 * size) + (uchar)lane);
        sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
        EXPECT(bytes[3 * lane] == 3 * lane && intel_sub_group_block_read((global uint *)shared) == 0x03020100u + 0x04040404u * lane)
        EXPECT(intel_sub_group_block_read_us2((global ushort *)shared).y == 0x0100 + 0x0202 * (size + lane))
    }
END
