"""A user's own netlist as a circuit. Only here is structure inferred, and then it is recorded."""
