if not check_dep.found()
  subdir_done()
endif

foreach name : ['calls', 'levels', 'overhead', 'cost', 'estimates', 'footprint', 'windows']
  if have_sleds
    benchmark(name, python, args: files(name + '.py'), env: pytest_env, timeout: 900, verbose: true)
  endif
endforeach

if tuned
  benchmark('model', python, args: files('model.py'), env: pytest_env, timeout: 300, verbose: true)
endif

foreach name : ['step', 'quality']
  benchmark(name, executable('bench_' + name, 'budget' / name + '.c', dependencies: fake_recorder),
    env: dormant, timeout: 300, verbose: true)
endforeach

if have_sleds
  benchmark('flush', python, args: files('flush.py'), env: pytest_env, timeout: 900, verbose: true,
    depends: [
      executable('flush_replay', 'flush/replay.c', c_args: flush_args, dependencies: flush),
      executable('flush_unify', 'flush/unify.c', dependencies: flush)])
endif

benchmark('analysis', python, args: [files('analysis.py'), '100000000', mpi_layers.keys()],
  env: pytest_env, timeout: 1800, verbose: true, depends: [
    executable('analysis_ring', 'analysis/ring.c', dependencies: otf2_dep),
    executable('analysis_floor', 'analysis/floor.c', dependencies: otf2_dep)])

if have_openmp
  benchmark('openmp', python, args: files('openmp.py'), env: pytest_env, timeout: 900, verbose: true)
endif
if have_openmp and have_sleds
  benchmark('locks', python, args: files('locks.py'), env: pytest_env, timeout: 300, verbose: true)
endif
if have_libunwind
  benchmark('sampling', python, args: files('sampling.py'), env: pytest_env, timeout: 900,
    verbose: true, depends: shared_module('sampling_floor', 'sampling/floor.c',
      '../lib/monitor/stacks/timer.c', '../lib/monitor/stacks/peek.c', include_directories: inc, gnu_symbol_visibility: 'hidden'))
endif

foreach name : ['soak', 'image', 'monitor']
  benchmark(name, python, args: files(name + '.py'), env: pytest_env, timeout: 900, verbose: true)
endforeach
if mpi_layers.keys().length() > 0
  foreach name : ['sendrecv', 'receives']
    benchmark(name, python, args: [files(name + '.py'), mpi_layers.keys()], env: pytest_env,
      timeout: 300, verbose: true)
  endforeach
endif
