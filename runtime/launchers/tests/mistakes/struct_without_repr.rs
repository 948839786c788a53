use clforge::Element;

#[derive(Clone, Copy, Element)]
struct Body {
    mass: f32,
}

fn main() {}
