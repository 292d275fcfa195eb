tool_src += files('copy_definitions.c', 'copy_events.c', 'plan.c', 'slice.c')
