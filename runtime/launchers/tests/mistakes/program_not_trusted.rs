use clforge::*;

kernels!(Kernels, "kernel void saxpy(float a, global const float *x, global float *y) {}");

fn build(context: &Context) -> Result<Kernels> {
    Kernels::new(context)
}

fn main() {}
