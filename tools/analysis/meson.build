tool_src += files('agreement.c', 'report/analysis.c', 'call_tree.c', 'collectives.c', 'compare.c',
  'efficiency.c', 'overview.c', 'reductions.c', 'series.c', 'spread.c', 'validate.c',
  'outside.c', 'windows.c')
tool_src += files('machine.c', 'path_efficiency.c', 'traffic.c')
tool_src += files('constructs.c', 'locks.c')
tool_src += files('callgraph/binary.c', 'callgraph/code.c', 'callgraph/disassemble.c',
  'callgraph/graph.c', 'callgraph/loops.c', 'callgraph/measured.c')
tool_src += files(
  'findings/blame.c',
  'findings/callers.c',
  'findings/changepoint.c',
  'findings/crash.c',
  'findings/death.c',
  'findings/fates.c',
  'findings/findings.c',
  'findings/gaps.c',
  'findings/effects.c',
  'findings/excess.c',
  'findings/late_ranks.c',
  'findings/noise.c',
  'findings/transfer.c',
  'findings/unexplained.c',
  'findings/hang.c',
  'findings/hang_listing.c',
  'findings/job_end.c',
  'findings/memory_growth.c',
  'findings/crowding.c',
  'findings/files.c',
  'findings/placement.c',
  'findings/sites.c',
  'findings/rank_series.c',
  'findings/search.c',
  'findings/like_steps.c',
  'findings/long_calls.c',
  'findings/slow_steps.c',
  'findings/slowdown.c',
  'findings/spikes.c',
  'findings/stack.c',
  'findings/stalls.c',
  'findings/teams.c',
  'findings/thread_cases.c',
  'findings/thread_losses.c',
  'findings/threads.c',
  'findings/uneven_threads.c',
  'findings/serial.c',
  'findings/contention.c',
  'findings/waits.c',
)
tool_src += files('waits/delays.c', 'waits/ledger.c', 'waits/lost_time.c', 'waits/mpi_time.c',
  'waits/periods.c', 'waits/wait_states.c', 'waits/waiting.c')
tool_src += files('hangs/matching.c', 'hangs/near_miss.c', 'hangs/standing.c', 'hangs/standstill.c',
  'hangs/wait_graph.c')
tool_src += files('studies/regression.c', 'studies/runs.c', 'studies/scaling.c')
tool_src += files('libraries.c', 'lines/hot_lines.c', 'lines/hot_loops.c', 'lines/late_names.c',
  'lines/module_file.c', 'lines/places.c')
tool_deps += dependency('capstone', version: '>=4.0', include_type: 'system')
