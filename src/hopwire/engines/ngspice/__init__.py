"""The ngspice engine: one fresh process for each run, and no trust in its exit code."""
