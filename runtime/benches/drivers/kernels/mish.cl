// An activation function that takes three math built-ins.
kernel void mish(global float *out, global const float *in) {
    int i = get_global_id(0);
    float x = 8 * in[i] - 4;
    out[i] = x * tanh(log(1 + exp(x)));
}
