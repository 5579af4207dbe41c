"""What passes between processes, and the sockets that carry it."""
