"""What users do with a model: validate it, compare it, read it and question its decisions."""
