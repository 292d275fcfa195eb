# Each target is built to replay its samples, as a test. With clang, `ninja fuzzers` builds them
# with libFuzzer and the sanitisers too.
fuzz_targets = {
  'settings': files('../unit/settings/golden.ini'),
  'config': files('../unit/settings/golden.ini', '../unit/settings/nested.ini'),
  'filter': files('../unit/settings/golden.filter'),
  'query': files('../tools/select/everything.query'),
}
fuzz_inc = [inc, tool_inc, include_directories('../unit/settings')]
fuzz_flags = ['-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all']
fuzzers = []

foreach name, sample : fuzz_targets
  sources = files(name + '_fuzz.c')
  if name == 'query'
    sources += query_src + files('../../tools/common/command.c', '../../tools/common/map.c',
      '../../tools/common/memory.c', '../../tools/common/progress.c',
      '../../tools/analysis/callgraph/graph.c')
  endif
  test('fuzz-' + name, executable(name + '_replay', sources, 'replay.c',
      include_directories: fuzz_inc, dependencies: [settings, m_dep]),
    args: sample, suite: 'unit', timeout: 300)
  if cc.get_id() == 'clang'
    fuzzers += executable(name + '_fuzz', sources, settings_src, vocabulary_src,
      include_directories: fuzz_inc, dependencies: m_dep, c_args: fuzz_flags, link_args: fuzz_flags,
      build_by_default: false)
  endif
endforeach

# Replaying would take a flush for each byte: tests/integration/flush damages images at random
# instead.
static_library('image_fuzz_target', 'image_fuzz.c', dependencies: flush)
if cc.get_id() == 'clang'
  fuzzers += executable('image_fuzz', 'image_fuzz.c', flush_src, symbols_src, vocabulary_src,
    include_directories: inc, dependencies: [flush_deps, symbols_deps], c_args: fuzz_flags,
    link_args: fuzz_flags, build_by_default: false)
endif

if fuzzers.length() > 0
  alias_target('fuzzers', fuzzers)
endif
