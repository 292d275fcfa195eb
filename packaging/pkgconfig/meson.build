pkgconfig_template = files('module.pc.in')
pkgconfig_fields = {}
foreach name, module : modules
  cflags = module.get('compile', [])
  libs = []
  requires = ['tracefit']
  if name == 'tracefit'
    cflags = ['-I${includedir}']
    libs = ['-L${libdir}'] + module_flags + ['-ltracefit-module', '-ltracefit']
    if get_option('prefix') != '/usr'
      libs += '-Wl,-rpath,${libdir}'
    endif
    requires = []
  elif 'specs' in module
    cflags = ['-specs=${libdir}/' + gcc_specs_name]
    libs = cflags
    cflags += '-B${libdir}/tracefit-'
  elif 'mpi' in module
    # One word, so that no build system sorts it behind the MPI library or splits it.
    # --no-as-needed stays on for that library, to which nothing refers once the layer is there.
    libs = ['-Wl,--no-as-needed,${libdir}/libtracefit-@0@.so'.format(module['mpi'])]
    requires += mpi_modules[module['mpi']]
  endif
  fields = {'name': name, 'description': module['description'],
    'version': meson.project_version(), 'requires': ' '.join(requires).strip(),
    'cflags': ' '.join(cflags), 'libs': ' '.join(libs)}
  pkgconfig_fields += {name: fields}

  # These serve the build tree; the ones in installed/ are installed.
  if name == 'tracefit'
    fields += {'cflags': '-I${includedir} -I${prefix}/include'}
    if get_option('prefix') == '/usr'
      fields += {'libs': fields['libs'] + ' -Wl,-rpath,${libdir}'}
    endif
  endif
  configure_file(input: pkgconfig_template, output: name + '.pc', configuration: fields + {
    'prefix': meson.project_build_root().replace(' ', '\\ '), 'libdir': '${prefix}/lib',
    'includedir': (meson.project_source_root() / 'include').replace(' ', '\\ ')})
endforeach
subdir('installed')
