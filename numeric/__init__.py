"""Work on exported vectors: patient measures, learning, projection and evaluation."""
