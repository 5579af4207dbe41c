"""One client for each API. They know nothing of planning, and import an SDK only when made."""
