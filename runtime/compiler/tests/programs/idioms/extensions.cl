// What the macros of extensions promise, in the default language.
TEST(sub_groups) {
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    sub_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_sub_group);
    CHECK(get_enqueued_num_sub_groups() == 1 && get_sub_group_size() == 1 && get_num_sub_groups() == 1 && get_sub_group_local_id() == 0);
    CHECK(sub_group_all(one) && sub_group_reduce_add(one) == 1 && sub_group_broadcast((char)one, 0) == 1);
    CHECK(sub_group_ballot(one).x == 1 && sub_group_non_uniform_reduce_mul(2.0f * one) == 2 && sub_group_elect());
    CHECK(sub_group_rotate(one, 0) == 1 && sub_group_clustered_reduce_add(one, 1) == 1 && sub_group_shuffle_up(one, 0));
}

TEST(others) {
    CHECK(bit_reverse(one) == INT_MIN && dot((uchar4)one, (uchar4)2) == 8 && dot_4x8packed_uu_uint(one, 3) == 3);
    half two = one + one;
    CHECK(two * two == 4);
    ulong before = clock_read_device();
    CHECK(before > 0 && as_ulong(clock_read_hilo_sub_group()) >= before);
}
