use clforge::*;

fn ask(device: &Device) {
    let _ = get_info!(device, CL_DEVICE_NAEM);
}

fn main() {}
