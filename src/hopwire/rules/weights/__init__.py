"""The rule `weights`: whether a netlist has its energy, and if not, which parts are wrong."""
