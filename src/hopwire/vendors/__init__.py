"""Users' own SPICE models: vetted as text, then measured on a bench before any design uses them."""
