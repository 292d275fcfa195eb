query_src = files('lexer.c', 'parameters.c', 'query.c', 'selectors.c')
tool_src += query_src
tool_src += files('select.c', 'selection.c')
