// The mean of 5 x 5 bytes, with the edges repeated.
kernel void box_blur(global uchar *out, global const uchar *image) {
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
    int sum = 0;
    for (int row = y - 2; row <= y + 2; row++)
        for (int column = x - 2; column <= x + 2; column++)
            sum += image[clamp(row, 0, height - 1) * width + clamp(column, 0, width - 1)];
    out[y * width + x] = sum / 25;
}
