"""The design file: its schema, loading it, and writing a first one."""
