project('tracefit', 'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0.0',
  # Meson's own libdir is lib64 on a Debian without dpkg-dev, where CMake and ld.so do not look.
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'libdir=lib'])

cc = meson.get_compiler('c')
python = find_program('/usr/bin/python3', 'python3')

add_project_arguments('-D_GNU_SOURCE', '-Wshadow',
  '-DTF_VERSION="@0@"'.format(meson.project_version()), language: 'c')
# Before 10, GCC warns of every `+=` on a type narrower than int.
if cc.get_id() != 'gcc' or cc.version().version_compare('>=10')
  add_project_arguments('-Wconversion', language: 'c')
endif

# The tuned hooks, clock and system calls are for x86-64; -Dportable=true takes the generic ones.
tuned = host_machine.cpu_family() == 'x86_64' and not get_option('portable')
hook_cpu = tuned ? 'x86_64' : 'generic'

inc = include_directories('include', 'lib', 'lib/arch' / hook_cpu)

dl_dep = cc.find_library('dl', required: false)
m_dep = cc.find_library('m', required: false)
threads_dep = dependency('threads')
otf2_dep = dependency('otf2', version: '>=3.0', include_type: 'system')
hwloc_dep = dependency('hwloc', version: '>=2.1', include_type: 'system')
libdw_dep = dependency('libdw', include_type: 'system')
libelf_dep = dependency('libelf', include_type: 'system')
jansson_dep = dependency('jansson', include_type: 'system')

subdir('include')
subdir('lib')
subdir('tools')
subdir('packaging')
if not meson.is_subproject()
  subdir('tests')
  subdir('bench')
endif
