"""The training core: it plans a run, and drives the kernels on threads or replicas."""
