/* Functions whose address can be a stub of the linker's. With LIBRARY it is the library. */
int imported(int value);

#ifdef LIBRARY
int imported(int value)
{
    return value + 1;
}
#else
__attribute__((target_clones("sse4.2", "default"))) int cloned(int value) /* CLONED */
{
    return 2 * value;
}

int main(int argc, char **argv)
{
    (void)argv;
    int (*volatile pointer)(int) = imported;
    return cloned(pointer(argc)) != 4;
}
#endif
