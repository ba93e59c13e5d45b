"""What follows from a terminology: hierarchy, information content, measures and text."""

# The numeric layer may import only this package, and reports bad input the same way.
from medkin.ontology.errors import InputError, one_of

__all__ = ["InputError", "one_of"]
