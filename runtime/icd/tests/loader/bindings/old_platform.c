/* A library that exports a function of OpenCL 1.2, as a new ICD loader does, for a platform of 1.1 without devices. */
#include <stdlib.h>
#include <string.h>

int clGetPlatformIDs(unsigned room, void **platforms, unsigned *count) {
    static int platform;
    if (room) *platforms = &platform;
    if (count) *count = 1;
    return 0;
}

int clGetPlatformInfo(void *platform, unsigned query, size_t room, char *text, size_t *size) {
    static const char answer[] = "OpenCL 1.1 old";
    if (room) strcpy(text, answer);
    if (size) *size = sizeof answer;
    return 0;
}

int clGetDeviceIDs(void) { return -1; }
int clUnloadPlatformCompiler(void) { abort(); }
void *clGetExtensionFunctionAddressForPlatform(void) { abort(); }
