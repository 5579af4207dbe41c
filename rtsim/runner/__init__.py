"""The trio side: child processes, the decision cycle and campaigns."""
