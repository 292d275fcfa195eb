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

foreach path : ['arch/registers', 'record/model', 'record/threads', 'record/records', 'reduce/reduce',
    'reduce/fair', 'reduce/windows', 'hooks/addresses', 'hooks/period',
    'monitor/choose', 'monitor/estimator', 'monitor/frames', 'monitor/stalls', 'monitor/throttle',
    'monitor/watch']
  name = path.replace('/', '-')
  test(name,
    executable(name, path + '_test.c', unit_main, include_directories: unit_inc,
      dependencies: [fake_recorder, check_dep, m_dep]),
    env: dormant, suite: ['unit', 'recorder'], timeout: 300)
endforeach

if have_sleds
  test('arch-xray-sled',
    executable('arch-xray-sled', 'arch/xray_sled_test.c', unit_main, include_directories: unit_inc,
      dependencies: [fake_recorder, check_dep]),
    env: dormant, suite: ['unit', 'recorder'])
endif

# The differential test, and proof that it can fail: it must catch each of these faults.
faults = {'': []}
if tuned
  faults += {
    '-lost-weight': ['or FRAME_WEIGHT(%rsi), %rax', 'nop'],
    '-no-floor': ['mov STATE_FLOOR(%rdi), %rax', 'xor %eax, %eax'],
    '-lost-time': ['add %r9, PATH_EXCLUSIVE(%r8)', 'nop'],
    '-guessed-slot': ['je .Lfound', 'jmp .Lfound'],
    '-never-fast': ['cmp $TF_ASM_FAST_PATH_ALLOWED, %eax', 'cmp $0, %eax'],
    '-old-cpu': ['lzcnt', 'bsr'], # no fault: a CPU without the one runs it as the other
  }
endif
foreach fault, change : faults
  name = 'record-entry-points' + fault
  faulty = fault == '' ? [] : custom_target(name + '.S', output: name + '.S', capture: true,
    input: meson.project_source_root() / 'lib/arch/x86_64/record/fast.inc',
    command: [python, files('record/plant_fault.py'), '@INPUT@', change])
  test(name,
    executable(name, 'record/entry_points_test.c', faulty, unit_main,
      c_args: '-DTF_ASSEMBLY=@0@'.format(tuned ? 1 : 0),
      link_args: '-Wl,--wrap=tf_enter,--wrap=tf_leave,--wrap=tf_leave_begin',
      dependencies: [fake_recorder, check_dep]),
    env: dormant, suite: ['unit', 'recorder'], timeout: 300, should_fail: fault not in ['', '-old-cpu'])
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
if mpi_layers.keys().length() > 0
  subdir('mpi')
endif
