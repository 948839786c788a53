// The angle between two places, in double precision. Each is a latitude and a longitude in radians.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void great_circle(global double *out, global const double2 *from, global const double2 *to) {
    size_t i = get_global_id(0);
    double2 sine = sin((to[i] - from[i]) / 2);
    out[i] = 2 * asin(sqrt(sine.x * sine.x + cos(from[i].x) * cos(to[i].x) * sine.y * sine.y));
}
