# The recorder on a fake clock. Only what a test refers to is linked in; should that include the
# start-up code, the variable below keeps it dormant.
fake_args = runtime_args + ['-DTF_FAKE_CLOCK']
dormant = {'TRACEFIT_INTERNAL_RUN_PID': '0', 'TSAN_OPTIONS': 'halt_on_error=1'}

fake_hooks = static_library('fake-hooks', hook_src, assembly_src, include_directories: inc,
  c_args: hook_args + fake_args + ['-DTF_ASSEMBLY=@0@'.format(tuned ? 1 : 0)], pic: false)
fake_recorder = declare_dependency(dependencies: [settings, runtime_deps],
  compile_args: fake_args, include_directories: unit_inc,
  link_with: [fake_hooks, static_library('fake-recorder', core_src, runtime_src, '../support/recorder.c',
    dependencies: [settings, runtime_deps], c_args: fake_args)])

foreach path : ['record/model', 'record/fast', 'record/threads', 'record/records', 'reduce/reduce',
    'monitor/choose', 'monitor/throttle']
  name = path.replace('/', '-')
  test(name,
    executable(name, path + '_test.c', unit_main, include_directories: unit_inc,
      dependencies: [fake_recorder, check_dep]),
    env: dormant, suite: ['unit', 'recorder'], timeout: 300)
endforeach

if get_option('b_sanitize') == 'none'
  tsan_args = fake_args + ['-fsanitize=thread', '-DTF_ASSEMBLY=0']
  tsan_args += cc.get_supported_arguments('-Wno-tsan', '-Wno-excessive-regsave')
  tsan_hooks = static_library('tsan-hooks', hook_src, include_directories: inc,
    c_args: tsan_args + (tuned ? ['-mgeneral-regs-only'] : []))
  tsan_rest = static_library('tsan-recorder', core_src, runtime_src, '../support/recorder.c',
    dependencies: [settings, runtime_deps], c_args: tsan_args)
  # ThreadSanitizer cannot map its shadow memory under the address randomisation of new kernels.
  test('record-threads-tsan', find_program('setarch'),
    args: ['-R', executable('record-threads-tsan', 'record/threads_test.c', unit_main,
      include_directories: unit_inc, c_args: tsan_args, link_args: '-fsanitize=thread',
      link_with: [tsan_hooks, tsan_rest], dependencies: [settings, runtime_deps, check_dep])],
    env: dormant, suite: ['unit', 'recorder'], timeout: 300)
endif

subdir('settings')
subdir('flush')
