/* The input as a query, which is then put to a small graph with a cycle. */
#include "commands/select/query.h"
#include "fuzz.h"

static struct tf_graph make_graph(void)
{
    static const char *const names[] = {"main", "void init<int>(int)", "step", "MPI_Barrier"};
    struct tf_graph graph = {0};
    for (uint32_t i = 0; i < 4; i++) {
        tf_graph_add(&graph, names[i], names[i], "/src/a.c", "/bin/a");
        graph.nodes.at[i].has_code = i < 3;
        graph.nodes.at[i].measured = i % 2;
    }
    for (uint32_t i = 0; i < 4; i++)
        tf_graph_link(&graph, i, (i + 1) % 4, (enum tf_edge_kind)(i % 3));
    return graph;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char error[1024] = "";
    char *text = tf_allocate(size + 1, 1);
    if (size)
        memcpy(text, data, size);
    struct tf_query query;
    if (tf_query_parse(&query, text, "query", true, (struct tf_error){error, sizeof error})) {
        require(query.directives.count > 0);
        struct tf_graph graph = make_graph();
        free(tf_query_evaluate(&query, &graph, size % 2));
        tf_graph_free(&graph);
    } else {
        require_one_line(error);
        require(strncmp(error, "query:", 6) == 0 && tf_is_digit(error[6]));
    }
    tf_query_free(&query);
    free(text);
    return 0;
}
