use clforge::*;

kernels!(Kernels, "kernel void saxpy(float a, global const float *x, global float *y) {}");

fn launch(kernels: &mut Kernels, queue: &Queue, x: &Buffer<f32>, y: &mut Buffer<f32>) -> Result<()> {
    kernels.saxpy(2.0_f64, x, y).run(queue, 1)
}

fn main() {}
