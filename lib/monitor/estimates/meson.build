runtime_src += files('estimates.c', 'estimator.c', 'schedule.c', 'sighting.c', 'stalls.c',
  'tracked.c', 'watch.c')
