// Written for a CPU: each of a few work-items finds the place of the greatest number in a long block.
kernel void block_peak(global uint *out, global const float *numbers, uint block) {
    uint start = get_global_id(0) * block, place = start;
    float peak = numbers[start];
    for (uint at = start + 1; at < start + block; at++) {
        if (numbers[at] > peak) {
            peak = numbers[at];
            place = at;
        }
    }
    out[get_global_id(0)] = place;
}
