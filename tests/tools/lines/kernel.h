static inline __attribute__((always_inline)) double divide(double x, double y)
{
    return x / (y + 1.5) / (x + 2.5) / (y + 3.5) + 1; /* hot: <b>&amp;</b> </script> */
}

static inline __attribute__((always_inline)) double relax(double x, double y)
{
    return divide(x, y); /* middle */
}
