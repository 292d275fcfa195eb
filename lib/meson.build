# Each folder lists its sources. The libraries are all defined here, so that they lie side by side
# in the build tree as they do when installed.
hook_src = []    # of libtracefit: runs inside hooks
core_src = []    # the rest of the recorder that works without start-up, as in unit tests
runtime_src = [] # all else
flush_src = []   # of libtracefit-flush
interpose_src = [] # replaces functions of libc, so unit tests with sanitisers leave it out
runtime_args = []
runtime_deps = [dl_dep, threads_dep, hwloc_dep.partial_dependency(compile_args: true, includes: true)]

foreach folder : ['arch', 'base', 'image', 'buffer', 'reduce', 'settings', 'symbols', 'flush', 'process',
    'patch', 'record', 'loader', 'output', 'monitor', 'hooks', 'runtime', 'interpose']
  subdir(folder)
endforeach

foreach row : ['HOOK', 'CLASS', 'ATTRIBUTE', 'KINDS', 'SECTION', 'SETTING', 'SUBSYSTEM', 'FLUSH_PART']
  registry = '#ifndef TF_@0@\n#define TF_@0@(...)\n#endif\n@1@#undef TF_@0@\n'.format(row, registry)
endforeach
configure_file(input: 'registry.def.in', output: 'registry.def', configuration: {'registry': registry})

vocabulary = declare_dependency(include_directories: inc,
  link_with: static_library('vocabulary', vocabulary_src, include_directories: inc,
    gnu_symbol_visibility: 'hidden'))

settings = declare_dependency(dependencies: [vocabulary, settings_deps],
  link_with: static_library('settings', settings_src, dependencies: [vocabulary, settings_deps],
    gnu_symbol_visibility: 'hidden'))

symbols = declare_dependency(dependencies: [vocabulary, symbols_deps],
  link_with: static_library('symbols', symbols_src, dependencies: [vocabulary, symbols_deps],
    gnu_symbol_visibility: 'hidden'))

# It calls OTF2 for each event, and clears a record for many: GCC's inline memset is slow at that.
flush_args = ['-fno-plt', '-fno-builtin-memset']
flush_objects = static_library('flush', flush_src, dependencies: [symbols, flush_deps],
  c_args: flush_args, gnu_symbol_visibility: 'hidden')
flush = declare_dependency(dependencies: [symbols, flush_deps], link_with: flush_objects)

libtracefit_flush = shared_library('tracefit-flush', link_whole: flush_objects,
  dependencies: [symbols, flush_deps], version: meson.project_version(), install: true)

hook_args = ['-ffreestanding', '-fno-stack-protector', '-U_FORTIFY_SOURCE']
hook_args += cc.get_supported_arguments('-fno-tree-loop-distribute-patterns')
if cc.get_id() == 'clang'
  hook_args += cc.get_supported_arguments('-Wno-excessive-regsave')
endif
if tuned
  # The last keeps jumps off 32-byte boundaries, which many Intel CPUs take slowly.
  hook_args += ['-mgeneral-regs-only', '-falign-functions=64']
  hook_args += cc.first_supported_argument('-mbranches-within-32B-boundaries',
    '-Wa,-mbranches-within-32B-boundaries')
endif
hook_objects = static_library('hooks', hook_src, assembly_src, include_directories: inc,
  c_args: hook_args + ['-DTF_ASSEMBLY=@0@'.format(tuned ? 1 : 0)], gnu_symbol_visibility: 'hidden')

# -z now: binding a symbol at its first use would run the dynamic linker inside a hook.
libtracefit = shared_library('tracefit', core_src, runtime_src, interpose_src,
  link_whole: hook_objects,
  c_args: runtime_args, dependencies: [settings, runtime_deps], gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions',
    '-Wl,--version-script=' + export_map],
  link_depends: export_map, version: meson.project_version(), install: true)

libtracefit_module = static_library('tracefit-module', module_stub_src, include_directories: inc,
  c_args: ['-fno-stack-protector', '-DTF_SLEDS=@0@'.format(have_sleds ? 1 : 0)],
  override_options: ['b_sanitize=none', 'b_lto=false', 'optimization=2'], install: true)

gcc_specs_name = 'tracefit-gcc.specs'
fentry_flag = '-mfentry-name=tracefit_module_enter'
sled_flags = ['-fprofile', '-mfentry', fentry_flag, '-minstrument-return=call',
  '-fasynchronous-unwind-tables', '-fno-ipa-icf']
configure_file(input: 'hooks/fentry/gcc.specs.in', output: gcc_specs_name,
  install_dir: get_option('libdir'), configuration: {
    'instrument_flags': ' '.join(gcc_hook_flags + (have_sleds ? ['%{pg|p|profile:;:-mfentry}'] : [])),
    'sled_flags': ' '.join(have_sleds ? sled_flags : gcc_hook_flags),
    'fentry_switch': fentry_flag.substring(1)})
if have_sleds
  configure_file(input: 'arch/x86_64/hooks/fentry/empty-stubs.s', output: 'tracefit-empty-stubs.s',
    copy: true, install_dir: get_option('libdir'))
endif
gcc_specs = meson.current_build_dir() / gcc_specs_name

# Not linked with MPI: see mpi/library/library.h.
subdir('mpi')
mpi_layers = {}
foreach name : mpi_order
  if name in mpi_found
    mpi = mpi_found[name]
    mpi_layers += {name: shared_library('tracefit-' + name, mpi_layer_src, mpi['generated'],
      c_args: [mpi['args'], mpi_layer_args],
      include_directories: [inc, mpi['include']], link_with: libtracefit,
      dependencies: [vocabulary, dl_dep, threads_dep], gnu_symbol_visibility: 'hidden',
      link_args: ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions',
        '-Wl,--version-script=' + mpi_export_map],
      link_depends: mpi_export_map, install_rpath: '$ORIGIN', version: meson.project_version(),
      install: true)}
  endif
endforeach
