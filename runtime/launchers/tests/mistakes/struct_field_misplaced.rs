use clforge::*;

kernels!(Kernels, "struct Body { float mass; float3 position; }; kernel void k(global struct Body *b) {}");

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Body {
    mass: f32,
    position: [f32; 3],
}

fn main() {}
