/*
 * Finds OpenCL's functions at run time, for C99 and C++, so that a program starts where no driver is installed.
 * It links to no OpenCL library. Include any release of <CL/cl.h> beside it for the types and constants.
 *
 *     struct clforge_functions library, cl;
 *     clforge_open(&library);                           the system's library, if there is one
 *     library.clGetPlatformIDs(1, &platform, NULL);
 *     clforge_load_platform(&cl, &library, platform);   that platform's functions, with those of its extensions
 *     if (cl.has.clCreateCommandBufferKHR) ...
 *
 * No pointer of a table is null. A missing function gives CL_INVALID_OPERATION, or null if it has no error code.
 * Define CLFORGE_NO_OPEN to leave out clforge_open, and with it <dlfcn.h> or <windows.h>.
 */
#ifndef CLFORGE_OPENCL_LOADER_H
#define CLFORGE_OPENCL_LOADER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define CLFORGE_CALL __stdcall
#else
#define CLFORGE_CALL
#endif

@declarations

struct clforge_functions {
@fields

    /* Whether each function is really there. */
    struct {
@flags
    } has;
};

/* Returns the address of the function called `name`, or null. */
typedef void *(*clforge_look_up)(void *library, const char *name);

@stubs

struct clforge_entry {
    const char *name;
    size_t pointer_offset, flag_offset;
    void (*stub)(void);
    /* The oldest version that can have it, such as 12 for OpenCL 1.2. */
    int since;
    bool is_core, is_exported;
    /* Unless this is empty, a platform has the function only if it lists one of these extensions. */
    const char *needs_listing;
};

#define CLFORGE_ENTRY(name, since, is_core, is_exported, needs_listing) \
    {#name, offsetof(struct clforge_functions, name), offsetof(struct clforge_functions, has.name), \
     (void (*)(void))clforge_missing_##name, since, is_core, is_exported, needs_listing}

/* An entry for each function, and then one without a name. */
static inline const struct clforge_entry *clforge_entries(void) {
    static const struct clforge_entry entries[] = {
@rows
        {NULL, 0, 0, NULL, 0, false, false, NULL}
    };
    return entries;
}

static inline bool *clforge_flag_of(struct clforge_functions *table, const struct clforge_entry *entry) {
    return (bool *)((char *)table + entry->flag_offset);
}

static inline void clforge_set(struct clforge_functions *table, const struct clforge_entry *entry, void *address) {
    memcpy((char *)table + entry->pointer_offset, address ? (const void *)&address : (const void *)&entry->stub, sizeof address);
    *clforge_flag_of(table, entry) = address != NULL;
}

/* Fills `table` with the functions that an OpenCL library exports. With a null `look_up`, every function is missing. */
static inline void clforge_load(struct clforge_functions *table, clforge_look_up look_up, void *library) {
    const struct clforge_entry *entry;
    for (entry = clforge_entries(); entry->name; entry++) {
        clforge_set(table, entry, look_up && entry->is_exported ? look_up(library, entry->name) : NULL);
    }
}

/* Whether the two lists of names, each with spaces between, have a name in common. */
static inline bool clforge_share_a_name(const char *first, const char *second) {
    size_t length, other;
    const char *name;
    for (; *(first += strspn(first, " ")); first += length) {
        length = strcspn(first, " ");
        for (name = second; *(name += strspn(name, " ")); name += other) {
            other = strcspn(name, " ");
            if (other == length && memcmp(first, name, length) == 0) return true;
        }
    }
    return false;
}

/* Asks a device, or else the platform, for a string. `*text` is the caller's to free, and is null after an error. */
static inline int32_t clforge_ask(const struct clforge_functions *library, struct _cl_platform_id *platform,
                                  struct _cl_device_id *device, uint32_t query, char **text) {
    size_t size = 0;
    int32_t code = device ? library->clGetDeviceInfo(device, query, 0, NULL, &size)
                          : library->clGetPlatformInfo(platform, query, 0, NULL, &size);
    *text = code ? NULL : (char *)calloc(size + 1, 1);
    if (!*text) return code ? code : CLFORGE_OUT_OF_HOST_MEMORY;
    code = device ? library->clGetDeviceInfo(device, query, size, *text, NULL)
                  : library->clGetPlatformInfo(platform, query, size, *text, NULL);
    if (code) {
        free(*text);
        *text = NULL;
    }
    return code;
}

/* Sets the flag in `listed` of each function whose extension a device, or else the platform, lists. */
static inline int32_t clforge_mark(struct clforge_functions *listed, const struct clforge_functions *library,
                                   struct _cl_platform_id *platform, struct _cl_device_id *device) {
    const struct clforge_entry *entry;
    char *text;
    int32_t code = clforge_ask(library, platform, device, device ? CLFORGE_DEVICE_EXTENSIONS : CLFORGE_PLATFORM_EXTENSIONS, &text);
    for (entry = clforge_entries(); text && entry->name; entry++) {
        if (clforge_share_a_name(entry->needs_listing, text)) *clforge_flag_of(listed, entry) = true;
    }
    free(text);
    return code;
}

/* Finds the platform's version, and what it and its devices list. */
static inline int32_t clforge_survey(struct clforge_functions *listed, int *version,
                                     const struct clforge_functions *library, struct _cl_platform_id *platform) {
    struct _cl_device_id **devices;
    uint32_t count = 0, index;
    char *text;
    int32_t code = clforge_ask(library, platform, NULL, CLFORGE_PLATFORM_VERSION, &text);
    if (code) return code;
    /* The text is "OpenCL 3.0", and then the vendor's own. */
    *version = strlen(text) >= 10 && text[8] == '.' ? 10 * (text[7] - '0') + (text[9] - '0') : 10;
    free(text);
    code = clforge_mark(listed, library, platform, NULL);
    if (!code) code = library->clGetDeviceIDs(platform, CLFORGE_DEVICE_TYPE_ALL, 0, NULL, &count);
    if (code || !count) return code == CLFORGE_DEVICE_NOT_FOUND ? 0 : code;
    devices = (struct _cl_device_id **)calloc(count, sizeof *devices);
    if (!devices) return CLFORGE_OUT_OF_HOST_MEMORY;
    code = library->clGetDeviceIDs(platform, CLFORGE_DEVICE_TYPE_ALL, count, devices, NULL);
    for (index = 0; !code && index < count; index++) code = clforge_mark(listed, library, platform, devices[index]);
    free(devices);
    return code;
}

/*
 * Fills `table` with the core functions of a platform's version, and the functions of its extensions.
 *
 * An ICD loader exports functions that a given driver may lack, and calling one of those can crash. Here they are
 * missing. The result is CL_SUCCESS, or else the error that asking the platform gave, and then every function is missing.
 */
static inline int32_t clforge_load_platform(struct clforge_functions *table, const struct clforge_functions *library,
                                            struct _cl_platform_id *platform) {
    const struct clforge_entry *entry;
    struct clforge_functions exported = *library, listed;
    int version = 0;
    int32_t code;
    clforge_load(&listed, NULL, NULL);
    code = clforge_survey(&listed, &version, &exported, platform);
    *table = exported;
    for (entry = clforge_entries(); entry->name; entry++) {
        if (code || entry->since > version || (*entry->needs_listing && !*clforge_flag_of(&listed, entry))) {
            clforge_set(table, entry, NULL);
        } else if (!entry->is_core && version >= 12 && !*clforge_flag_of(table, entry)) {
            clforge_set(table, entry, exported.clGetExtensionFunctionAddressForPlatform(platform, entry->name));
        }
    }
    return code;
}

#ifndef CLFORGE_NO_OPEN
#ifdef _WIN32
#include <windows.h>

static inline void *clforge_open_library(void) { return (void *)LoadLibraryA("OpenCL.dll"); }
static inline void *clforge_symbol(void *library, const char *name) { return (void *)GetProcAddress((HMODULE)library, name); }
#else
#include <dlfcn.h>

static inline void *clforge_open_library(void) {
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
    if (!library) library = dlopen("libOpenCL.so", RTLD_NOW);
    return library ? library : dlopen("/System/Library/Frameworks/OpenCL.framework/OpenCL", RTLD_NOW);
}
static inline void *clforge_symbol(void *library, const char *name) { return dlsym(library, name); }
#endif

/* Fills `table` from the system's OpenCL library, which stays open. Without one, it returns false and all are missing. */
static inline bool clforge_open(struct clforge_functions *table) {
    void *library = clforge_open_library();
    clforge_load(table, library ? clforge_symbol : NULL, library);
    return library != NULL;
}
#endif

#endif
