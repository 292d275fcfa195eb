tool_src += files('archive/archive.c', 'archive/decode.c', 'archive/definitions.c',
  'archive/direct.c', 'archive/event.c', 'archive/events.c', 'archive/faults.c',
  'archive/files.c', 'archive/foreign.c', 'archive/matcher.c', 'archive/open.c', 'archive/otf2_errors.c',
  'archive/recount.c', 'archive/sort_match.c', 'archive/stream.c', 'archive/windows.c')
tool_src += files('images/images.c')
tool_src += files('profile/load.c', 'profile/profile.c', 'profile/stored.c', 'profile/timeline.c')
tool_src += files('profile/code.c', 'source/search.c', 'source/source.c')
tool_src += files('profile/describe.c', 'profile/drawn.c', 'profile/locks.c', 'profile/machine.c')
tool_src += files('profile/narrow.c', 'profile/part.c', 'profile/rated.c', 'profile/stacks.c')
tool_src += files('profile/waiting.c')
tool_src += files('summary/json.c', 'summary/summary.c')
tool_deps += [otf2_dep, jansson_dep, m_dep]
