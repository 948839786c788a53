//! The functions that kernels call at run time. Each runs for one work-item and never panics.

mod pixel;
pub mod printf;
pub mod spaces;

pub(crate) const PRINTF: &str = "clforge_printf";
pub(crate) const ADDRESS_SPACE: &str = "clforge_address_space";
pub(crate) const READ_PIXEL: &str = "clforge_read_pixel";
pub(crate) const WRITE_PIXEL: &str = "clforge_write_pixel";

/// The address of the `extern "C"` function with this name.
pub fn resolve(name: &str) -> Option<*const ()> {
    Some(match name {
        PRINTF => printf::printf as *const (),
        ADDRESS_SPACE => spaces::address_space as *const (),
        READ_PIXEL => pixel::read as *const (),
        WRITE_PIXEL => pixel::write as *const (),
        _ => return None,
    })
}
