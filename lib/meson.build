# Each folder lists its sources. The libraries are all defined here, so that they lie side by side
# in the build tree as they do when installed.
subdir('image')
subdir('settings')
subdir('symbols')
subdir('flush')

vocabulary = declare_dependency(include_directories: inc,
  link_with: static_library('vocabulary', vocabulary_src, include_directories: inc,
    gnu_symbol_visibility: 'hidden'))

settings = declare_dependency(dependencies: [vocabulary, settings_deps],
  link_with: static_library('settings', settings_src, dependencies: [vocabulary, settings_deps],
    gnu_symbol_visibility: 'hidden'))

symbols = declare_dependency(dependencies: [vocabulary, symbols_deps],
  link_with: static_library('symbols', symbols_src, dependencies: [vocabulary, symbols_deps],
    gnu_symbol_visibility: 'hidden'))

flush_objects = static_library('flush', flush_src, dependencies: [symbols, flush_deps],
  gnu_symbol_visibility: 'hidden')
flush = declare_dependency(dependencies: [symbols, flush_deps], link_with: flush_objects)

libtracefit_flush = shared_library('tracefit-flush', link_whole: flush_objects,
  dependencies: [symbols, flush_deps], version: meson.project_version(), install: true)
