"""A partner for a rank of bindings.F90, and with an argument a program of its own."""
import array
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
rank = world.Get_rank()
other = 1 - rank
if len(sys.argv) > 1:
    for size in range(5):
        request = world.isend("x" * size, other, tag=size)
        assert world.recv(source=other) == "x" * size
        request.wait()
    sums = world.gather(world.allreduce(rank + 1))
    if rank == 0:
        print(sums)
    sys.exit()

comm = world.Split(0, other)
comm.Set_name("swapped")
numbers, received = array.array("i", [rank + 1] * 4), array.array("i", [0] * 4)
MPI.Request.Waitall([comm.Irecv([received, MPI.INTEGER], tag=3),
                     comm.Issend([numbers, 1 + rank, MPI.INTEGER], rank, 3)])
world.Sendrecv([numbers, 3, MPI.INTEGER], other, 4, [received, MPI.INTEGER], other, 4)
comm.Allreduce(MPI.IN_PLACE, [numbers, MPI.INTEGER])
comm.Gatherv([numbers, 1, MPI.INTEGER], [received, [1, 1], [0, 1], MPI.INTEGER])
comm.Free()
