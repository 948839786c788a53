#ifdef CL_FLT_MAX
const_nv(FLT_MAX)
#endif
#ifdef CL_FLT_MIN
const_nv(FLT_MIN)
#endif
#ifdef CL_FLT_EPSILON
const_nv(FLT_EPSILON)
#endif
#ifdef CL_HALF_MAX
const_nv(HALF_MAX)
#endif
#ifdef CL_HALF_MIN
const_nv(HALF_MIN)
#endif
#ifdef CL_HALF_EPSILON
const_nv(HALF_EPSILON)
#endif
#ifdef CL_DBL_MAX
const_nv(DBL_MAX)
#endif
#ifdef CL_DBL_MIN
const_nv(DBL_MIN)
#endif
#ifdef CL_DBL_EPSILON
const_nv(DBL_EPSILON)
#endif
#ifdef CL_M_E
const_nv(M_E)
#endif
#ifdef CL_M_LOG2E
const_nv(M_LOG2E)
#endif
#ifdef CL_M_LOG10E
const_nv(M_LOG10E)
#endif
#ifdef CL_M_LN2
const_nv(M_LN2)
#endif
#ifdef CL_M_LN10
const_nv(M_LN10)
#endif
#ifdef CL_M_PI
const_nv(M_PI)
#endif
#ifdef CL_M_PI_2
const_nv(M_PI_2)
#endif
#ifdef CL_M_PI_4
const_nv(M_PI_4)
#endif
#ifdef CL_M_1_PI
const_nv(M_1_PI)
#endif
#ifdef CL_M_2_PI
const_nv(M_2_PI)
#endif
#ifdef CL_M_2_SQRTPI
const_nv(M_2_SQRTPI)
#endif
#ifdef CL_M_SQRT2
const_nv(M_SQRT2)
#endif
#ifdef CL_M_SQRT1_2
const_nv(M_SQRT1_2)
#endif
#ifdef CL_M_E_F
const_nv(M_E_F)
#endif
#ifdef CL_M_LOG2E_F
const_nv(M_LOG2E_F)
#endif
#ifdef CL_M_LOG10E_F
const_nv(M_LOG10E_F)
#endif
#ifdef CL_M_LN2_F
const_nv(M_LN2_F)
#endif
#ifdef CL_M_LN10_F
const_nv(M_LN10_F)
#endif
#ifdef CL_M_PI_F
const_nv(M_PI_F)
#endif
#ifdef CL_M_PI_2_F
const_nv(M_PI_2_F)
#endif
#ifdef CL_M_PI_4_F
const_nv(M_PI_4_F)
#endif
#ifdef CL_M_1_PI_F
const_nv(M_1_PI_F)
#endif
#ifdef CL_M_2_PI_F
const_nv(M_2_PI_F)
#endif
#ifdef CL_M_2_SQRTPI_F
const_nv(M_2_SQRTPI_F)
#endif
#ifdef CL_M_SQRT2_F
const_nv(M_SQRT2_F)
#endif
#ifdef CL_M_SQRT1_2_F
const_nv(M_SQRT1_2_F)
#endif
#ifdef CL_HUGE_VALF
const_nv(HUGE_VALF)
#endif
#ifdef CL_HUGE_VAL
const_nv(HUGE_VAL)
#endif
#ifdef CL_MAXFLOAT
const_nv(MAXFLOAT)
#endif
#ifdef CL_INFINITY
const_nv(INFINITY)
#endif
