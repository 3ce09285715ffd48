"""All that an engine is given, and all that it returns. Nothing here knows of problems."""
