"""Plant secrets where tools read, and make outlets of what they write."""
