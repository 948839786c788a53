#![deny(warnings)]

clforge::kernels!(Warned, "kernel void k(global int *x) { if (*x = 1) *x = 2; }");
clforge::kernels!(Quiet, "kernel void k(global int *x) { if (*x = 1) *x = 2; }", options("-w"));

fn main() {}
