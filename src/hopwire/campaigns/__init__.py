"""Monte Carlo campaigns: what to try, running it, and what it shows."""
