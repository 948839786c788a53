// Narrows an image of three-byte pixels to two thirds of its width, from the mean of two neighbours.
kernel void shrink_pixels(global uchar *out, global const uchar *image, uint width) {
    int x = get_global_id(0), y = get_global_id(1), left = x * 1.5f;
    uchar3 mean = hadd(vload3(y * width + left, image), vload3(y * width + left + 1, image));
    vstore3(mean, y * get_global_size(0) + x, out);
}
