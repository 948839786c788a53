//! The functions that kernels call at run time. Each runs for one work-item and never panics.

pub mod check;
mod pixel;
pub mod printf;
pub mod spaces;

pub(crate) const PRINTF: &str = "clforge_printf";
pub(crate) const ADDRESS_SPACE: &str = "clforge_address_space";
pub(crate) const REPORT: &str = "clforge_report";
pub(crate) const LOCATE: &str = "clforge_locate";
pub(crate) const READ_PIXEL: &str = "clforge_read_pixel";
pub(crate) const WRITE_PIXEL: &str = "clforge_write_pixel";
pub(crate) const SIN: &str = "clforge_sin";
pub(crate) const COS: &str = "clforge_cos";
pub(crate) const TAN: &str = "clforge_tan";
pub(crate) const FMOD: &str = "clforge_fmod";

/// The address of the `extern "C"` function with this name.
pub fn resolve(name: &str) -> Option<*const ()> {
    Some(match name {
        PRINTF => printf::printf as *const (),
        ADDRESS_SPACE => spaces::address_space as *const (),
        REPORT => check::report as *const (),
        LOCATE => check::locate as *const (),
        READ_PIXEL => pixel::read as *const (),
        WRITE_PIXEL => pixel::write as *const (),
        SIN => sin as *const (),
        COS => cos as *const (),
        TAN => tan as *const (),
        FMOD => fmod as *const (),
        _ => return None,
    })
}

extern "C" fn sin(x: f64) -> f64 {
    libm::sin(x)
}

extern "C" fn cos(x: f64) -> f64 {
    libm::cos(x)
}

extern "C" fn tan(x: f64) -> f64 {
    libm::tan(x)
}

extern "C" fn fmod(x: f64, y: f64) -> f64 {
    libm::fmod(x, y)
}
