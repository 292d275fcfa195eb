check_dep = dependency('check', required: get_option('tests'), include_type: 'system')
if not check_dep.found()
  subdir_done()
endif

unit_inc = include_directories('support')
unit_main = files('support/main.c')
pytest_env = {'TRACEFIT_BUILD_DIR': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1'}

subdir('unit')
subdir('fuzz')
subdir('tools/analysis')
subdir('tools/html')

# Each folder of pytest files is one test, named after the folder. They start in this order, the
# longest first, so that no core waits for a long one at the end.
pytest_folders = mpi_layers.keys().length() > 0 ? ['integration/mpi'] : []
pytest_folders += ['release', 'planted', 'integration/crash', 'tools/report', 'integration/sampling',
  'integration/flush', 'integration/interpose', 'integration/runtime', 'integration/hooks',
  'tools/html', 'integration/record', 'integration/symbols', 'tools/cc', 'integration/openmp',
  'integration/selective', 'integration/control', 'integration/hangs', 'integration/throttle', 'integration/random',
  'tools/check', 'tools/convert', 'tools/run', 'integration/metrics', 'integration/locks', 'tools/select', 'tools/lines', 'tools/read',
  'tools/studies']

# .ci/run repeats these on a build with assertions.
recording = ['hooks', 'record', 'selective', 'throttle', 'control', 'openmp', 'sampling', 'metrics',
  'interpose', 'runtime', 'crash', 'random', 'locks']

priority = pytest_folders.length()
foreach folder : pytest_folders
  name = folder.split('/')[-1]
  test(name, python, args: ['-m', 'pytest', '-q', meson.current_source_dir() / folder],
    env: pytest_env, suite: name in recording ? ['integration', 'recording'] : 'integration',
    priority: priority, timeout: 600)
  priority = priority - 1
endforeach
