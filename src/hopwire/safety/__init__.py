"""A board that knows when it is wrong: test vectors, self-test and diagnosis."""
