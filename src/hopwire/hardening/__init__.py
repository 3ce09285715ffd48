"""From a design that fails to one that survives, and from a failed board to a mended one."""
