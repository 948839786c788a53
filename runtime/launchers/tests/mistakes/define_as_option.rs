use clforge::kernels;

kernels!(Kernels, "kernel void k() {}", options("-DSIZE=4"));

fn main() {}
