/* Stands in for the compiler's header, so that the AVX-512 kernels run on any processor, through
 * SIMDe. QEMU has no AVX-512. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <math.h>
#include <simde/x86/avx512.h>

/* SIMDe's own rounds twice. */
static inline simde__m512 fused(simde__m512 a, simde__m512 b, simde__m512 sums) {
    for (int i = 0; i < 16; i++)
        sums[i] = fmaf(a[i], b[i], sums[i]);
    return sums;
}

#undef _mm512_fmadd_ps
#define _mm512_fmadd_ps fused

/* SIMDe 0.7 gives this alias the arguments of the masked form. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

#define target(features) unused
#define __builtin_cpu_supports(feature) true
