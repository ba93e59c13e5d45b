"""The workspace on disk, the triplestore, and patient and trial records."""
