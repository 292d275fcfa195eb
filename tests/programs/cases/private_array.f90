! The private copy does not fit the stack of a worker.
program private_array
  implicit none
  real :: field(300000), total
  total = 0
  !$omp parallel private(field) reduction(+:total) num_threads(2)
  call random_number(field)
  total = total + sum(field)
  !$omp end parallel
  print *, total > 0
end program
