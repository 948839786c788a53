use clforge::*;

fn read(queue: &Queue, buffer: &mut Buffer<f32>) -> Result<f32> {
    let map = queue.map(buffer, ..)?;
    queue.fill(buffer, 0.0)?;
    Ok(map[0])
}

fn main() {}
