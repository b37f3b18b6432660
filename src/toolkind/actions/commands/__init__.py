"""Shell commands: one way to run them, and the tasks that they become."""
