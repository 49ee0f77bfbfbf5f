"""Running a trial's tasks, here or in worker processes."""
