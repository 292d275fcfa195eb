tool_src += custom_target('page', input: 'page/index.html', output: 'template.c',
  depfile: 'template.d', command: [python, files('bundle.py'), '@INPUT@', '@OUTPUT@', '@DEPFILE@'])
tool_src += files('arrows.c', 'calls.c', 'catalog.c', 'counters.c', 'headline.c', 'html.c',
  'lanes.c', 'matrix.c', 'series.c', 'strip.c', 'survey.c', 'timeline.c', 'totals.c',
  'values.c', 'windows.c')
tool_src += files('closeups.c', 'findings.c', 'lost.c', 'source.c')
