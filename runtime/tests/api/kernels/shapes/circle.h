#pragma once
#include "../real.h"

typedef struct {
    real radius;
    float2 centre;
    uchar tags[2][3];
} circle_t;
