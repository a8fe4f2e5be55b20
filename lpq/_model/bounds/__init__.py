"""How far what decides a label can move while a row stays within a radius. All is in NumPy."""
