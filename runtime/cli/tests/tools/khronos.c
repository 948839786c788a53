/* Asks the library in OCL_ICD_FILENAMES what Khronos' loader asks, and what ocl-icd insists on. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    void *library = dlopen(getenv("OCL_ICD_FILENAMES"), RTLD_NOW);
    void *(*find)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
    int (*list)(unsigned, void *, unsigned *) = find("clIcdGetPlatformIDsKHR");
    unsigned platforms = 0;
    list(0, NULL, &platforms);
    int suits_ocl_icd = dlsym(library, "clGetPlatformInfo") || find("clGetPlatformInfo");
    printf("%u platform, %s by ocl-icd\n", platforms, suits_ocl_icd ? "taken" : "skipped");
}
