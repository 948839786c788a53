// A binary search: each load's address depends on the load before.
kernel void lower_bound(global uint *out, global const uint *sorted, global const uint *wanted, uint count) {
    uint i = get_global_id(0), low = 0, high = count;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (sorted[middle] < wanted[i])
            low = middle + 1;
        else
            high = middle;
    }
    out[i] = low;
}
