// A matrix product with a work-item for each element, then a rectifier.
kernel void dense_layer(global float *out, global const float *inputs, global const float *weights, uint width) {
    uint neuron = get_global_id(0), sample = get_global_id(1);
    float sum = 0;
    for (uint k = 0; k < width; k++)
        sum += inputs[sample * width + k] * weights[k * width + neuron];
    out[sample * width + neuron] = fmax(sum, 0);
}
