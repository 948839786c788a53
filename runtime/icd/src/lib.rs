//! The clforge CPU driver as an installable client driver.
