use clforge::*;

fn alias(parent: &mut Buffer<f32>, other: &mut Buffer<f32>) -> Result<()> {
    std::mem::swap::<DeviceSlice<f32>>(&mut parent.sub_buffer_mut(..4)?, other);
    Ok(())
}

fn main() {}
