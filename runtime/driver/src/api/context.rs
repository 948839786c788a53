//! Contexts.

use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::Arc;

use clforge_generated::sys::{self, cl_context, cl_context_properties};
use clforge_generated::{ContextInfo, ContextProperties, DeviceType, Error};
use clforge_macros::{answer, entry_point};

use super::device::device_of_type;
use super::ffi::{Answer, Callback, Handled, Properties, Query, Released, handles, release, retain};
use super::platform::platform_handle;
use super::{Result, require};
use crate::core::context::{Context, ErrorCallback};
use crate::core::device::Device;
use crate::object::{Counted, Object};

type Notify = Option<Callback<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>>;

/// Fails unless an object of the context `owner` may be used in `context`.
#[inline]
pub fn require_same(context: &Context, owner: &Context) -> Result<()> {
    require(context.is(owner), Error::INVALID_CONTEXT)
}

/// `devices` without its repeats.
pub fn distinct(devices: &[&Device]) -> Vec<Arc<Device>> {
    let is_first = |&(index, device): &(usize, &&Device)| !devices[..index].iter().any(|other| other.is(device));
    devices.iter().enumerate().filter(is_first).map(|(_, device)| device.share()).collect()
}

#[entry_point(clCreateContext)]
fn create(
    properties: Properties<cl_context_properties>,
    devices: Vec<&Device>,
    notify: Notify,
) -> Result<Arc<Context>> {
    let names = [ContextProperties::PLATFORM.0, ContextProperties::INTEROP_USER_SYNC.0];
    let [platform, user_sync] = properties.values(names, Error::INVALID_PROPERTY)?;
    require(platform.is_none_or(|platform| platform == platform_handle() as isize), Error::INVALID_PLATFORM)?;
    let is_bool = |value| [sys::CL_FALSE, sys::CL_TRUE].map(|valid| valid as isize).contains(&value);
    require(user_sync.is_none_or(is_bool), Error::INVALID_PROPERTY)?;
    require(!devices.is_empty(), Error::INVALID_VALUE)?;
    let on_error = notify.map(|Callback { function, data }| -> ErrorCallback {
        Box::new(move |message| {
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            // SAFETY: the host has given us this function to call so.
            unsafe { function(message.as_ptr(), ptr::null(), 0, data.pointer()) };
        })
    });
    Ok(Context::new(distinct(&devices), properties.0.to_vec(), on_error))
}

#[entry_point(clCreateContextFromType)]
fn create_from_type(
    properties: Properties<cl_context_properties>,
    device_type: DeviceType,
    notify: Notify,
) -> Result<Arc<Context>> {
    create(properties, vec![device_of_type(device_type)?], notify)
}

#[entry_point(clRetainContext)]
fn retain_context(context: &Context) -> Result<()> {
    retain(context)
}

#[entry_point(clReleaseContext)]
fn release_context(context: &Context) -> Result<Released<Context>> {
    release(context)
}

#[entry_point(clGetContextInfo)]
fn info(context: &Context, query: Query<ContextInfo>) -> Result<Answer> {
    answer!(query {
        CL_CONTEXT_REFERENCE_COUNT => context.header().references(),
        CL_CONTEXT_NUM_DEVICES => context.devices.len() as u32,
        CL_CONTEXT_DEVICES => handles(&context.devices),
        CL_CONTEXT_PROPERTIES => context.properties,
    })
}

#[entry_point(clSetContextDestructorCallback)]
fn on_destruction(context: &Context, callback: Callback<unsafe extern "C" fn(cl_context, *mut c_void)>) -> Result<()> {
    context.destructors.push(callback.with_handle(context.handle()));
    Ok(())
}
