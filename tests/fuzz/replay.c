/* Stands in for libFuzzer with any compiler: runs the target once on each file named. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

int main(int argc, char **argv) {
    require(argc > 1);
    for (int i = 1; i < argc; i++) {
        sfe_buffer file = {0};
        sfe_error error;
        require(sfe_file_read(argv[i], 1 << 20, &file, &error));
        /* A copy of the exact size, so that reading past its end is caught. */
        const size_t size = sfe_buffer_size(&file);
        uint8_t *data = malloc(size);
        require(data);
        LLVMFuzzerTestOneInput(memcpy(data, sfe_buffer_data(&file), size), size);
        free(data);
        sfe_buffer_free(&file);
    }
    printf("%s: %d inputs\n", argv[0], argc - 1);
    return 0;
}
