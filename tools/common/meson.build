tool_common_src = files('arguments.c', 'bitset.c', 'cleanup.c', 'command.c', 'json_writer.c',
  'map.c', 'memory.c', 'output.c', 'process.c', 'progress.c', 'scratch.c', 'setting_flags.c',
  'sorter.c', 'text.c', 'words.c')
tool_common_src += files('cxx_name.c')
tool_src += tool_common_src
tool_deps += threads_dep
