use clforge::kernels;

kernels!(
    Kernels,
    "kernel void k(global int *x) {
        *x = 1
    }"
);

fn main() {}
