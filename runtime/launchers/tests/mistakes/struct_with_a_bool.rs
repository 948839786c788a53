use clforge::Element;

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Body {
    is_fixed: bool,
}

fn main() {}
