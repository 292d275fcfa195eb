runtime_src += files('estimates.c', 'estimator.c', 'look.c', 'schedule.c', 'sighting.c', 'stalls.c',
  'tracked.c')
