"""Feed-forward networks as mathematics, after Piuri (2001). Layers and neurons count from 1."""
