use clforge::*;

fn ask(context: &Context) {
    let _ = get_info!(context, CL_DEVICE_NAME);
}

fn main() {}
