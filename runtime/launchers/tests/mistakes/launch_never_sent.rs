use clforge::*;

kernels!(Kernels, "kernel void saxpy(float a, global const float *x, global float *y) {}");

#[deny(unused_must_use)]
fn launch(kernels: &mut Kernels, x: &Buffer<f32>, y: &mut Buffer<f32>) {
    kernels.saxpy(2.0, x, y);
}

fn main() {}
