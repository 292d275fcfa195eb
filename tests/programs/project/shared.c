int from_shared(int value)
{
    return 100 * value;
}
