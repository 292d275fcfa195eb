// C++ as it is written with the standard library: many small functions, allocation, virtual calls.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

namespace
{
struct Node {
    virtual ~Node() = default;
    virtual double value(double x) const = 0;
};

struct Variable : Node {
    double value(double x) const override
    {
        return x;
    }
};

template <typename Operation> struct Binary : Node {
    std::shared_ptr<Node> left, right;
    Binary(std::shared_ptr<Node> a, std::shared_ptr<Node> b)
        : left(std::move(a)), right(std::move(b))
    {
    }
    double value(double x) const override
    {
        return Operation()(left->value(x), right->value(x));
    }
};

std::shared_ptr<Node> grow(std::mt19937 &random, int depth)
{
    if (depth == 0)
        return std::make_shared<Variable>();
    auto left = grow(random, depth - 1), right = grow(random, depth - 1);
    if (random() % 2)
        return std::make_shared<Binary<std::plus<>>>(left, right);
    return std::make_shared<Binary<std::minus<>>>(left, right);
}

std::vector<std::string> make_words(std::mt19937 &random)
{
    std::vector<std::string> words;
    for (int i = 0; i < 3000; i++) {
        std::ostringstream word;
        word << "cell_" << random() % 40 << "_of_the_mesh_" << random() % 50;
        words.push_back(word.str());
    }
    return words;
}

double step(std::mt19937 &random, const std::regex &pattern)
{
    auto words = make_words(random);
    std::map<std::string, std::set<std::size_t>> places;
    std::unordered_map<std::string, int> counts;
    for (std::size_t i = 0; i < words.size(); i++) {
        places[words[i]].insert(i);
        counts[words[i]]++;
    }
    std::function<bool(const std::string &, const std::string &)> rarer =
        [&](const auto &a, const auto &b) { return counts[a] < counts[b]; };
    std::sort(words.begin(), words.end(), rarer);
    auto matches = std::count_if(words.begin(), words.begin() + 500,
                                 [&](const auto &word) { return std::regex_match(word, pattern); });
    auto tree = grow(random, 10);
    double sum = 0;
    for (int i = 0; i < 20; i++)
        sum += tree->value(i);
    return sum + static_cast<double>(matches) + static_cast<double>(places.size());
}
} // namespace

int main(int argc, char **)
try {
    std::mt19937 random(static_cast<unsigned>(argc));
    const std::regex pattern("cell_[0-9]*[02468]_.*_[1-4]+");
    double sum = 0;
    for (int i = 0; i < 800; i++)
        sum += step(random, pattern);
    std::printf("%g\n", sum);
} catch (...) {
    return 1;
}
