/* The sparse products of tiles.h. Each multiply-add needs a load of its own, so they are faster
 * than dense products only while the rows of `right` that they use are in the first-level cache. */

enum { DOTS_AT_ONCE = 4 };

TARGET SFE_INLINE void sparse_strip(const sfe_sparse_args *job, size_t column, size_t panels) {
    const size_t vectors = PER_PANEL * panels;
    const float *right = job->right + column;
    for (size_t i = 0; i < job->rows; i++) {
        const sfe_entry *entries = job->left + i * job->left_row;
        const float *start = job->start + i * job->start_row + column;
        float *out = job->out + i * job->out_row + column;
        vector sums[MAX_VECTORS];
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[v] = load(start + v * LANES);
        }
        for (const sfe_entry *e = entries; e < entries + job->counts[i]; e++) {
            const vector x = repeat(e->value);
            const float *w = right + e->offset;
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[v] = multiply_add(x, load(w + v * LANES), sums[v]);
            }
        }
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            store(out + v * LANES, sums[v]);
        }
    }
}

/* The strips have about equal widths, since a narrow one has too few sums to keep adders busy. */
TARGET static void multiply_sparse(const sfe_sparse_args *job) {
    const size_t panels = sfe_divide_up(job->columns, SFE_PANEL);
    for (size_t done = 0, strips = sfe_divide_up(panels, SPARSE_PANELS); strips > 0; strips--) {
        const size_t width = (panels - done) / strips;
        /* Unrolling makes the width a constant at each call, so the sums stay in registers. */
        UNROLLED for (size_t constant = 1; constant <= SPARSE_PANELS; constant++) {
            if (width == constant)
                sparse_strip(job, done * SFE_PANEL, constant);
        }
        done += width;
    }
}

/* Each column of a panel has its own sum, so that the width of a vector changes no bit. */
TARGET SFE_INLINE void dot_tile(const sfe_sparse_args *job, const float *row, sfe_entry *entries,
                                size_t count) {
    vector sums[DOTS_AT_ONCE][PER_PANEL];
    UNROLLED for (size_t e = 0; e < count; e++) {
        UNROLLED for (size_t v = 0; v < PER_PANEL; v++) {
            sums[e][v] = repeat(0);
        }
    }
    for (size_t column = 0; column < job->columns; column += SFE_PANEL) {
        UNROLLED for (size_t v = 0; v < PER_PANEL; v++) {
            const size_t j = column + v * LANES;
            const vector x = load(row + j);
            UNROLLED for (size_t e = 0; e < count; e++) {
                sums[e][v] = multiply_add(x, load(job->right + entries[e].offset + j), sums[e][v]);
            }
        }
    }
    UNROLLED for (size_t e = 0; e < count; e++) {
        float panel[SFE_PANEL];
        UNROLLED for (size_t v = 0; v < PER_PANEL; v++) {
            store(panel + v * LANES, sums[e][v]);
        }
        entries[e].value = sfe_sum_floats(panel, SFE_PANEL);
    }
}

TARGET static void sample_product(const sfe_sparse_args *job) {
    for (size_t i = 0; i < job->rows; i++) {
        const float *row = job->start + i * job->start_row;
        sfe_entry *entries = job->left + i * job->left_row;
        size_t e = 0;
        for (; e + DOTS_AT_ONCE <= job->counts[i]; e += DOTS_AT_ONCE)
            dot_tile(job, row, entries + e, DOTS_AT_ONCE);
        for (; e < job->counts[i]; e++)
            dot_tile(job, row, entries + e, 1);
    }
}
