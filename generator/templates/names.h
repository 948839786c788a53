/*
 * The names of OpenCL's errors, enums and flags, for C99 and C++. It needs no OpenCL header.
 *
 *     error_name(-11)                        "CL_BUILD_PROGRAM_FAILURE"
 *     build_status_name(-1)                  "CL_BUILD_NONE"
 *     mem_flags_names(12, text, sizeof text) writes "CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR", as snprintf would
 *
 * Before including this, define CLFORGE_NAME(name) to rename the functions, or CLFORGE_UNKNOWN to change what a value
 * without a name gives.
 */
#ifndef CLFORGE_OPENCL_NAMES_H
#define CLFORGE_OPENCL_NAMES_H

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

#ifndef CLFORGE_NAME
#define CLFORGE_NAME(name) name
#endif
#ifndef CLFORGE_UNKNOWN
#define CLFORGE_UNKNOWN "unknown"
#endif

struct clforge_flag {
    uint64_t bits;
    const char *name;
};

static inline size_t clforge_append(char *text, size_t size, size_t length, const char *part) {
    char *end = length < size ? text + length : NULL;
    return length + (size_t)snprintf(end, end ? size - length : 0, "%s%s", length ? " | " : "", part);
}

static inline size_t clforge_flag_names(const struct clforge_flag *flags, uint64_t bits, char *text, size_t size) {
    const struct clforge_flag *flag;
    size_t length = 0;
    char number[24] = "0";
    for (flag = flags; flag->name; flag++) {
        if (flag->bits == bits) return clforge_append(text, size, 0, flag->name);
    }
    for (flag = flags; flag->name; flag++) {
        if ((flag->bits & (flag->bits - 1)) == 0 && (bits & flag->bits) != 0) {
            length = clforge_append(text, size, length, flag->name);
            bits &= ~flag->bits;
        }
    }
    if (bits) snprintf(number, sizeof number, "0x%" PRIX64, bits);
    return bits || !length ? clforge_append(text, size, length, number) : length;
}
