#include "model/encoder/kernel/kernel.h"

#include "common/parse.h"

#include <stdlib.h>

const sfe_kernel *const sfe_kernels[] = {
#ifdef __x86_64__
    &sfe_kernel_avx512_vnni,
    &sfe_kernel_avx512,
    &sfe_kernel_avx2,
#elif defined(__aarch64__)
    &sfe_kernel_neon_dot,
    &sfe_kernel_neon,
#endif
    &sfe_kernel_plain, /* runs anywhere */
    NULL,
};

const sfe_kernel *sfe_kernel_choose(sfe_error *error) {
    const sfe_kernel *supported[SFE_COUNT(sfe_kernels)] = {0};
    const char *names[SFE_COUNT(sfe_kernels)] = {0};
    for (size_t i = 0, count = 0; sfe_kernels[i]; i++) {
        if (sfe_kernels[i]->is_supported()) {
            supported[count] = sfe_kernels[i];
            names[count++] = sfe_kernels[i]->name;
        }
    }
    const char *wanted = getenv("SPARSEFEAT_KERNEL");
    int index = wanted && *wanted ? sfe_parse_choice("SPARSEFEAT_KERNEL", wanted, names, error) : 0;
    return index < 0 ? NULL : supported[index];
}
