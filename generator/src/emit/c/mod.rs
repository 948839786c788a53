//! Headers for C and C++ programs.

mod loader;
mod names;

use super::{NOTICE, loading};
use crate::model::Model;
use crate::output::Files;

pub fn emit(model: &Model) -> Files {
    let loader = loading::is_possible(model).then(|| ("opencl_loader.h", loader::header(model)));
    let headers = [("opencl_names.h", names::header(model))].into_iter().chain(loader);
    headers.map(|(name, text)| (name.to_owned(), format!("/* {NOTICE} */\n{text}"))).collect()
}
