"""Parts, and the compiler that turns an energy into a netlist of them."""
