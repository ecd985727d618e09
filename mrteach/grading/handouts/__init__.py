"""Makes what learners get: a notebook without its solution, and a check without its reference."""
