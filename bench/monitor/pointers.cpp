// A program with no threads that lives on malloc and std::shared_ptr, which both take locks once
// libc knows of a second thread.
#include <cstdio>
#include <memory>
#include <vector>

struct Node {
    std::shared_ptr<Node> left, right;
    std::vector<int> values;
};

static std::shared_ptr<Node> grow(int depth)
{
    auto node = std::make_shared<Node>();
    node->values.assign(static_cast<size_t>(depth) + 1, depth);
    if (depth) {
        node->left = grow(depth - 1);
        node->right = grow(depth - 1);
    }
    return node;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the copies are the work
__attribute__((noinline)) static long sum(std::shared_ptr<Node> node)
{
    return node ? node->values[0] + sum(node->left) + sum(node->right) : 0;
}

int main()
{
    long total = 0;
    for (int round = 0; round < 16000; round++) {
        auto tree = grow(10);
        for (int walk = 0; walk < 8; walk++)
            total += sum(tree);
    }
    std::printf("%ld\n", total);
}
