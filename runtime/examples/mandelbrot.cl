// Colours each pixel by how soon its point escapes. `span` is the width of the picture in the complex plane.
kernel void draw(float2 centre, float span, global uchar4 *pixels) {
    int2 place = (int2)(get_global_id(0), get_global_id(1));
    int2 size = (int2)(get_global_size(0), get_global_size(1));
    float2 c = centre + convert_float2(place - size / 2) * (span / size.x);

    float2 z = 0.0f;
    int steps = 0;
    for (; steps < STEPS && dot(z, z) < 256.0f; steps++)
        z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;

    float3 colour = 0.0f;
    if (steps < STEPS) {
        float smooth = steps - log2(log2(dot(z, z))) + 4.0f;
        colour = 0.5f + 0.5f * cos(3.0f + 0.15f * smooth + (float3)(0.0f, 0.6f, 1.0f));
    }
    pixels[place.y * size.x + place.x] = convert_uchar4_sat((float4)(255.0f * colour, 255.0f));
}
