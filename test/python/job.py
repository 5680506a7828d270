"""An MPI job that goes wrong in the way that its argument names. It has an idle thread, like tqdm."""
import sys
import threading
import time

from mpi4py import MPI

comm = MPI.COMM_WORLD
threading.Thread(target=threading.Event().wait, daemon=True).start()


def exchange():
    comm.recv(source=1 - comm.rank)


def load():
    if comm.rank == 1:
        raise ValueError("bad input")


def slow():
    end = time.monotonic() + comm.rank / 2
    while time.monotonic() < end:
        pass


def rest():
    print("ready", flush=True)
    time.sleep(600)


globals()[sys.argv[1]]()
comm.Barrier()
