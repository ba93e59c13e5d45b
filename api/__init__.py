"""medkin: a clinical knowledge graph."""
