#include "real.h"
#include <circle.h>
#include "shapes/circle.h"

#if STEP > 100
#include "absent.h"
#endif

kernel void grow(global circle_t *circles, constant real *factors, local real *scratch) {
    scratch[get_local_id(0)] = factors[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    circles[get_global_id(0)].radius *= scratch[0] + STEP;
    circles[get_global_id(0)].tags[1][2] = 9;
}
