int from_archive(int value)
{
    return 10 * value;
}
