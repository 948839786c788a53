//! Features that the device lacks. Each function fails as the specification says it must without them.

use clforge_generated::Error;

use super::ffi::{EntryPoint, Refusal, slot};

macro_rules! absent {
    ($($error:ident: $($name:ident),*;)*) => {
        $($(impl EntryPoint for slot::$name {
            unsafe fn call(arguments: Self::Arguments) -> Self::Return {
                // SAFETY: the caller's contract.
                unsafe { Refusal::refuse(arguments, Error::$error) }
            }
        })*)*
    };
}

absent! {
    // Pipes, queues on the device, and destructors of program-scope variables.
    INVALID_OPERATION: clCreatePipe, clSetDefaultDeviceCommandQueue, clSetProgramReleaseCallback;
    INVALID_MEM_OBJECT: clGetPipeInfo;
    // The extension that sub-devices began as.
    INVALID_OPERATION: clCreateSubDevicesEXT, clRetainDeviceEXT, clReleaseDeviceEXT;
    // No context is made from a graphics API's.
    INVALID_OPERATION: clGetGLContextInfoKHR;
    INVALID_GL_OBJECT: clGetGLObjectInfo, clGetGLTextureInfo;
    INVALID_EGL_OBJECT_KHR: clEnqueueAcquireEGLObjectsKHR, clEnqueueReleaseEGLObjectsKHR;
    DEVICE_NOT_FOUND: clGetDeviceIDsFromD3D10KHR, clGetDeviceIDsFromD3D11KHR, clGetDeviceIDsFromDX9MediaAdapterKHR;
    INVALID_CONTEXT:
        clCreateFromGLBuffer, clCreateFromGLRenderbuffer, clCreateFromGLTexture, clCreateFromGLTexture2D,
        clCreateFromGLTexture3D, clCreateEventFromGLsyncKHR, clEnqueueAcquireGLObjects, clEnqueueReleaseGLObjects,
        clCreateFromEGLImageKHR, clCreateEventFromEGLSyncKHR,
        clCreateFromD3D10BufferKHR, clCreateFromD3D10Texture2DKHR, clCreateFromD3D10Texture3DKHR,
        clEnqueueAcquireD3D10ObjectsKHR, clEnqueueReleaseD3D10ObjectsKHR,
        clCreateFromD3D11BufferKHR, clCreateFromD3D11Texture2DKHR, clCreateFromD3D11Texture3DKHR,
        clEnqueueAcquireD3D11ObjectsKHR, clEnqueueReleaseD3D11ObjectsKHR,
        clCreateFromDX9MediaSurfaceKHR, clEnqueueAcquireDX9MediaSurfacesKHR, clEnqueueReleaseDX9MediaSurfacesKHR;
}
