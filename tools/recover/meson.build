tool_src += files('images.c', 'recover.c')
tool_deps += jansson_dep
