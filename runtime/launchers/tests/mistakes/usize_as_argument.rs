use clforge::*;

fn launch(kernel: &mut Kernel, len: usize) {
    let _ = kernel.with((len,));
}

fn main() {}
