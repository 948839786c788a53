use clforge::{Buffer, Context, Queue};

fn escape(context: &Context, queue: &Queue, items: &mut [f32]) {
    let _map = Buffer::lend_mut(context, items, |lent| queue.map(lent, ..));
}

fn main() {}
