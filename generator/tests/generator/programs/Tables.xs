#include "EXTERN.h"
#include "perl.h"
#include "XSUB.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/opencl.h>

struct integer { IV value; const char *name; };
struct number { NV value; const char *name; };
#define const_iv(name) { (IV)CL_##name, #name },
#define const_nv(name) { (NV)CL_##name, #name },
#define COUNT(table) (sizeof table / sizeof *table)

static const struct integer integers[] = {
#include "constiv.h"
};
static const struct integer enums[] = {
#include "enumstr.h"
};
static const struct integer errors[] = {
#include "errstr.h"
};
static const struct number numbers[] = {
#include "constnv.h"
};

static const char *last_name(const struct integer *table, size_t count, IV value) {
    while (count--)
        if (table[count].value == value) return table[count].name;
    return "none";
}

MODULE = Tables PACKAGE = Tables

PROTOTYPES: DISABLE

BOOT:
{
    HV *package = gv_stashpv("Tables::CL", GV_ADD);
    size_t i;
    for (i = 0; i < COUNT(integers); i++) newCONSTSUB(package, integers[i].name, newSViv(integers[i].value));
    for (i = 0; i < COUNT(numbers); i++) newCONSTSUB(package, numbers[i].name, newSVnv(numbers[i].value));
}

const char *
enum_name(IV value)
    CODE:
        RETVAL = last_name(enums, COUNT(enums), value);
    OUTPUT:
        RETVAL

const char *
error_name(IV value)
    CODE:
        RETVAL = last_name(errors, COUNT(errors), value);
    OUTPUT:
        RETVAL
