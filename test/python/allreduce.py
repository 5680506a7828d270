"""For torchrun: all ranks but rank 1 wait in an all_reduce."""
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
if dist.get_rank() != 1:
    dist.all_reduce(torch.ones(4))
time.sleep(600)
