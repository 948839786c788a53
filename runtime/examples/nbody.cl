typedef struct {
    float3 position;
    float3 velocity;
    float mass;
} Body;

// One step of gravity. Each work-group passes all the bodies through local memory, a tile at a time.
kernel void advance(float dt, global const Body *before, global Body *after, local float4 *tile) {
    Body body = before[get_global_id(0)];
    float3 acceleration = 0.0f;
    for (size_t first = 0; first < get_global_size(0); first += get_local_size(0)) {
        Body other = before[first + get_local_id(0)];
        tile[get_local_id(0)] = (float4)(other.position, other.mass);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t i = 0; i < get_local_size(0); i++) {
            float3 towards = tile[i].xyz - body.position;
            float nearness = rsqrt(dot(towards, towards) + SOFTENING);
            acceleration += towards * (tile[i].w * nearness * nearness * nearness);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    body.velocity += dt * acceleration;
    body.position += dt * body.velocity;
    after[get_global_id(0)] = body;
}
