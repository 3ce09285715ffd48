"""SPICE decks. Every name in one is generated; no text of the user is a statement."""
