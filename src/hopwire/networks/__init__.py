"""Feed-forward networks as mathematics, after Piuri (2001). Layers and neurons count from 1.

"The paper", and the numbers of equations and sections in this package, refer to V. Piuri,
*Analysis of Fault Tolerance in Artificial Neural Networks* (2001).
"""
