#include "opencl_names.h"

int main(void) {
    char text[64], small[8];
    size_t length;
    printf("%s %s %s\n", error_name(-1), error_name(0x40D5), error_name(-99999));
    printf("%s %s\n", build_status_name(-1), device_info_name(0x105B));
    mem_flags_names(12 | (uint64_t)1 << 60, text, sizeof text);
    puts(text);
    device_type_names(0xFFFFFFFF, text, sizeof text);
    puts(text);
    map_flags_names(0, text, sizeof text);
    puts(text);
    length = map_flags_names(3, small, sizeof small);
    printf("%s %d %d\n", small, (int)length, (int)map_flags_names(3, NULL, 0));
    return 0;
}
