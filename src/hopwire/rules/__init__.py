"""Design rules: what can be said about a circuit before any transient is run."""
