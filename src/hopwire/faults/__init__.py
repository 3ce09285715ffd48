"""Faults and variation. Each turns a circuit into another circuit."""
