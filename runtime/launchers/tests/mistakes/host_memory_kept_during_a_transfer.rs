use clforge::*;

fn write(queue: &Queue, buffer: &mut Buffer<f32>, mut items: Vec<f32>) -> Result<()> {
    std::mem::forget(queue.write_async(buffer, items)?);
    items.clear();
    Ok(())
}

fn main() {}
