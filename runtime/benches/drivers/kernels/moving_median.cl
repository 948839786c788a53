// The median of nine samples, by an insertion sort in a private array.
kernel void moving_median(global short *out, global const short *samples) {
    size_t i = get_global_id(0);
    short window[9];
    for (int count = 0; count < 9; count++) {
        short sample = samples[i + count];
        int at = count;
        for (; at > 0 && window[at - 1] > sample; at--)
            window[at] = window[at - 1];
        window[at] = sample;
    }
    out[i] = window[4];
}
