use clforge::kernels;

kernels!(A, "kernel void k(int n) {}", read_only(k.n));
kernels!(B, "typedef struct { int x; } Ball; kernel void k(Ball ball) {}", structs(Wall));
kernels!(C, format!("kernel void k() {{}}"));

fn main() {}
