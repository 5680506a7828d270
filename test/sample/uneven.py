# Rank 1 does more than the others. With an argument, this runs as that rank, without MPI.
import sys
import time

if len(sys.argv) > 1:
    world = None
else:
    from mpi4py import MPI
    world = MPI.COMM_WORLD


def slow_python():
    end = time.thread_time() + 0.03
    while time.thread_time() < end:
        sum(i * i for i in range(5000))


def nap():
    time.sleep(0.02)


def exchange():
    world.Barrier()


for step in range(6):
    if not world or world.rank == 1:
        slow_python()
    nap()
    if world:
        exchange()
