"""Running the kernels: settings, tables, schedules, threads and clusters."""
