"""What is computed from a text alone: vectors, search terms and labels. No database."""
