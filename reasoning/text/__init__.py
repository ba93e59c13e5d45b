"""Clinical English to concepts, criteria and facts."""
