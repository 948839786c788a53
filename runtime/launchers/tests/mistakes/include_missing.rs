use clforge::kernels;

kernels!(Kernels, "#include \"absent.h\"\nkernel void k() {}");

fn main() {}
