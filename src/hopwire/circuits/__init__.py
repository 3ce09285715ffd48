"""The compilers from a problem or a network to its circuit, and the passes that follow them."""
