"""Clients for the servers that run learned robot policies."""
